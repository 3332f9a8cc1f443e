"""N: examples, B: batch, D: feature width, M: random features, C: classes."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from raycl import Batch, ClassText, Method, MethodSettings, Needs, Predictor, Task
from raycl.methods.families.closed_form.ridge import add_to_gram, register_gram, solve_ridge

RIDGES = {"primal": 0.1, "dual": 0.001}


class Rail(Method, name="rail"):
    """RAIL: ridge regression on frozen features, which equals a joint fit on all tasks, blended with zero-shot.

    Xu et al., Advancing Cross-domain Discriminability in Continual Learning of Vision-Language Models, NeurIPS 2024.
    The sums are kept in double precision and solved afresh, where the source updates an inverse. Images are not
    cropped at random. The dual form keeps every training feature, and tables count those as exemplars. Scores are
    multiplied by the backbone's logit scale, which changes no prediction.
    """

    class Settings(MethodSettings):
        form: Literal["primal", "dual"] = Field(
            "primal", description="Random features, or a Gaussian kernel, whose cost is cubic in the images."
        )
        width: PositiveInt = Field(15000, description="M, in the primal form. Each step stores about 4·M² bytes.")
        gamma: PositiveFloat = Field(0.1, description="γ of the dual form's kernel, exp(−γ‖a − b‖²).")
        ridge: PositiveFloat | None = Field(None, description="λ. By default 0.1, and 0.001 in the dual form.")
        fusion: float = Field(0.8, ge=0, le=1, description="The regression's share of the score, beside zero-shot.")

    names_with_frozen_model = True
    space = {"ridge": {"low": 1e-3, "high": 10.0, "log": True}, "fusion": {"low": 0.5, "high": 1.0}}
    templates = ("a photo of a {}.",)
    returning_classes = True
    learns_online = "by_sums"
    predicts_while_learning = False

    settings: Settings
    projection_DM: Tensor
    sums_MC: Tensor
    kept_ND: Tensor
    kept_label_N: Tensor
    weight_MC: Tensor

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(text=True)

    def setup(self) -> None:
        inputs, width = self.backbone.width, self.settings.width
        if self.settings.form == "primal":
            self.register_buffer("projection_DM", (2 * torch.rand(inputs, width) - 1) / inputs**0.5)
            self.register_buffer("sums_MC", torch.zeros(width, 0, dtype=torch.float64))
            register_gram(self, width, torch.float64)
        else:
            self.register_buffer("kept_ND", torch.zeros(0, inputs))
            self.register_buffer("kept_label_N", torch.zeros(0, dtype=torch.long))
        self.register_buffer("weight_MC", torch.zeros(0, dtype=torch.float64))

    def hidden(self, features_BD: Tensor) -> Tensor:
        """What the regression reads: random features, or the kernel with every kept example."""
        unit_BD = F.normalize(features_BD.double(), dim=-1)
        if self.settings.form == "primal":
            return (unit_BD @ self.projection_DM.double()).relu_()
        cosine_BN = unit_BD @ F.normalize(self.kept_ND.double(), dim=-1).T
        return cosine_BN.sub_(1).mul_(2 * self.settings.gamma).exp_()

    def learn(self, task: Task) -> None:
        features_ND, labels_N = task.train.features, task.train.labels.to(self.backbone.device)
        if self.settings.form == "primal":
            hidden_NM = self.hidden(features_ND)
            added_MC = hidden_NM.T @ F.one_hot(labels_N, task.classes.stop).double()
            self.sums_MC = F.pad(self.sums_MC, (0, len(task.classes))) + added_MC
            gram_MM, sums_MC = add_to_gram(self, hidden_NM), self.sums_MC
        else:
            self.kept_ND = torch.cat([self.kept_ND, features_ND])
            self.kept_label_N = torch.cat([self.kept_label_N, labels_N])
            gram_MM, sums_MC = self.hidden(self.kept_ND), F.one_hot(self.kept_label_N, task.classes.stop).double()
        self.weight_MC = solve_ridge(gram_MM, sums_MC, self.settings.ridge or RIDGES[self.settings.form])

    def count_exemplars(self) -> int:
        return len(self.kept_ND) if self.settings.form == "dual" else 0

    def predictor(self) -> Predictor:
        return self.among_all([])

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(batch.features, text_CD)

    def among_all(self, future: Sequence[ClassText]) -> Predictor:
        """Zero-shot alone decides for an image that it gives to a class which is not yet learned."""
        name = self.by_name([*self.concepts, *future])

        def predict(batch: Batch) -> Tensor:
            named_BC = name(batch).softmax(1)
            fitted_BC = F.pad((self.hidden(batch.features) @ self.weight_MC).float(), (0, len(future)))
            learned_B1 = named_BC.argmax(1, keepdim=True) < len(self.concepts)
            return self.backbone.scale * torch.lerp(named_BC, fitted_BC, self.settings.fusion * learned_B1)

        return predict
