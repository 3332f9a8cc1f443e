"""What L2P, DualPrompt and CODA-Prompt share: prompts in the frozen image tower, under a linear head."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn

from raycl.blocks.head import GrowingHead
from raycl.learning.examples import Batch
from raycl.learning.loading import Crop
from raycl.learning.schedules import Schedule, constant
from raycl.learning.task import Task
from raycl.methods.base import Method


class VisualPrompts(Method):
    scenarios = ("class", "task", "open", "domain")
    loss_within_task = True
    crop = Crop(scale=(0.05, 1.0))

    zero_head: ClassVar[bool] = False
    """Whether the source's head starts at zero. It does so here on the source's kind of backbone, one without text."""

    head: GrowingHead

    def grow(self) -> None:
        self.head.grow(len(self.tasks[-1]))
        if self.tasks[-1] and self.zero_head and not self.backbone.weights.has_text:
            for parameter in self.head.newest.parameters():
                parameter.zero_()

    def fit(self, task: Task, prompts: Iterable[nn.Parameter], schedule: Schedule = constant) -> None:
        """Train these prompts, and the head's rows for the task's own classes."""
        parameters = [*prompts, *self.head.layers_of(task).parameters()]
        task.fit(
            task.train,
            partial(self.loss, task=task),
            torch.optim.Adam(parameters, self.settings.lr, fused=True),
            epochs=self.settings.epochs,
            batch_size=self.settings.batch_size,
            schedule=schedule,
            augment=self.augmentation,
        )

    def loss(self, batch: Batch, task: Task) -> dict[str, Tensor]:
        raise NotImplementedError
