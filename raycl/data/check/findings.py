"""What `raycl check` finds in a stream's examples."""

from dataclasses import dataclass

import numpy as np

from raycl.data.dataset import Split
from raycl.data.streams.stream import Stream, TaskData


@dataclass(frozen=True)
class TaskCounts:
    classes: tuple[str, ...]
    train: np.ndarray
    test: np.ndarray
    """The number of examples of each class."""

    @property
    def imbalance(self) -> float:
        """The largest class's training examples for each of the smallest's."""
        return self.train.max() / self.train.min() if self.train.min() else np.inf


def task_classes(stream: Stream, task: TaskData) -> list[int]:
    """The labels that a task brings, or has examples of."""
    return sorted({*task.new, *stream.train.labels[task.train].tolist(), *stream.test.labels[task.test].tolist()})


def task_counts(stream: Stream) -> list[TaskCounts]:
    counts = []
    for task in stream.task_data:
        labels = task_classes(stream, task)
        train, test = (
            np.bincount(split.labels[rows], minlength=len(stream.classes))[labels]
            for split, rows in ((stream.train, task.train), (stream.test, task.test))
        )
        counts.append(TaskCounts(tuple(stream.classes[label] for label in labels), train, test))
    return counts


def in_both_splits(train: Split, test: Split) -> list[tuple[int, int]]:
    """The positions of each test example that is a training example byte for byte, and of that one."""
    digests, first = np.unique(train.digests, return_index=True)
    leaked = np.flatnonzero(np.isin(test.digests, digests))
    return list(zip(first[np.searchsorted(digests, test.digests[leaked])].tolist(), leaked.tolist(), strict=True))


def under_two_classes(split: Split) -> list[tuple[int, int]]:
    """The positions of examples that are the same byte for byte, but have different labels."""
    order = np.lexsort((split.labels, split.digests))
    one, other = order[:-1], order[1:]
    clash = (split.digests[one] == split.digests[other]) & (split.labels[one] != split.labels[other])
    return list(zip(one[clash].tolist(), other[clash].tolist(), strict=True))
