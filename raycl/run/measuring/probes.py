"""Measurements that cost too much to take unasked."""

import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from raycl.learning import workers
from raycl.learning.examples import Batch
from raycl.learning.task import Task
from raycl.methods.base import Method
from raycl.metrics.step import Figures, Outcome
from raycl.metrics.transfer import mean_angle, text_drift
from raycl.run.measuring.evaluate import evaluating
from raycl.run.measuring.scored import Scored
from raycl.store.runs import Step

WATCHED_UPDATES = 100
WARM_UP, TIMED_IMAGES, TIMED_BATCHES = 2, 20, 5
BATCH_SIZE = 32
"""The size of the timed batch, for a method that has no `batch_size`."""


class Probes:
    """Runs one step's probes."""

    def __init__(self, names: Sequence[str], method: Method, scored: Scored) -> None:
        # Without the memo, which must not see a branch that is still learning, nor shorten what is timed.
        self._names, self._method, self._scored = names, method, scored.without_memo()
        self._curves: dict[str, Curves] = {}

    def watch(self, task: Task) -> None:
        if "stability_gap" in self._names and task.index > 0 and self._method.predicts_while_learning:
            self._curves["stability_gap"] = StabilityGap(self._method, self._scored.of_first(1))
        if "updates" in self._names:
            self._curves["updates"] = Updates(self._method, task)
        if self._curves:
            task.after_update = self._after_update

    def _after_update(self) -> None:
        for curves in self._curves.values():
            curves()

    @property
    def seconds(self) -> float:
        """The time that they took from training."""
        return sum(curves.seconds for curves in self._curves.values())

    def figures(self, outcome: Outcome, earlier: Sequence[Step], is_last: bool) -> Figures:
        method, scored = self._method, self._scored.of_first(outcome.learned)
        figures: Figures = {}, {name: curves.values for name, curves in self._curves.items() if curves.values}
        if "latency" in self._names:
            figures[0]["latency_ms"] = 1000 * seconds_to_predict(method, scored, 1, TIMED_IMAGES)
        if "batch_latency" in self._names:
            size = getattr(method.settings, "batch_size", BATCH_SIZE)
            figures[0]["batch_seconds"] = seconds_to_predict(method, scored, size, TIMED_BATCHES)
        if "drift" in self._names:
            _add_drift(figures, method, outcome, earlier)
        if "latents" in self._names:
            _add_latent_distances(figures, method, is_last)
        return figures


class Curves:
    """Values that are measured after each of a task's first updates."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.values: dict[str, list[float]] = {}
        self.seconds = 0.0

    def __call__(self) -> None:
        if len(self.values.get("loss", ())) < WATCHED_UPDATES:
            start = time.perf_counter()
            with evaluating(self.method):
                for name, value in self.measure().items():
                    self.values.setdefault(name, []).append(float(value))
            self.seconds += time.perf_counter() - start

    def measure(self) -> Mapping[str, Tensor]:
        """Scalars, of which one is called `loss`."""
        raise NotImplementedError


class StabilityGap(Curves):
    """The accuracy and loss on the first task's test images, among all seen classes."""

    def __init__(self, method: Method, first_task: Scored) -> None:
        super().__init__(method)
        self._scored = first_task.of_classes(method.tasks[0])  # a first domain may test a class that it never trained

    def measure(self) -> Mapping[str, Tensor]:
        predictor, scored = self.method.predictor(), self._scored

        def score(batch: Batch) -> Tensor:
            logits_BC, label_B = predictor(batch), scored.label_N[batch.rows].to(batch.pool.device)
            loss_B = F.cross_entropy(logits_BC, label_B, reduction="none")
            return torch.stack([100.0 * (logits_BC.argmax(1) == label_B), loss_B], dim=1)

        accuracy, loss = scored.examples.map(score, scored.batches(self.method)).mean(0)
        return {"accuracy": accuracy, "loss": loss}


class Updates(Curves):
    """The training loss, and whatever the method watches."""

    def __init__(self, method: Method, task: Task) -> None:
        super().__init__(method)
        self._task = task

    def measure(self) -> Mapping[str, Tensor]:
        assert self._task.last_loss is not None
        return {**self.method.watched(), "loss": workers.total(self._task.last_loss)}


def seconds_to_predict(method: Method, scored: Scored, size: int, repeats: int) -> float:
    """The median time from `size` preprocessed images to their labels, with nothing stored or remembered.

    A `features` dataset has no images, so there the tower is not included.
    """
    examples = scored.examples
    pool = replace(examples.pool, memo=None, features_VND=None if examples.pool.loader else examples.pool.features_VND)
    times = []
    with evaluating(method):
        predictor = method.predictor()
        for positions in torch.linspace(0, len(examples) - 1, (WARM_UP + repeats) * size).long().split(size):
            batch = Batch(pool, examples.rows[positions])
            if pool.loader:
                float(batch.images[0, 0, 0, 0])  # loaded, and on the device, before the clock starts
            start = time.perf_counter()
            predictor(batch).argmax(1).tolist()
            times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP:])


def _add_drift(figures: Figures, method: Method, outcome: Outcome, earlier: Sequence[Step]) -> None:
    """The first step stores its text features, with which later steps compare theirs."""
    (metrics, details), classes = figures, len(method.tasks[0])
    first_task = (outcome.task == 0) & (outcome.label < classes)
    if outcome.cosine is not None:
        metrics["first_task_angle"] = mean_angle(outcome.cosine[first_task])
    with evaluating(method):
        text_CD = method.adapted_texts()
    if text_CD is not None:
        now_CD = text_CD[:classes].double().cpu().numpy()
        if not earlier:
            details["first_texts"] = now_CD.tolist()
        then_CD = np.array((earlier[0].details if earlier else details)["first_texts"])
        metrics["text_drift"] = text_drift(now_CD, then_CD, np.bincount(outcome.label[first_task], minlength=classes))


def _add_latent_distances(figures: Figures, method: Method, is_last: bool) -> None:
    metrics, details = figures
    with evaluating(method):
        mean_CD = method.latent_means()
    if mean_CD is not None and len(mean_CD) > 1:
        unit_CD = F.normalize(mean_CD.double().cpu(), dim=-1)
        distance_CC = (1 - unit_CD @ unit_CD.T).fill_diagonal_(0)
        metrics["latent_distance"] = float(distance_CC.sum()) / (len(unit_CD) * (len(unit_CD) - 1))
        if is_last:
            details["class_distances"] = distance_CC.round(decimals=6).tolist()
