"""B: batch, C: seen classes, T: tasks, D: feature width, R: an adapter's hidden width, L: blocks."""

import copy
import math
from typing import cast

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Batch, Predictor, Task
from raycl.blocks import Adapter, Branch
from raycl.methods.families.adapters.continued import ContinuedAdapters, ContinuedSettings
from raycl.methods.families.adapters.tsa_mop.method import certainty

SCALE = 20.0
"""Multiplies the head's cosines."""


def elect(values_T: Tensor) -> Tensor:
    """For each scalar: among the tasks' values that have the sign of their sum, the one of largest magnitude."""
    sign = values_T.sum(0).sign()
    return sign * (sign * values_T).amax(0)


def mean_rows(branch: nn.Module) -> Tensor:
    """The mean row of Û, each block's Up weight with unit rows, of shape (L, R).

    The dot product of two branches' mean rows is the mean entry of ÛÛ′ᵀ, which the orthogonality term needs.
    """
    ups = [module.up.weight for module in branch.modules() if isinstance(module, Adapter)]
    return F.normalize(torch.stack(ups), dim=-1).mean(1)


class Tuna(ContinuedAdapters, name="tuna"):
    """TUNA: the surest task's adapters predict, together with universal ones that are merged from all tasks'.

    Wang, Zhou and Ye, Integrating Task-Specific and Universal Adapters for Pre-Trained Model-based Class-Incremental
    Learning, ICCV 2025, with its settings for CIFAR-100. By an index that is one too low, its code runs the newest
    adapters in place of the universal ones, as `universal: false` does. The cosine of alignment spans all its epochs,
    where the source's ends after five and oscillates. Logits are the logarithm of the source's score.
    """

    class Settings(ContinuedSettings):
        epochs: PositiveInt = 15
        batch_size: PositiveInt = 16
        lr: PositiveFloat = Field(0.01, description="The adapters' learning rate at its peak.")
        orthogonality: NonNegativeFloat = Field(1e-3, description="The weight of keeping tasks' adapters apart.")
        universal: bool = Field(True, description="Whether the merged adapters give the second opinion, or the newest.")

    space = {"lr": {"low": 1e-3, "high": 0.1, "log": True}, "bottleneck": {"choices": [8, 16, 32, 64]}}

    settings: Settings

    def setup(self) -> None:
        super().setup()
        self.heads = nn.ParameterList()

    def grow(self) -> None:
        super().grow()
        self.heads.append(nn.init.trunc_normal_(torch.empty(len(self.tasks[-1]), self.backbone.width), std=0.02))

    def logits(self, features: Tensor) -> Tensor:
        return SCALE * F.normalize(features, dim=-1) @ F.normalize(torch.cat(list(self.heads)), dim=-1).T

    def learn(self, task: Task) -> None:
        first, weight = task.classes.start, self.settings.orthogonality * math.exp(-len(self.tasks))
        earlier = [mean_rows(branch) for branch in list(self.branches)[:-1]]

        def loss(batch: Batch) -> dict[str, Tensor]:
            logits_BC = self.logits(self.branches.encode(batch, task.index))
            terms = {"cross_entropy": F.cross_entropy(logits_BC[:, first:], batch.labels - first)}
            if earlier:
                overlap_TL = (torch.stack(earlier) * mean_rows(self.branches[-1])).sum(-1)
                terms["orthogonality"] = weight * overlap_TL.abs().mean(1).sum()
            return terms

        self.fit_adapters(task, loss, [self.heads[-1]])
        self.align(task, self.logits, self.heads.parameters())

    def universal_branch(self) -> Branch:
        merged = copy.deepcopy(cast(Branch, self.branches[-1]))
        for parameter, *same in zip(
            merged.parameters(), *(branch.parameters() for branch in self.branches), strict=True
        ):
            parameter.detach().copy_(elect(torch.stack(same)))
        return merged

    def predictor(self) -> Predictor:
        universal = self.universal_branch().edits() if self.settings.universal and len(self.tasks) > 1 else None

        def predict(batch: Batch) -> Tensor:
            features = [self.branches.finished_features(batch, index) for index in range(len(self.tasks))]
            logits_BTC = self.logits(torch.stack(features, dim=1))
            surest_BC = logits_BTC[torch.arange(len(batch)), certainty(logits_BTC, "entropy").argmax(1)]
            second_BD = self.backbone.encode_images(batch.images, universal) if universal else features[-1]
            return torch.logaddexp(surest_BC.log_softmax(1), self.logits(second_BD).log_softmax(1))

        return predict
