"""A run's stored steps as MLflow's metrics."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from raycl.report.results.measures import anytime_tests
from raycl.store.runs import Step


class Point(NamedTuple):
    name: str
    value: float
    time: float
    """The time of the point's task step, because MLflow drops a point that is logged again with the same time."""
    step: int


def step_points(steps: list[Step], after: int) -> Iterator[Point]:
    """Figures by task, periodic tests by training images, and losses by epoch. Epochs count on from task to task."""
    epochs = 0
    for step in steps:
        if step.step > after:
            yield from (Point(name, value, step.time, step.step) for name, value in step.metrics.items())
            yield from (Point("anytime_accuracy", value, step.time, seen) for seen, value in anytime_tests([step]))
            yield from (Point(_loss_name(name), value, step.time, epochs + epoch) for epoch, name, value in step.losses)
        epochs += max((epoch for epoch, _, _ in step.losses), default=0)


def _loss_name(name: str) -> str:
    """MLflow takes only these characters, and refuses a name that is no plain relative path."""
    parts = [re.sub(r"[^\w\- ]", "_", part) or "_" for part in name[:200].split("/")]
    return "/".join(["train", *parts])


def work_seconds(steps: list[Step]) -> float:
    return sum(step.metrics.get(name, 0) for step in steps for name in ("train_seconds", "test_seconds"))
