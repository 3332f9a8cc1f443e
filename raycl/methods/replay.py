"""What the methods that keep exemplars share. B: batch, M: draws, C: seen classes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from torch import Tensor

from raycl.blocks.memory import SCORES, Memory, at_random
from raycl.learning.examples import Batch
from raycl.learning.task import Task
from raycl.methods.base import Method
from raycl.methods.settings import MethodSettings, ReplaySettings


class ReplayMethod(Method):
    """Trains on `task.train + self.memory.examples(task)`, then calls `self.update_memory(task)`."""

    Settings: ClassVar[type[MethodSettings]] = ReplaySettings

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.memory = Memory(self.settings.memory, self.settings.memory_per_class)

    def update_memory(self, task: Task, features: Callable[[Batch], Tensor] | None = None) -> None:
        """Choose exemplars by the `selector` setting.

        Herding reads `features`, by default the frozen tower's. Entropy, energy and variance read `logit_draws`.
        """
        selector = self.settings.selector
        with self._predicting():
            if selector == "herding":
                self.memory.update(task, task.train.map(features) if features else task.train.features)
            elif selector == "random":
                self.memory.update(task, task.train.rows, at_random)
            else:
                draws = self.logit_draws()
                self.memory.rescore(task, lambda batch: SCORES[selector](draws(batch).double()))

    def logit_draws(self) -> Callable[[Batch], Tensor]:
        """Logits of shape (B, M, C), before the memory holds the new classes. By default, the predictor's."""
        predict = self.predictor()
        return lambda batch: predict(batch)[:, None]

    @contextmanager
    def _predicting(self) -> Iterator[None]:
        """Evaluation mode, image by image: the test protocol must not decide what is learned."""
        modes, per_image = {module: module.training for module in self.modules()}, self.per_image
        self.eval().per_image = True
        try:
            yield
        finally:
            self.per_image = per_image
            for module, mode in modes.items():
                module.training = mode
