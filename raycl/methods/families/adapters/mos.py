"""B: batch, C: seen classes, D: feature width."""

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from raycl import Batch, GrowingHead, Predictor, Task
from raycl.methods.families.adapters.continued import ContinuedAdapters, ContinuedSettings

TEMPERATURE = 0.8
"""Divides the products of features in the loss that keeps them apart."""
REFINEMENTS = 4
"""The most times that a prediction chooses an image's adapters."""


class Mos(ContinuedAdapters, name="mos"):
    """MOS: each task's adapters are drawn towards the earlier ones, and a prediction picks the adapters for the next.

    Sun et al., Model Surgery for Pre-Trained Model-Based Class-Incremental Learning, AAAI 2025, with LAMDA-PILOT's
    settings for CIFAR-100. That code also merges before every block of every pass, even at test time, where it
    overwrites the stored adapters. Here they merge once after each update; `merge: 0.75` is near the source's training.
    Prototypes are taken with dropout off. Logits are the logarithm of the source's score.
    """

    class Settings(ContinuedSettings):
        epochs: PositiveInt = 20
        batch_size: PositiveInt = 48
        lr: PositiveFloat = Field(0.03, description="The adapters' learning rate at its peak.")
        head_lr: PositiveFloat = Field(0.003, description="The head's learning rate at its peak.")
        merge: float = Field(
            0.1, ge=0, le=1, description="How far each update ends towards the earlier adapters' mean."
        )
        separation: NonNegativeFloat = Field(0.1, description="The weight of keeping features apart from each other.")

    space = {"lr": {"low": 3e-3, "high": 0.1, "log": True}, "merge": {"low": 1e-3, "high": 0.75, "log": True}}

    settings: Settings
    prototype_CD: Tensor
    """Each class's mean feature under the first task's adapters."""

    def setup(self) -> None:
        super().setup()
        self.head = GrowingHead(self.backbone.width)
        self.register_buffer("prototype_CD", torch.zeros(0, self.backbone.width))

    def grow(self) -> None:
        super().grow()
        self.head.grow(len(self.tasks[-1]))

    def learn(self, task: Task) -> None:
        settings, (*earlier, newest) = self.settings, self.branches
        old_CD = torch.cat(
            [self.prototype_CD[:0], *(old_task.get_buffer("mean_KD") for old_task in self.gaussians.tasks[:-1])]
        )
        means = [torch.stack(same).mean(0) for same in zip(*(branch.parameters() for branch in earlier), strict=True)]

        def loss(batch: Batch) -> dict[str, Tensor]:
            features_BD = self.branches.encode(batch, task.index)
            rows = torch.cat([old_CD, batch.gather(features_BD)])
            return {
                "cross_entropy": self.head.loss_within(task, features_BD, batch.labels),
                "separation": -settings.separation * (rows @ rows.T / TEMPERATURE).log_softmax(1).diagonal().mean(),
            }

        def merge() -> None:
            for parameter, mean in zip(newest.parameters(), means, strict=True):
                parameter.lerp_(mean, settings.merge)

        self.fit_adapters(task, loss, self.head.newest.parameters(), merge if earlier else None)
        first_ND = task.train.map(lambda batch: self.branches.encode(batch, 0))
        prototypes = [members.mean(0) for members in task.train.per_class(first_ND, task.classes)]
        self.prototype_CD = torch.cat([self.prototype_CD, torch.stack(prototypes)])
        self.align(task, self.head, self.head.parameters())

    def predictor(self) -> Predictor:
        unit_CD = F.normalize(self.prototype_CD, dim=-1)
        task_C = torch.repeat_interleave(torch.tensor([len(task) for task in self.tasks]))

        def predict(batch: Batch) -> Tensor:
            features_BD = self.branches.finished_features(batch, 0).clone()
            if batch.same_path:
                later = [self.branches.finished_features(batch, branch) for branch in range(1, len(self.tasks))]
                every_BTD = torch.stack([features_BD, *later], dim=1)
            scores_BC = cosine_BC = F.normalize(features_BD, dim=-1) @ unit_CD.T
            used_B = torch.zeros(len(batch), dtype=torch.long)
            for _ in range(REFINEMENTS):
                wanted_B = task_C[scores_BC.argmax(1).cpu()]
                if batch.same_path:
                    features_BD = every_BTD[torch.arange(len(batch)), wanted_B]
                else:
                    for branch in wanted_B[wanted_B != used_B].unique().tolist():
                        moved = ((wanted_B == branch) & (used_B != branch)).nonzero()[:, 0]
                        features_BD[moved] = self.branches.finished_features(batch[moved], branch)
                scores_BC, used_B = self.head(features_BD), wanted_B
            return torch.logaddexp(scores_BC.log_softmax(1), (len(self.tasks) * cosine_BC).log_softmax(1))

        return predict
