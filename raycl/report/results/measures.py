"""One figure for a finished run, from its steps. Tables, plots and MLflow share these definitions."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from raycl.data.streams.scenario import scenario_of
from raycl.report.results.stored import Cell
from raycl.store.runs import Step
from raycl.store.sweeps import RowRecord

Reduce = Callable[[list[Step]], float | None]
"""Makes one figure of a run's steps, or None where the figure is undefined or was not measured."""


@dataclass(frozen=True)
class Measure:
    name: str
    reduce: Reduce
    better: Literal["higher", "lower"] | None = "higher"
    is_cost: bool = False
    """A cost is shown to three digits, and without its deviation."""
    is_count: bool = False
    """A cost that is shown as a whole number."""

    def by_seed(self, cell: Cell) -> dict[int, float]:
        return {run.record.seed: value for run in cell.finished if (value := self.reduce(run.steps)) is not None}

    def mean(self, cell: Cell) -> float | None:
        return _mean(self.by_seed(cell).values())


def last(metric: str) -> Reduce:
    return lambda steps: steps[-1].metrics.get(metric)


def average(metric: str) -> Reduce:
    return lambda steps: _mean(step.metrics.get(metric) for step in steps)


def total(metric: str) -> Reduce:
    return lambda steps: sum(step.metrics.get(metric, 0) for step in steps)


def whole_total(metric: str, scale: float = 1) -> Reduce:
    """The sum over steps, in another unit. None unless every step has the figure."""

    def reduce(steps: list[Step]) -> float | None:
        values = [step.metrics[metric] for step in steps if metric in step.metrics]
        return sum(values) * scale if len(values) == len(steps) else None

    return reduce


def kept(steps: list[Step]) -> float | None:
    """The MiB of state and exemplars after the last step."""
    metrics = steps[-1].metrics
    return metrics["state_mb"] + metrics.get("exemplar_mb", 0) if "state_mb" in metrics else None


def peak(metric: str) -> Reduce:
    return lambda steps: max((step.metrics[metric] for step in steps if metric in step.metrics), default=None)


def last_scaled(metric: str, scale: float) -> Reduce:
    """The last step's figure, in another unit."""
    return lambda steps: None if (value := steps[-1].metrics.get(metric)) is None else value * scale


def scores_whole_matrix(row: RowRecord) -> bool:
    """Whether Avg covers tasks that are yet to be learned, as in MTIL and X-TAIL."""
    return scenario_of(row.scenario).scores_whole_matrix


def accuracy_matrix(steps: Sequence[Step], row: RowRecord) -> list[list[float | None]]:
    """[t][j] is the accuracy on task j after step t, and None where that is not scored.

    Other scenarios' transfer figures are left out, as they choose among other classes than the rest of the row.
    """
    rows = [
        step.details["task_accuracy"] + (step.details.get("future_accuracy", []) if scores_whole_matrix(row) else [])
        for step in steps
    ]
    return [scored + [None] * (row.tasks - len(scored)) for scored in rows]


def on_task(task: int, during: slice, row: RowRecord) -> Reduce:
    """The mean accuracy on one task, counted from 0, over some steps. None unless all of them scored it."""

    def reduce(steps: list[Step]) -> float | None:
        values = [after_step[task] for after_step in accuracy_matrix(steps[during], row)]
        return None if None in values else _mean(values)

    return reduce


def transfer(steps: list[Step]) -> float | None:
    """Each task's accuracy before it is learned: the mean over earlier steps, and then over tasks."""
    before: dict[int, list[float | None]] = {}
    for step in steps:
        for task, value in enumerate(step.details.get("future_accuracy", []), step.step + 1):
            before.setdefault(task, []).append(value)
    return _mean(map(_mean, before.values()))


def avg_of(row: RowRecord) -> Measure:
    """The mean of the accuracies after each step; in `task` and `open`, the mean of the whole matrix."""
    if scores_whole_matrix(row):
        return Measure("Avg", last("matrix_avg"))
    return Measure("Avg", average(row.metric))


def last_of(row: RowRecord) -> Measure:
    return Measure("Last", last("matrix_last" if scores_whole_matrix(row) else row.metric))


