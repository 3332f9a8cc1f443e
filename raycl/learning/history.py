"""A task's training curves: each loss term, the rate and whatever a method logs, as means by epoch."""

import math
from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor

from raycl.learning import workers

Value = Tensor | float


class History:
    """Values stay on the device until their epoch ends, because reading one makes the host wait."""

    def __init__(self) -> None:
        self.epochs = 0
        """The number of finished epochs, over all the task's calls of `fit`."""
        self._pending: dict[str, list[tuple[Value, float]]] = defaultdict(list)
        self._sums: dict[tuple[int, str], tuple[float, float]] = {}

    @property
    def rows(self) -> list[tuple[int, str, float]]:
        """Epoch, name and mean. A mean that is not finite is left out."""
        means = ((epoch, name, total / weight) for (epoch, name), (total, weight) in self._sums.items())
        return [row for row in means if math.isfinite(row[2])]

    def add(self, values: Mapping[str, Value], weight: float) -> None:
        """Count scalars towards the epoch in progress. `weight` is the number of examples behind them."""
        for name, value in values.items():
            self._pending[name].append((value, weight))

    def end_epoch(self) -> None:
        """Add up all workers' values for the epoch. Every worker must call it."""
        self.epochs += 1
        pending, self._pending = self._pending, defaultdict(list)
        for sums in workers.from_all({name: _weighted_sum(entries) for name, entries in pending.items()}):
            for name, (total, weight) in sums.items():
                self._count(name, total, weight)

    def add_between_epochs(self, values: Mapping[str, Value]) -> None:
        """Count scalars towards the epoch that ended last, which is 0 before the first."""
        for name, value in values.items():
            self._count(name, float(value), 1)

    def _count(self, name: str, total: float, weight: float) -> None:
        before = self._sums.get((self.epochs, name), (0.0, 0.0))
        self._sums[self.epochs, name] = (before[0] + total, before[1] + weight)


def _weighted_sum(entries: list[tuple[Value, float]]) -> tuple[float, float]:
    by_device: dict[torch.device, list[tuple[Tensor, float]]] = defaultdict(list)
    total = 0.0
    for value, weight in entries:
        if isinstance(value, Tensor):
            by_device[value.device].append((value, weight))
        else:
            total += value * weight
    for tensors in by_device.values():
        numbers = torch.stack([value for value, _ in tensors]).tolist()
        total += sum(number * weight for number, (_, weight) in zip(numbers, tensors, strict=True))
    return total, sum(weight for _, weight in entries)
