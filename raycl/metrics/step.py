"""All figures of one task step, from its predictions and the steps before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raycl.data.streams.stream import Stream
from raycl.errors import InputError
from raycl.metrics.accuracy import accuracy, group_accuracies, mean_of_known, task_confusion
from raycl.metrics.scenarios import few_shot_figures, long_tail_figures, matrix_figures
from raycl.metrics.transfer import backward_transfer, forgetting, mean_angle
from raycl.metrics.uncertainty import calibration_error, novelty_detection, reliability
from raycl.store.runs import Step

Figures = tuple[dict[str, float], dict[str, Any]]
"""A step's metrics, and the arrays behind them."""

RETENTION, OWN_METRIC = "retention.", "metric."
"""The prefixes of the metrics that a sweep's `retention` adds, and of those that a method defines."""
FROZEN_RETENTION = "frozen_retention"
"""The detail of a run's first step that holds the frozen backbone's figure on each `retention` dataset."""


def require_figure_name(name: object, remedy: str) -> None:
    """A user's name becomes part of a metric's, and MLflow refuses most other characters there."""
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w .-]{0,99}", name)):
        raise InputError(f"{name!r} cannot name a figure, which takes letters, digits, spaces, ., - and _. {remedy}")


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a method made of each scored image."""

    learned: int
    """The number of tasks that it had learned."""
    position: np.ndarray
    """Each image's position in the split that was scored."""
    label: np.ndarray
    task: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray
    familiarity: np.ndarray
    cosine: np.ndarray | None
    """Between the image and its class's text. None for a method that has no text features."""
    predicts_later: bool
    """Whether `predicted` is valid for the images of tasks still to come."""

    @property
    def due(self) -> np.ndarray:
        """Which images belong to a learned task."""
        return self.task < self.learned


def step_figures(outcome: Outcome, stream: Stream, earlier: Sequence[Step]) -> Figures:
    due, tasks, scenario = outcome.due, stream.tasks, stream.scenario
    label, predicted, seen = outcome.label[due], outcome.predicted[due], tasks[outcome.learned - 1].stop
    by_class = group_accuracies(label, label == predicted, seen)
    by_task = group_accuracies(outcome.task, outcome.label == outcome.predicted, len(tasks))
    row, later = by_task[: outcome.learned], by_task[outcome.learned :]
    bins = reliability(outcome.confidence[due], label == predicted)
    metrics: dict[str, float | None] = {
        "accuracy": accuracy(label, predicted),
        "mean_class_recall": mean_of_known(by_class),
        "task_mean_accuracy": mean_of_known(row),
        "ece": calibration_error(bins),
    }
    if stream.shares_test:
        row = [None] * outcome.learned
    details: dict[str, Any] = {"task_accuracy": row, "reliability": bins}
    matrix = [stored["task_accuracy"] for stored in (*(step.details for step in earlier), details)]
    metrics |= {"backward_transfer": backward_transfer(matrix), "forgetting": forgetting(matrix)}

    if outcome.predicts_later:
        metrics["transfer"], details["future_accuracy"] = mean_of_known(later), later
    if outcome.cosine is not None:
        metrics["rotation_angle"] = mean_angle(outcome.cosine[due & (outcome.label < seen)])
    if not (scenario.tells_task or scenario.by_domain):
        columns = tasks if scenario.offers_future else tasks[: outcome.learned]
        details["task_confusion"] = task_confusion(label, predicted, columns)[: outcome.learned]
    if scenario.later_images_are_novel and not due.all():
        metrics |= novelty_detection(outcome.familiarity, due)
    if scenario.scores_whole_matrix and outcome.learned == len(tasks):
        futures = [step.details.get("future_accuracy", []) for step in earlier] + [[]]
        metrics |= matrix_figures([row + future for row, future in zip(matrix, futures, strict=True)])
    if stream.class_images:
        metrics |= long_tail_figures(np.array(stream.class_images)[label], label == predicted)
    if scenario.few_shot:
        metrics |= few_shot_figures(by_class, len(tasks[0]))
        if earlier:
            metrics["performance_drop"] = earlier[0].metrics["accuracy"] - accuracy(label, predicted)
    return {name: value for name, value in metrics.items() if value is not None}, details


def class_figures(outcome: Outcome, stream: Stream) -> dict[str, Any]:
    """Each class's accuracy, and at the last step the count of each pair of a true and a predicted label."""
    label, predicted = outcome.label[outcome.due], outcome.predicted[outcome.due]
    seen = stream.tasks[outcome.learned - 1].stop
    details: dict[str, Any] = {"class_accuracy": group_accuracies(label, label == predicted, seen)}
    if outcome.learned == len(stream.tasks):
        pairs, counts = np.unique(np.column_stack([label, predicted]), axis=0, return_counts=True)
        details["class_confusion"] = np.column_stack([pairs, counts]).tolist()
    return details
