"""Exemplar memory: a few training examples of each old class. N: examples, M: draws, C: classes."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.learning.examples import Batch, Examples
from raycl.learning.task import Task


def herd(features_ND: Tensor, count: int) -> Tensor:
    """Positions of `count` examples, each chosen to bring the picks' mean nearest to the class's (iCaRL)."""
    unit_ND = F.normalize(features_ND.double().cpu(), dim=-1)
    mean_D, sum_D = unit_ND.mean(0), torch.zeros_like(unit_ND[0])
    picks: list[int] = []
    for k in range(1, min(count, len(unit_ND)) + 1):
        # Among unit vectors, the nearest to a point has the largest product with it.
        closeness_N = unit_ND @ (k * mean_D - sum_D)
        closeness_N[picks] = -torch.inf
        picks.append(int(closeness_N.argmax()))
        sum_D += unit_ND[picks[-1]]
    return torch.tensor(picks, dtype=torch.long)


def at_random(values: Tensor, count: int) -> Tensor:
    return torch.randperm(len(values))[:count]


def highest(scores_N: Tensor, count: int) -> Tensor:
    return scores_N.cpu().argsort(descending=True, stable=True)[:count]


SCORES: dict[str, Callable[[Tensor], Tensor]] = {
    "entropy": lambda logits_NMC: torch.special.entr(logits_NMC.mean(1).softmax(-1)).sum(-1),
    "energy": lambda logits_NMC: -logits_NMC.logsumexp(-1).mean(1),
    "variance": lambda logits_NMC: -logits_NMC.softmax(-1).var(1, correction=0).sum(-1),
}
"""The selectors that read a model's logits, as in CLAP's code. The examples that score highest are kept."""


class KeptExamples(nn.Module):
    """Rows of the training split. An exported model carries their content, and tables count them as exemplars."""

    rows: Tensor

    def __init__(self, total: int, per_class: int | None = None) -> None:
        super().__init__()
        self.total, self.per_class = total, per_class
        self.register_buffer("rows", torch.zeros(0, dtype=torch.long))

    @property
    def size(self) -> int:
        return len(self.rows)

    def examples(self, task: Task) -> Examples:
        return task.train.pool.take(self.rows.cpu())

    def sample(self, task: Task, size: int) -> Batch:
        """Up to `size` kept examples at random, unaugmented, as `before_step` may need."""
        return Batch(task.train.pool, self.rows.cpu()[torch.randperm(self.size)[:size]])

    def keep_on_host(self) -> None:
        """Move the bookkeeping back to the CPU, so that choosing examples never waits for the device."""
        for name, buffer in list(self.named_buffers(recurse=False)):
            setattr(self, name, buffer.cpu())


class Memory(KeptExamples):
    """An equal quota for each class, best first, so that a shrinking quota drops the last."""

    visits_C: Tensor | None
    """How many tasks have brought each class. None until one returns."""

    def __init__(self, total: int, per_class: int | None = None) -> None:
        super().__init__(total, per_class)
        self.register_buffer("visits_C", None)

    def update(self, task: Task, values: Tensor, select: Callable[[Tensor, int], Tensor] = herd) -> None:
        """Make room for the task's classes. `values` has a row for each of its examples, for `select` to rank.

        A class that returns divides its quota equally among the tasks that brought it.
        """
        old, quota = self.examples(task), self._quota(task)
        kept = old.per_class(old.rows, range(task.classes.stop))
        visits = [int(len(rows) > 0) for rows in kept]
        if self.visits_C is not None:
            visits[: len(self.visits_C)] = self.visits_C.tolist()
        for label, picks in zip(task.present, _choose(task.train, task.present, values, select, quota), strict=True):
            kept[label] = _interleave(kept[label], visits[label], picks)
            visits[label] += 1
        if max(visits) > 1:
            self.visits_C = torch.tensor(visits)
        self.rows = torch.cat([rows[:quota] for rows in kept])

    def rescore(self, task: Task, score: Callable[[Batch], Tensor]) -> None:
        """Rank every class afresh, the old ones among their exemplars, and keep those that score highest."""
        candidates, seen = self.examples(task) + task.train, range(task.classes.stop)
        self.rows = torch.cat(_choose(candidates, seen, candidates.map(score), highest, self._quota(task)))

    def _quota(self, task: Task) -> int:
        return self.per_class or self.total // task.classes.stop


def _choose(
    examples: Examples, labels: Sequence[int], values: Tensor, select: Callable[[Tensor, int], Tensor], quota: int
) -> list[Tensor]:
    masks = (examples.labels == label for label in labels)
    return [examples.rows[mask][select(values[mask], quota)] for mask in masks]


def _interleave(old: Tensor, visits: int, new: Tensor) -> Tensor:
    """Both in their own order, with one of `new` after every `visits` of `old`."""
    places = torch.cat([torch.arange(1, len(old) + 1), torch.arange(1, len(new) + 1) * visits])
    return torch.cat([old, new])[places.argsort(stable=True)]
