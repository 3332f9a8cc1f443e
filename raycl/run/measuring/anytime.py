"""The periodic tests of an online stream."""

import time

import torch
from torch import Tensor

from raycl.backbone.flops import uncounted
from raycl.errors import Diverged
from raycl.learning.examples import Batch
from raycl.learning.online import OnlineTask
from raycl.learning.task import Task
from raycl.methods.base import Method
from raycl.run.measuring.evaluate import evaluating
from raycl.run.measuring.scored import Scored


class Anytime:
    """Tests during one task. Each takes all test images of the classes that have arrived, and chooses among those."""

    def __init__(self, method: Method, scored: Scored) -> None:
        # The memo is left out, because it must not see a branch that is still learning.
        self._method, self._scored = method, scored.without_memo()
        self.tests: list[tuple[int, float]] = []
        """For each test: the stream's training images so far, and the accuracy in percent."""
        self.seconds = 0.0
        """The time that the tests took from training."""

    def watch(self, task: Task) -> None:
        if isinstance(task, OnlineTask):
            task.on_test = lambda: self._test(task)

    def _test(self, task: OnlineTask) -> None:
        start = time.perf_counter()
        with uncounted():
            scored = self._scored.of_first(task.index + 1).of_classes(range(task.seen))
            if len(scored.examples):
                self.tests.append((task.before + task.arrived, self._accuracy(scored, task)))
        self.seconds += time.perf_counter() - start

    def _accuracy(self, scored: Scored, task: OnlineTask) -> float:
        with evaluating(self._method):
            predictor = self._method.predictor()

            def predict(batch: Batch) -> Tensor:
                return torch.column_stack(tuple(predictor(batch)[:, : task.seen].max(1))).float()

            top_N, predicted_N = scored.examples.map(predict, scored.batches(self._method)).cpu().T
        if not top_N.isfinite().all():
            raise Diverged(f"Predictions are not finite during task {task.index + 1}. Lower lr.")
        return 100 * float((predicted_N == scored.label_N[scored.examples.rows]).double().mean())
