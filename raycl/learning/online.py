"""A task of an online stream: its images arrive in batches, each is met once, and tests fall between them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import torch
from torch.optim import Optimizer

from raycl.data.streams.options import Online
from raycl.errors import InputError
from raycl.learning.examples import Batch, Examples
from raycl.learning.loading import Augmentation
from raycl.learning.schedules import constant
from raycl.learning.task import Loss, Task


@dataclass(eq=False)
class OnlineTask(Task):
    """`train` is in the order of arrival, and labels count in the order of their first images."""

    online: ClassVar[bool] = True

    pace: Online = field(default_factory=Online)
    before: int = 0
    """The images of all earlier tasks."""
    arrived: int = 0
    """How many of `train` have arrived."""
    on_arrival: Callable[[], None] | None = None
    """Called before a batch is learned, once `seen` counts its classes."""
    on_test: Callable[[], None] | None = None

    @classmethod
    def of(cls, task: Task, pace: Online, before: int) -> "OnlineTask":
        online = cls(
            **{each.name: getattr(task, each.name) for each in fields(Task) if each.init}, pace=pace, before=before
        )
        online.seen = task.classes.start
        return online

    @property
    def tests(self) -> list[int]:
        """The values of `arrived` at which a test is due."""
        return self.pace.tests_in(self.before, len(self.train))

    def portions(self) -> Iterator[Task]:
        """The images from one test to the next, each as a task of its own. A test follows once it is learned."""
        tests = self.tests
        for stop in dict.fromkeys([*tests, len(self.train)]):
            old, examples = self.seen, self._arrive(stop)
            yield Portion(self.index, range(old, self.seen), examples)
            if self.on_test and stop in tests:
                self.on_test()

    def fit(
        self, data: Examples | Callable[[torch.Generator], Examples], loss: Loss, optimizer: Optimizer, **options: Any
    ) -> None:
        """The stream sets the batches. The rate is constant, since a schedule would know when the task ends."""
        if data is not self.train or self.arrived:
            raise InputError("An online stream passes once. Call `fit` once a task, on `task.train` itself.")
        fixed: Mapping[str, Any] = {"epochs": 1, "batch_size": self.pace.batch, "schedule": constant}
        super().fit(data, loss, optimizer, **{**options, **fixed})
        self.present = self.train.labels.unique().tolist()

    def _epoch(
        self, examples: Examples, size: int, generator: torch.Generator, augment: Augmentation
    ) -> Iterator[Batch]:
        """Each batch `pace.updates` times, augmented afresh. A reservoir takes its images after the last."""
        updates, tests, groups = self.pace.updates, set(self.tests), torch.arange(len(examples)).split(size)
        batches = examples.augmented([group for group in groups for _ in range(updates)], generator, augment)
        for number, batch in enumerate(batches):
            if number % updates == 0:
                self.present = self._arrive(min(self.arrived + size, len(examples))).labels.unique().tolist()
            self._repeats = number % updates < updates - 1
            yield batch
            if self.on_test and not self._repeats and self.arrived in tests:
                self.on_test()

    def _arrive(self, stop: int) -> Examples:
        examples = self.train[self.arrived : stop]
        self.arrived, self.seen = stop, max(self.seen, int(examples.labels.max()) + 1)
        if self.on_arrival:
            self.on_arrival()
        return examples


class Portion(Task):
    """What a method that learns online by sums is given in place of a whole task."""

    online: ClassVar[bool] = True

    def fit(self, *_: Any, **__: Any) -> None:
        raise InputError('A method that calls `fit` on an online stream declares `learns_online = "by_descent"`.')
