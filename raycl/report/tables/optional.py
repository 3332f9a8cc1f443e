"""The tables of figures that a sweep or a method adds: retention, and a method's own metrics."""

import statistics
from collections.abc import Sequence

from raycl.metrics.step import FROZEN_RETENTION, OWN_METRIC, RETENTION
from raycl.report.results.measures import Measure, last
from raycl.report.results.stored import Cell, distinct
from raycl.report.tables.accuracy import RANKS
from raycl.report.tables.grid import Grid, spread_note
from raycl.report.tables.table import Table, points
from raycl.store.runs import Step


def retention_table(cells: Sequence[Cell]) -> Table | None:
    if not (names := _names(cells, RETENTION)):
        return None
    grid = Grid(cells)
    for column in grid.by_column:
        for name in names:
            grid.add_measure(Measure(name, last(RETENTION + name)), column)
        grid.add_measure(Measure("Change from frozen", _change), column)
    frozen = distinct(
        f"{points(value)} on {name}"
        for cell in cells
        for run in cell.finished
        for name, value in _frozen(run.steps).items()
    )
    note = (
        "Zero-shot accuracy in percent after the last task, on datasets that were never trained on. The frozen "
        f"backbone has {', '.join(frozen)}; Change is the mean difference from that, in points. A method that cannot "
        "score a class by name is scored by its image tower and the frozen texts, or not at all if it has several."
    )
    return grid.table("Retention", [note, f"Figures are {spread_note(cells)}. {RANKS}"])


def own_metrics_table(cells: Sequence[Cell]) -> Table | None:
    if not (names := _names(cells, OWN_METRIC)):
        return None
    grid = Grid(cells)
    for column in grid.by_column:
        for name in names:
            figure = last(OWN_METRIC + name)
            is_small = all(abs(figure(run.steps) or 0) < 1 for cell in column for run in cell.finished)
            grid.add_measure(Measure(name, figure, None, is_cost=is_small), column)
    note = (
        f"What each method's `test_metrics` gives after the last task; {spread_note(cells)}. A column of figures "
        "under 1 has three digits and no deviation."
    )
    return grid.table("Methods' own metrics", [note])


def _names(cells: Sequence[Cell], prefix: str) -> list[str]:
    keys = (key for cell in cells for run in cell.finished for key in run.steps[-1].metrics)
    return distinct(key.removeprefix(prefix) for key in keys if key.startswith(prefix))


def _frozen(steps: list[Step]) -> dict[str, float]:
    return steps[0].details.get(FROZEN_RETENTION, {})


def _change(steps: list[Step]) -> float | None:
    metrics, frozen = steps[-1].metrics, _frozen(steps)
    changes = [metrics[RETENTION + name] - value for name, value in frozen.items() if RETENTION + name in metrics]
    return statistics.fmean(changes) if changes else None
