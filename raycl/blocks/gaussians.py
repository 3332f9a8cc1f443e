"""A Gaussian for each class's features, from which pseudo-features are drawn in place of stored images."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from raycl.learning.examples import Examples
from raycl.learning.randomness import normal
from raycl.learning.task import Task

RIDGE = 1e-4
"""Added to every variance."""


class TaskGaussians(nn.Module):
    """One task's classes. K: classes, D: width, R: the smaller of D and the largest class's size."""

    mean_KD: Tensor
    factor_KRD: Tensor
    """factorᵀ·factor is the sample covariance. It exists even where that is singular, unlike Cholesky's."""
    label_K: Tensor | None
    """The classes' labels. None if they are the next K that no earlier task had."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_KD", torch.zeros(0))
        self.register_buffer("factor_KRD", torch.zeros(0))
        self.register_buffer("label_K", None)

    def fit(self, classes: list[Tensor]) -> None:
        self.mean_KD = torch.stack([features.mean(0) for features in classes])
        factors = [
            torch.linalg.qr((features - features.mean(0)).double(), mode="r").R / math.sqrt(max(len(features) - 1, 1))
            for features in classes
        ]
        self.factor_KRD = nn.utils.rnn.pad_sequence(factors, batch_first=True).float()

    def sample(self, count: int, generator: torch.Generator) -> Tensor:
        return _sample(self.mean_KD, self.factor_KRD, count, generator)


def _sample(mean_KD: Tensor, factor_KRD: Tensor, count: int, generator: torch.Generator) -> Tensor:
    classes, rank, width = factor_KRD.shape
    noise = normal((classes, count, rank + width), generator, mean_KD.device)
    return mean_KD[:, None] + noise[..., :rank] @ factor_KRD + math.sqrt(RIDGE) * noise[..., rank:]


class ClassGaussians(nn.Module):
    """A Gaussian for each class, kept task by task so that a checkpoint stores only the new ones. C: seen classes.

    A class that several tasks brought is the equal mixture of its Gaussians in them.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tasks = nn.ModuleList()

    def grow(self) -> None:
        self.tasks.append(TaskGaussians())

    def update(self, task: Task, features_ND: Tensor) -> None:
        """Fit the newest task, given a feature for each of its examples."""
        self.fit([features_ND[task.train.labels == label] for label in task.present])
        if task.present != list(task.classes):
            self._tasks[-1].label_K = torch.tensor(task.present, device=features_ND.device)

    def fit(self, classes: list[Tensor]) -> None:
        """Fit the newest task, whose classes are all new, given the features of each."""
        self._tasks[-1].fit(classes)

    @property
    def mean_CD(self) -> Tensor:
        means = torch.cat([task.mean_KD for task in self._tasks])
        components = self._components()
        return (
            means if len(components) == len(means) else torch.stack([means[members].mean(0) for members in components])
        )

    def sample(self, per_class: int, generator: torch.Generator, shift_CD: Tensor | None = None) -> Examples:
        """`per_class` pseudo-features of every class, around its mean plus `shift_CD`."""
        components = self._components()
        count = math.ceil(per_class / min(map(len, components)))
        draws_CND = torch.cat([task.sample(count, generator) for task in self._tasks])
        if len(draws_CND) > len(components):
            orders = (
                torch.tensor(members)[torch.randperm(len(members), generator=generator)] for members in components
            )
            draws_CND = torch.stack(
                [draws_CND[members].transpose(0, 1).flatten(0, 1)[:per_class] for members in orders]
            )
        if shift_CD is not None:
            draws_CND += shift_CD[:, None]
        return Examples.from_features(
            draws_CND.flatten(0, 1), torch.arange(len(draws_CND)).repeat_interleave(per_class)
        )

    def draw(self, labels: Sequence[int], count: int, generator: torch.Generator) -> Tensor:
        """`count` pseudo-features of each of these classes alone, of shape (labels, count, D)."""
        owners = [(task, index) for task in self._tasks for index in range(len(task.mean_KD))]
        assert len(owners) == len(self._components()), "no class may have returned"
        means, factors = zip(
            *((task.mean_KD[k], task.factor_KRD[k]) for task, k in map(owners.__getitem__, labels)), strict=True
        )
        return _sample(torch.stack(means), nn.utils.rnn.pad_sequence(list(factors), batch_first=True), count, generator)

    def _components(self) -> list[list[int]]:
        """For each class, the positions of its Gaussians among those of all tasks."""
        components: dict[int, list[int]] = {}
        position = 0
        for task in self._tasks:
            new = range(len(components), len(components) + len(task.mean_KD))
            for label in new if task.label_K is None else task.label_K.tolist():
                components.setdefault(label, []).append(position)
                position += 1
        return [components[label] for label in sorted(components)]

    @property
    def _tasks(self) -> list[TaskGaussians]:
        return [task for task in self.tasks if isinstance(task, TaskGaussians)]
