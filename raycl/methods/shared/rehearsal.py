"""The training recipe of the CLAP paper, which its own method and its baselines follow."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import ClassVar, NamedTuple

from pydantic import Field, NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from raycl.learning import workers
from raycl.learning.examples import Batch, Examples
from raycl.learning.schedules import cosine
from raycl.learning.sgd import plain_sgd
from raycl.learning.task import Task
from raycl.methods.base import Method
from raycl.methods.replay import ReplayMethod
from raycl.methods.settings import MethodSettings, ReplaySettings, TrainingSettings


class DescentSettings(TrainingSettings):
    warmup_epochs: NonNegativeFloat = Field(1.0, description="The length of the rate's linear rise.")


class RehearsalSettings(ReplaySettings, DescentSettings):
    consolidation_epochs: NonNegativeInt = Field(2, description="Passes over the balanced memory after a task.")


def descend(
    method: Method,
    task: Task,
    examples: Examples,
    loss: Callable[[Batch], Mapping[str, Tensor]],
    parameters: Iterable[nn.Parameter],
    consolidating: bool = False,
) -> None:
    """Plain SGD on `parameters` alone, with a cosine decay. Consolidation has a tenth of the rate and no warm-up."""
    settings = method.settings
    method.requires_grad_(False)
    rate = settings.lr / 10 if consolidating else settings.lr
    learning = [parameter.requires_grad_() for parameter in parameters]
    with plain_sgd(learning, rate, method if workers.count() == 1 and not task.scale_loss else None) as optimizer:
        method.fit(
            task,
            loss,
            optimizer,
            data=examples,
            epochs=settings.consolidation_epochs if consolidating else settings.epochs,
            schedule=cosine(0 if consolidating else settings.warmup_epochs, floor=1e-3),
        )


class Phase(NamedTuple):
    consolidating: bool
    first: int
    """The classes from this label on are being learned: the task's own, or all in consolidation."""


class Rehearsal(ReplayMethod):
    """Learn from new data and the memory, choose exemplars, then consolidate on the class-balanced memory."""

    Settings: ClassVar[type[MethodSettings]] = RehearsalSettings

    def learn(self, task: Task) -> None:
        self._train(task, task.train + self.memory.examples(task), Phase(False, task.present[0]))
        self.update_memory(task)
        if task.index > 0 and self.settings.consolidation_epochs:
            self._train(task, self.memory.examples(task), Phase(True, 0))

    def _train(self, task: Task, examples: Examples, phase: Phase) -> None:
        descend(self, task, examples, partial(self.loss, phase=phase), self.begin(phase), phase.consolidating)

    def begin(self, phase: Phase) -> Iterable[nn.Parameter]:
        """Prepare for the phase, and return the parameters that it trains."""
        return self.parameters()

    def loss(self, batch: Batch, phase: Phase) -> dict[str, Tensor]:
        raise NotImplementedError
