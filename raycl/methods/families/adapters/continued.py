"""What MOS and TUNA share: adapters that each task continues from the last, under a head aligned on Gaussians."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Batch, ClassGaussians, Crop, Method, Needs, Task, TrainingSettings, cosine
from raycl.blocks import Branch, Branches, by_epoch, momentum_sgd

BATCHES_A_DRAW = 5
"""Each round of alignment draws this many batches' worth of features for each class, which is also its batch."""


class ContinuedSettings(TrainingSettings):
    augment: Augment = "crop"
    head_lr: PositiveFloat = Field(0.01, description="The head's learning rate at its peak. `lr` is the adapters'.")
    weight_decay: NonNegativeFloat = Field(5e-4, description="SGD's weight decay, in both stages.")
    bottleneck: PositiveInt = Field(16, description="The hidden width of an adapter.")
    alignment_epochs: PositiveInt = Field(30, description="Rounds of fresh pseudo-features after each later task.")
    alignment_lr: PositiveFloat = Field(0.005, description="The head's learning rate in alignment.")


class ContinuedAdapters(Method):
    crop = Crop(scale=(0.05, 1.0))
    predicts_while_learning = False
    loss_within_task = True
    why_not = {"returning_classes": "It ties a class to the adapters of the one task that brought it."}

    @classmethod
    def needs(cls, settings: ContinuedSettings) -> Needs:
        return Needs(features=False, images=True, image_blocks=1)

    def setup(self) -> None:
        self.branches, self.gaussians = Branches(self.backbone), ClassGaussians()

    def grow(self) -> None:
        tower, bottleneck = self.backbone.image_tower, self.settings.bottleneck
        self.branches.append(copy.deepcopy(self.branches[-1]) if self.branches else Branch(tower, bottleneck, "mlp"))
        self.gaussians.grow()

    def fit_adapters(
        self,
        task: Task,
        loss: Callable[[Batch], Mapping[str, Tensor]],
        head: Iterable[nn.Parameter],
        after_step: Callable[[], None] | None = None,
    ) -> None:
        """Train the newest adapters with these parameters of the head, and then keep the task's Gaussians."""
        settings = self.settings
        groups: list[dict[str, Any]] = [
            {"params": self.branches[-1].parameters()},
            {"params": head, "lr": settings.head_lr},
        ]
        self.fit(
            task,
            loss,
            momentum_sgd(groups, settings.lr, settings.weight_decay),
            schedule=by_epoch(cosine()),
            after_step=after_step,
        )
        self.branches.eval()
        self.gaussians.update(task, task.train.map(lambda batch: self.branches.encode(batch, task.index)))

    def align(self, task: Task, logits: Callable[[Tensor], Tensor], head: Iterable[nn.Parameter]) -> None:
        if task.index == 0:
            return
        settings, draws = self.settings, BATCHES_A_DRAW * self.settings.batch_size
        task.fit(
            lambda generator: self.gaussians.sample(draws, generator),
            lambda batch: {"alignment": F.cross_entropy(logits(batch.features), batch.labels)},
            momentum_sgd(head, settings.alignment_lr, settings.weight_decay),
            epochs=settings.alignment_epochs,
            batch_size=draws,
            schedule=by_epoch(cosine()),
        )
