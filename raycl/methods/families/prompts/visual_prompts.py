"""What L2P, DualPrompt and CODA-Prompt share: prompts in the frozen image tower, under a linear head."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn

from raycl import Batch, Crop, GrowingHead, Method, Task
from raycl.blocks import Schedule, constant


class VisualPrompts(Method):
    returning_classes = True
    learns_online = "by_descent"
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

    def descend(self, task: Task, prompts: Iterable[nn.Parameter], schedule: Schedule = constant) -> None:
        """Train these prompts, and the head's rows for the task's own classes."""
        parameters = [*prompts, *self.head.layers_of(task).parameters()]
        self.fit(
            task,
            partial(self.loss, task=task),
            torch.optim.Adam(parameters, self.settings.lr, fused=True),
            schedule=schedule,
        )

    def loss(self, batch: Batch, task: Task) -> dict[str, Tensor]:
        raise NotImplementedError
