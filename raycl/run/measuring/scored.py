"""The examples that a run is scored on, and what the method must not know about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from raycl.learning.examples import FEATURE_BATCH, IMAGE_BATCH, Examples
from raycl.learning.memo import Memo
from raycl.methods.base import Method


@dataclass(frozen=True, eq=False)
class Scored:
    """The examples on which a method is scored, with their labels kept apart.

    Only `examples` is given to a method. Its pool has no labels, and its rows are shuffled, since a split is
    sorted by label. The other fields are indexed by those rows.
    """

    examples: Examples
    label_N: Tensor
    task_N: Tensor
    origin_N: Tensor
    """Each row's position in the split that it came from."""

    @classmethod
    def of(cls, examples: Examples, tasks: Sequence[range] = ()) -> "Scored":
        """The same examples in the same order. `tasks` gives each task's positions in their split."""
        shuffle = torch.randperm(len(examples), generator=torch.Generator().manual_seed(1))
        origin_N, source = examples.rows[shuffle], examples.pool
        loader = None
        if source.loader:
            image, origins = source.loader.image, origin_N.numpy()
            loader = replace(source.loader, image=lambda row: image(int(origins[row])))
        features_VND = None if source.features_VND is None else source.features_VND[:1, origin_N]
        memo = Memo(len(examples), source.device)
        pool = replace(source, label_N=None, features_VND=features_VND, loader=loader, memo=memo)
        task_N = torch.searchsorted(torch.tensor([task.stop for task in tasks], dtype=torch.long), origin_N, right=True)
        return cls(Examples(pool, shuffle.argsort()), source.labels[origin_N], task_N, origin_N)

    @cached_property
    def tasks(self) -> Tensor:
        """The task of each of `examples`."""
        return self.task_N[self.examples.rows]

    def of_first(self, tasks: int) -> "Scored":
        """Only the examples of the first `tasks` tasks."""
        return replace(self, examples=self.examples[self.tasks < tasks])

    def of_classes(self, classes: range) -> "Scored":
        labels = self.label_N[self.examples.rows]
        return replace(self, examples=self.examples[(labels >= classes.start) & (labels < classes.stop)])

    def without_memo(self) -> "Scored":
        return replace(self, examples=Examples(replace(self.examples.pool, memo=None), self.examples.rows))

    def batches(self, method: Method) -> list[Tensor]:
        """Positions in each batch. They are shuffled, so that batch-mates say nothing about an image's task,
        unless the published protocol has it otherwise."""
        order = torch.randperm(len(self.examples), generator=torch.Generator().manual_seed(0))
        if method.per_image or method.published is None:
            return list(order.split(IMAGE_BATCH if self.examples.pool.prefetch else FEATURE_BATCH))
        if method.published.order == "by_class":
            order = self.label_N[self.examples.rows].argsort(stable=True)
        group_N = self.tasks[order] if method.published.order == "by_task" else self.tasks[order] >= len(method.tasks)
        groups = [order[group_N == group] for group in group_N.unique()]
        return [batch for group in groups for batch in group.split(method.settings.batch_size)]

    def share_memo(self) -> dict[str, Tensor]:
        """What the memo gained since the last call, to be stored. It names examples by their position in the split."""
        assert self.examples.pool.memo
        gained = self.examples.pool.memo.share()
        return {name: self.origin_N[value] if name.endswith("/rows") else value for name, value in gained.items()}

    def restore_memo(self, stored: Mapping[str, Tensor]) -> None:
        assert self.examples.pool.memo
        origins, rows = self.origin_N.sort()
        self.examples.pool.memo.restore(
            {
                name: rows[torch.searchsorted(origins, value)] if name.endswith("/rows") else value
                for name, value in stored.items()
            }
        )
