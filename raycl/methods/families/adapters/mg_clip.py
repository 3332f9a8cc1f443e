"""B: batch, C: seen classes, K: one task's classes, D: joint width."""

from collections.abc import Sequence
from itertools import chain

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Batch, ClassText, Examples, LoRA, Needs, Predictor, Task, TrainingSettings, cosine
from raycl.blocks import LowRank, Position, by_epoch
from raycl.methods.shared import BothTowers

FLOOR = 0.01
"""The share of the learning rate at which each cosine ends."""


class MindTheGap(BothTowers, name="mg_clip"):
    """MG-CLIP: LoRA in both towers, trained only until the modality gap would move, beside a head on image features.

    Huang et al., Mind the Gap: Preserving and Compensating for the Modality Gap in CLIP-Based Continual Learning, ICCV
    2025. The trial that chooses the epochs, a separate script in the source, is part of task 1. As in the source,
    the text's probabilities pass through a second softmax, on which the balance of the two scores rests. Scores are
    multiplied by the backbone's logit scale, which changes no prediction.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = Field(10, description="The most passes over each task. The trial chooses how many.")
        batch_size: PositiveInt = 128
        augment: Augment = "none"
        gap_limit: PositiveFloat | None = Field(
            0.1, description="How far the mean logit of wrong classes may move in the trial. With null there is none."
        )
        rank: PositiveInt = Field(8, description="The rank of the updates to keys and values.")
        head_epochs: PositiveInt = Field(3, description="Passes of the head on image features over each task.")
        head_batch_size: PositiveInt = Field(64, description="The head's batch size.")
        head_lr: PositiveFloat = Field(5e-4, description="The head's learning rate at its peak.")
        head_weight: NonNegativeFloat = Field(4.0, description="The weight of the head's probabilities in a score.")

    space = {"lr": {"low": 1e-4, "high": 1e-2, "log": True}, "head_weight": {"low": 1.0, "high": 16.0, "log": True}}
    templates = ("a good photo of a {}.",)
    returning_classes = False
    predicts_while_learning = False
    why_not = {"returning_classes": "Its head keeps one vector for each class, from the one task that brought it."}

    settings: Settings
    chosen_epochs: Tensor

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(features=False, images=True, image_blocks=1, text_blocks=1, text=True, through_text=True)

    def setup(self) -> None:
        self.image_lora = LoRA(self.backbone.image_tower, self.settings.rank)
        self.text_lora = LoRA(self.backbone.text_tower, self.settings.rank)
        for module in self.modules():
            if isinstance(module, LowRank):
                nn.init.xavier_uniform_(module.down.weight)
        self.heads = nn.ParameterList()
        self.register_buffer("chosen_epochs", torch.tensor(self.settings.epochs))

    def grow(self) -> None:
        self.heads.append(torch.zeros(len(self.tasks[-1]), self.backbone.width))

    def encode_images(self, images: Tensor) -> Tensor:
        return self.backbone.encode_images(images, self.image_lora.edits())

    def encode_text(self, tokens_NL: Tensor) -> Tensor:
        return self.backbone.encode_text(tokens_NL, self.text_lora.edits())

    def lora_parameters(self) -> list[nn.Parameter]:
        return list(chain(self.image_lora.parameters(), self.text_lora.parameters()))

    def wrong_logit(self, task: Task) -> float:
        """The mean logit of task 1's training images for the classes that they do not show."""
        logits_NC = task.train.map(self.by_name(self.concepts))
        true_N = logits_NC.gather(1, task.train.labels[:, None].to(logits_NC.device))
        return float((logits_NC.sum() - true_N.sum()) / (logits_NC.numel() - len(true_N)))

    def try_epochs(self, task: Task, limit: float) -> int:
        """The epochs after which the gap is still within the limit, and at least one. The weights are put back."""
        settings, parameters = self.settings, self.lora_parameters()
        start, original = [parameter.clone() for parameter in parameters], self.wrong_logit(task)
        optimizer, loss, kept = torch.optim.Adam(parameters, fused=True), self.task_loss(task), 0
        while kept < settings.epochs:
            optimizer.param_groups[0]["lr"] = settings.lr * cosine(floor=FLOOR)(Position(kept, 1, settings.epochs))
            self.fit(task, loss, optimizer, epochs=1)
            task.log(gap=(gap := abs(self.wrong_logit(task) / original - 1)))
            if gap > limit:
                break
            kept += 1
        for parameter, values in zip(parameters, start, strict=True):
            parameter.copy_(values)
        return max(kept, 1)

    def learn(self, task: Task) -> None:
        settings = self.settings
        if task.index == 0 and settings.gap_limit and len(task.classes) > 1:
            self.chosen_epochs.fill_(self.try_epochs(task, settings.gap_limit))
        self.fit(
            task,
            self.task_loss(task),
            torch.optim.Adam(self.lora_parameters(), settings.lr, fused=True),
            epochs=int(self.chosen_epochs),
            schedule=by_epoch(cosine(floor=FLOOR)),
        )

        unit_ND, head_KD = F.normalize(task.train.map(lambda batch: self.encode_images(batch.images))), self.heads[-1]
        head_KD.copy_(torch.stack([members.mean(0) for members in task.train.per_class(unit_ND, task.classes)]))
        task.fit(
            Examples.from_features(unit_ND, task.train.labels - task.classes.start),
            lambda batch: {"head": F.cross_entropy(batch.features @ F.normalize(head_KD).T, batch.labels)},
            torch.optim.Adam([head_KD], settings.head_lr, fused=True),
            epochs=settings.head_epochs,
            batch_size=settings.head_batch_size,
            schedule=cosine(floor=FLOOR),
        )

    def predictor(self) -> Predictor:
        text_CD, head_CD = self.adapted_texts(), F.normalize(torch.cat(list(self.heads)))

        def predict(batch: Batch) -> Tensor:
            unit_BD = F.normalize(self.encode_images(batch.images))
            named_BC = self.cosine_logits(unit_BD, text_CD).softmax(1).softmax(1)
            return self.backbone.scale * (named_BC + self.settings.head_weight * (unit_BD @ head_CD.T).softmax(1))

        return predict

    def among_all(self, future: Sequence[ClassText]) -> None:
        """A future class has one of a learned class's two scores, so the two do not compare."""

    def text_norms(self) -> None:
        """The scores are sums of probabilities, so no text norm applies."""
