"""A linear classifier that grows with each task. B: batch, C: seen classes, D: feature width."""

from bisect import bisect
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.learning.task import Task


class GrowingHead(nn.Module):
    """One layer a task, so that old rows can be left out of an optimiser and a checkpoint stores them once."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.layers = nn.ModuleList()
        self.arrived: int | None = None
        """During a task of an online stream, the loop sets this, and classes that are yet to come get no output."""

    def grow(self, classes: int) -> None:
        """Add outputs for this many new classes, which may be none."""
        if not classes:
            return
        layer = nn.Linear(self.width, classes)
        nn.init.trunc_normal_(layer.weight, std=0.02)
        nn.init.zeros_(layer.bias)
        self.layers.append(layer)

    @property
    def newest(self) -> nn.Module:
        return self.layers[-1]

    def forward(self, features_BD: Tensor) -> Tensor:
        return torch.cat([layer(features_BD) for layer in self.layers], dim=-1)[..., : self.arrived]

    def layers_of(self, task: Task) -> nn.Module:
        """The layers that score the task's classes: the newest alone, unless old classes return."""
        starts = [0, *accumulate(len(layer.get_parameter("bias")) for layer in self.layers)]
        return nn.ModuleList(self.layers[i] for i in sorted({bisect(starts, label) - 1 for label in task.present}))

    def loss_within(self, task: Task, features_BD: Tensor, labels_B: Tensor) -> Tensor:
        """Cross-entropy over the classes in the task's examples alone, which pushes no other class down.

        On an online stream they are the classes of the batch.
        """
        if not task.online and task.classes and task.present[0] >= task.classes.start:
            return F.cross_entropy(self.newest(features_BD), labels_B - task.classes.start)
        logits_BC = self(features_BD)
        absent_C = torch.ones(logits_BC.shape[1], dtype=torch.bool).index_fill(0, torch.tensor(task.present), False)
        absent_C = absent_C.to(logits_BC.device, non_blocking=True)
        return F.cross_entropy(logits_BC.masked_fill(absent_C, -torch.inf), labels_B)
