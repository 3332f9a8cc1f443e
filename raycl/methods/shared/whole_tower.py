"""What the methods share that train the whole image tower under a linear head."""

from collections.abc import Iterable
from typing import Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl.blocks.head import GrowingHead
from raycl.learning.examples import Batch
from raycl.learning.loading import Crop
from raycl.learning.sgd import momentum_sgd
from raycl.learning.task import Task
from raycl.methods.base import Method, Needs
from raycl.methods.settings import Augment, TrainingSettings


def weight_decay(task: Task) -> float:
    """LAMDA-PILOT's weight decay, which is higher in the first task."""
    return 2e-4 if task.index else 5e-4


class WholeTowerSettings(TrainingSettings):
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 128
    lr: PositiveFloat = Field(1e-3, description="The tower's learning rate.")
    head_lr: PositiveFloat = Field(1e-3, description="The linear head's learning rate.")
    augment: Augment = "crop"


class WholeTower(Method):
    """A trainable copy of the image tower, under a growing linear head. No text is used."""

    # Pretrained towers differ by orders of magnitude in the rate that they survive; a new head does not.
    space = {"lr": {"low": 1e-7, "high": 1e-3, "log": True}, "head_lr": {"low": 1e-3, "high": 1e-1, "log": True}}
    crop = Crop(scale=(0.05, 1.0))
    returning_classes = True

    @classmethod
    def needs(cls, settings: WholeTowerSettings) -> Needs:
        return Needs(features=False, images=True)

    def setup(self) -> None:
        self.tower = self.backbone.copy_image_tower()
        self.head = GrowingHead(self.backbone.width)

    def grow(self) -> None:
        self.head.grow(len(self.tasks[-1]))

    def encode(self, batch: Batch) -> Tensor:
        # In training mode a ResNet's batch norm would make results depend on how workers divide a batch.
        return self.backbone.encode_images(batch.images, tower=self.tower.eval())

    def sgd(self, head: Iterable[nn.Parameter], decay: float) -> torch.optim.SGD:
        """An optimiser for the tower and these parameters of the head, each at its own rate."""
        groups: list[dict[str, Any]] = [
            {"params": self.tower.parameters()},
            {"params": head, "lr": self.settings.head_lr},
        ]
        return momentum_sgd(groups, self.settings.lr, decay)
