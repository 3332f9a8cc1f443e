"""N: examples, W: the tower's width, M: random features and a constant, C: classes."""

import math

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Batch, Method, Needs, Predictor, Task, TrainingSettings
from raycl.methods.families.closed_form.ranpac import held_out_errors, ridges_from, rounding_of
from raycl.methods.families.closed_form.ridge import add_to_gram, register_gram, solve_ridge


class Vis(Method, name="vis"):
    """Ridge regression on random features of the last class token, which a mixer of several blocks' tokens corrects.

    Hu et al., Visual Branch is What You Need for CLIP-based Class-Incremental Learning, arXiv:2609.37888, which has
    no public code. The mixer and the ridge are fixed on the first task. The blocks are those that the paper found
    best, and are not chosen again. Targets are one-hot, which predicts as its ±1 do. The ridges that are tried, the
    Gram matrix's precision and the scores' scale are `ranpac`'s.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = Field(5, description="Passes over the first task.")
        lr: PositiveFloat = 0.01
        augment: Augment = "none"
        blocks: tuple[int, ...] = Field(
            (-1,),
            min_length=1,
            description="The blocks whose class tokens are mixed into the last one's. Planning fills in 6, 8, 10 and "
            "12 of twelve, or those at the same depths.",
        )
        mixer_width: PositiveInt = Field(256, description="The mixer's hidden units.")
        identity_weight: NonNegativeFloat = Field(0.01, description="λ_adapt: the penalty on the mixer's correction.")
        width: PositiveInt = Field(15000, description="D: random features. Each step stores about 2·D² bytes.")
        ridge: PositiveFloat | None = Field(
            None, description="λ. By default, the power of ten that does best on a fifth of the first task's data."
        )

    space = {"identity_weight": {"low": 1e-4, "high": 0.1, "log": True}}
    returning_classes = True
    predicts_while_learning = False
    why_not = {"learns_online": "It passes over the first task several times."}

    settings: Settings
    projection_WM: Tensor
    sums_MC: Tensor
    weight_MC: Tensor
    ridge: Tensor

    @classmethod
    def defaults_for_tower(cls, image_blocks: int) -> dict[str, object]:
        blocks = sorted({math.ceil(image_blocks * sixths / 6) for sixths in (3, 4, 5, 6)})
        return {"blocks": tuple(blocks)} if image_blocks else {}

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(image_blocks=1, blocks=settings.blocks)

    def setup(self) -> None:
        settings, tower_width = self.settings, self.backbone.image_tower.width
        correction = nn.Linear(settings.mixer_width, tower_width)
        nn.init.zeros_(correction.weight)
        nn.init.zeros_(correction.bias)
        hidden = nn.Linear(len(settings.blocks) * tower_width, settings.mixer_width)
        self.mixer = nn.Sequential(nn.Flatten(), hidden, nn.GELU(), correction)
        self.register_buffer("projection_WM", torch.randn(tower_width, settings.width))
        register_gram(self, settings.width + 1, torch.float32)
        self.register_buffer("sums_MC", torch.zeros(settings.width + 1, 0, dtype=torch.float64))
        self.register_buffer("weight_MC", torch.zeros(0, dtype=torch.float64))
        self.register_buffer("ridge", torch.tensor(settings.ridge or 0.0, dtype=torch.float64))

    def grow(self) -> None:
        self.sums_MC = F.pad(self.sums_MC, (0, len(self.tasks[-1])))

    def hidden(self, tokens_NLW: Tensor) -> Tensor:
        fused_NW = tokens_NLW[:, -1] + self.mixer(tokens_NLW)
        return F.pad((fused_NW @ self.projection_WM).relu_(), (0, 1), value=1.0).double()

    def learn(self, task: Task) -> None:
        if task.index == 0:
            self.train_mixer(task)
        train = task.train[torch.randperm(len(task.train))]
        hidden_NM = self.hidden(train.blocks)
        target_NC = F.one_hot(train.labels, len(self.concepts)).to(hidden_NM)
        self.sums_MC += hidden_NM.T @ target_NC
        gram_MM = add_to_gram(self, hidden_NM)

        rounding = rounding_of(gram_MM)
        if task.index == 0 and self.settings.ridge is None:
            ridges = ridges_from(rounding)
            self.ridge.fill_(ridges[int(held_out_errors(hidden_NM, target_NC, len(train) * 4 // 5, ridges).argmin())])
        self.weight_MC = solve_ridge(gram_MM, self.sums_MC, max(float(self.ridge), rounding))

    def train_mixer(self, task: Task) -> None:
        """Through a linear classifier, which is then thrown away."""
        classifier = nn.Linear(len(self.projection_WM), len(self.concepts)).to(self.backbone.device)

        def loss(batch: Batch) -> dict[str, Tensor]:
            correction_BW = self.mixer(batch.blocks)
            return {
                "ce": F.cross_entropy(classifier(batch.blocks[:, -1] + correction_BW), batch.labels),
                "identity": self.settings.identity_weight * correction_BW.square().sum(1).mean(),
            }

        parameters = [*self.mixer.parameters(), *classifier.parameters()]
        self.fit(task, loss, torch.optim.SGD(parameters, self.settings.lr, fused=True))

    def predictor(self) -> Predictor:
        return lambda batch: (self.backbone.scale * self.hidden(batch.blocks) @ self.weight_MC).float()