def headline(row: RowRecord) -> list[Measure]:
    """The figures by which papers compare methods in this row's scenario."""
    return [*([TRANSFER] if scores_whole_matrix(row) else []), *[AUC] * row.online, avg_of(row), last_of(row)]


def after_step(step: int, row: RowRecord) -> Measure:
    return Measure(str(step), lambda steps: steps[step - 1].metrics[row.metric])


def latency_after(step: int) -> Measure:
    return Measure(str(step), lambda steps: steps[step - 1].metrics.get("latency_ms"), None, is_cost=True)


def gap_start(steps: list[Step]) -> float | None:
    """The first task's accuracy after the first update of each later task, averaged over those tasks."""
    return _mean(step.details["stability_gap"]["accuracy"][0] for step in steps if "stability_gap" in step.details)


def anytime_tests(steps: Sequence[Step]) -> list[tuple[int, float]]:
    """The periodic tests of an online stream: the training images so far, and the accuracy."""
    return [(examples, accuracy) for step in steps for examples, accuracy in step.details.get("anytime", [])]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


AUC = Measure("AUC", lambda steps: _mean(accuracy for _, accuracy in anytime_tests(steps)))
MANY_SHOT = Measure("Many", last("many_accuracy"))
MEDIUM_SHOT = Measure("Medium", last("medium_accuracy"))
FEW_SHOT = Measure("Few", last("few_accuracy"))
TRANSFER = Measure("Transfer", transfer)
BACKWARD_TRANSFER = Measure("Backward", last("backward_transfer"))
FORGETTING = Measure("Forgetting", last("forgetting"), "lower")
ROTATION = Measure("Angle (°)", last("rotation_angle"), None)
AVG_ECE = Measure("Avg ECE", average("ece"), "lower")
LAST_ECE = Measure("Last ECE", last("ece"), "lower")
AUROC = Measure("AUROC", average("novelty_auroc"))
AUPR = Measure("AUPR", average("novelty_aupr"))
FPR95 = Measure("FPR95", average("novelty_fpr95"), "lower")
GAP_START = Measure("Task 1 at first update", gap_start)
PERFORMANCE_DROP = Measure("PD", last("performance_drop"), "lower")
BASE_ACCURACY = Measure("Base", last("base_accuracy"))
NEW_ACCURACY = Measure("New", last("new_accuracy"))
HARMONIC_MEAN = Measure("Harmonic", last("harmonic_mean"))
DOMAIN_MEAN = Measure("Domain mean", last("task_mean_accuracy"))
TRAIN_SECONDS = Measure("Train (s)", total("train_seconds"), None, is_cost=True)
TEST_SECONDS = Measure("Test (s)", total("test_seconds"), None, is_cost=True)
GPU_HOURS = Measure("GPU-hours", total("gpu_hours"), None, is_cost=True)
TRAINABLE = Measure("Trainable", peak("trainable_parameters"), None, is_cost=True, is_count=True)
ADDED = Measure("Added", last("added_parameters"), None, is_cost=True, is_count=True)
STATE = Measure("State (MiB)", last("state_mb"), None, is_cost=True)
EXEMPLARS = Measure("Exemplars", last("exemplars"), None, is_cost=True, is_count=True)
EXEMPLAR_SIZE = Measure("Exemplars (MiB)", last("exemplar_mb"), None, is_cost=True)
KEPT = Measure("Kept (MiB)", kept, None, is_cost=True)
UPDATES = Measure("Updates", whole_total("updates"), None, is_cost=True, is_count=True)
TRAIN_FLOPS = Measure("Train TFLOPs", whole_total("train_flops", 1e-12), None, is_cost=True)
FLOPS = Measure("GFLOPs", last_scaled("flops_per_image", 1e-9), None, is_cost=True)
UPDATE_SECONDS = Measure("Update (s)", average("update_seconds"), None, is_cost=True)
BATCH_SECONDS = Measure("Test batch (s)", last("batch_seconds"), None, is_cost=True)
LATENCY = Measure("Latency (ms)", last("latency_ms"), None, is_cost=True)
MEMORY = Measure("Memory (MiB)", peak("peak_memory_mb"), None, is_cost=True)
