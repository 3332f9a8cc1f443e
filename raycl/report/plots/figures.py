"""Which plots a report has. Matplotlib is imported only when one must be drawn."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from raycl.report.results import measures
from raycl.report.results.stored import Cell, Column, StoredSweep, distinct, grouped
from raycl.report.tables.grid import kind_of
from raycl.report.tables.provenance import describe_values
from raycl.store.keys import digest, key_of
from raycl.store.sweeps import StudyRecord


class Kind(NamedTuple):
    title: str
    caption: str


KINDS = {
    "curves": Kind(
        "Accuracy by step",
        "Accuracy after each task: the mean over finished seeds, in a band of one standard deviation.",
    ),
    "anytime": Kind(
        "Accuracy along the stream",
        "An online stream's periodic tests, each among the classes that have arrived: the mean over finished seeds, "
        "in a band of one standard deviation. AUC is the mean of a line.",
    ),
    "grid": Kind(
        "Settings varied",
        "Results against a setting that a grid varies, with one standard deviation over seeds. Level lines are rows "
        "without a grid, and hollow marks are published figures.",
    ),
    "dataset": Kind(
        "Dataset keys varied",
        "Results against a dataset key that the sweep lists, with one standard deviation over seeds.",
    ),
    "metric": Kind(
        "Further figures by step",
        "The figures that the sweep file names, after each task, in a band of one standard deviation.",
    ),
    "matrix": Kind("Accuracy matrix", "The accuracy on each task (across) after each step (down)."),
    "confusion": Kind(
        "Task confusion",
        "After the last task: the share of each task's images (down) given a class of each task (across).",
    ),
    "classes": Kind(
        "Class confusion",
        "After the last task: the share of each class's images (down) given each class (across), over all seeds. "
        "The diagonal is the accuracy by class. Classes are in the first seed's order of arrival.",
    ),
    "distances": Kind(
        "Class distances", "After the last task of the first seed: the cosine distance between the classes' latents."
    ),
    "reliability": Kind(
        "Reliability",
        "After the last task: accuracy by confidence, over all seeds. Grey bars are shares of the images.",
    ),
    "losses": Kind(
        "Training losses",
        "Each loss term and logged value by epoch, as the mean over finished seeds, with the learning rate below.",
    ),
    "cost": Kind(
        "Accuracy and cost", "Last accuracy against the cost of one run, with one standard deviation over seeds."
    ),
    "latency": Kind(
        "Latency", "The time for one image after each task. Hollow marks are published figures, from other hardware."
    ),
    "stability": Kind(
        "Stability gap",
        "The first task's test accuracy and loss through the first updates of each later task, in a band of one "
        "standard error.",
    ),
    "updates": Kind(
        "First updates",
        "The training loss, and what else a method watches, through the first updates of each task, in a band of one "
        "standard error.",
    ),
    "search": Kind(
        "Searches", "A search's trials in order, each setting's importance (PED-ANOVA), and the value by setting."
    ),
}
DETAILS = {
    "anytime": "anytime",
    "confusion": "task_confusion",
    "classes": "class_confusion",
    "distances": "class_distances",
    "reliability": "reliability",
    "stability": "stability_gap",
    "updates": "updates",
}
"""The entry of a step's details that each of these kinds draws."""


@dataclass(frozen=True)
class Plot:
    kind: str
    name: str
    """The plot's path in the report's folder, without a suffix."""
    title: str
    columns: Sequence[Sequence[Cell]] = ()
    labels: Sequence[str] = ()
    """All rows of the report, so that a method looks the same in every plot."""
    study: StudyRecord | None = None
    about: str = ""
    """The setting, dataset key or figure that the plot shows, for the kinds that have one."""

    @property
    def key(self) -> str:
        """A hash that changes whenever the picture would."""
        cells = [
            (cell.row.model_dump(), repr(cell.claims), [(run.record.key, run.steps[-1].time) for run in cell.finished])
            for column in self.columns
            for cell in column
        ]
        study = self.study and self.study.model_dump()
        return key_of(_source(), self.kind, self.title, self.about, cells, self.labels, study)


def list_plots(results: StoredSweep) -> list[Plot]:
    plots: dict[str, Plot] = {}
    for plot in _plots(results):
        name, number = plot.name, 1
        while name in plots:  # labels that differ only in signs or letter case
            name = f"{plot.name}-{(number := number + 1)}"
        plots[name] = replace(plot, name=name)
    return sorted(plots.values(), key=lambda plot: list(KINDS).index(plot.kind))


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:40]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def apart_from(point: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key != name}


def _plots(results: StoredSweep) -> Iterator[Plot]:
    def name(kind: str, column: Column, *more: str) -> str:
        words = [*more, *[column.backbone] * (len(results.backbones) > 1), column.dataset]
        return "plots/" + "-".join([kind, *filter(None, map(slug, words)), str(column.tasks)])

    columns = {
        column: finished for column, cells in results.columns.items() if (finished := [c for c in cells if c.finished])
    }
    if columns:
        yield Plot("curves", "curves", "", list(columns.values()), results.labels)
    for column, cells in columns.items():
        title = f"{cells[0].heading}: {', '.join(filter(None, [column.backbone, kind_of(cells[0])]))}"
        for kind, shown in _cells_by_kind(cells, alone=len(columns) == 1).items():
            yield Plot(kind, name(kind, column), title, [shown], results.labels)
        for setting in distinct(setting for cell in cells for setting in cell.row.grid):
            if len({value for cell in cells if is_number(value := cell.row.grid.get(setting))}) > 1:
                on_grid = [cell for cell in cells if is_number(cell.row.grid.get(setting)) or not cell.row.grid]
                yield Plot(
                    "grid",
                    name("grid", column, setting),
                    f"{setting} on {title}",
                    [on_grid],
                    results.labels,
                    about=setting,
                )
        for metric in results.options.plots:
            if measuring := [cell for cell in cells if any(metric in step.metrics for step in cell.finished[0].steps)]:
                path = name("metric", column, metric)
                yield Plot("metric", path, f"{metric} on {title}", [measuring], results.labels, about=metric)
    yield from _dataset_plots(results, list(columns.values()))
    for study in results.record.studies:
        if any(trial.value is not None for trial in study.trials):
            title = f"{study.label} on {results.heading(study)}: {study.backbone}"
            yield Plot("search", name("search", Column.of(study), study.label), title, study=study)


def _cells_by_kind(cells: list[Cell], alone: bool) -> dict[str, list[Cell]]:
    """The cells that have something to show, for each kind of plot that a column gets once."""

    def shows(kind: str, cell: Cell) -> bool:
        steps = cell.finished[0].steps
        wanted = {
            "curves": not alone,
            "matrix": len(steps) > 1 and any(value is not None for value in steps[-1].details["task_accuracy"]),
            "confusion": len(steps) > 1,
            "classes": cell.finished[0].description is not None,
            "losses": any(step.losses for step in steps),
            "cost": len(cells) > 1,
            "latency": bool(measures.LATENCY.by_seed(cell)),
        }
        return wanted.get(kind, True) and (kind not in DETAILS or any(DETAILS[kind] in step.details for step in steps))

    kinds = [kind for kind in KINDS if kind not in ("grid", "dataset", "metric", "search")]
    return {kind: shown for kind in kinds if (shown := [cell for cell in cells if shows(kind, cell)])}


def _dataset_plots(results: StoredSweep, columns: list[list[Cell]]) -> Iterator[Plot]:
    """A plot for each listed key of a `datasets` entry, and each combination of the entry's other listed keys."""

    def family(pair: tuple[str, list[Cell]]) -> tuple[str, ...]:
        key, (cell, *_) = pair
        others = json.dumps(apart_from(cell.row.dataset_grid, key))
        return key, str(cell.row.dataset_entry), cell.row.backbone, cell.row.scenario, cell.row.scored_on, others

    pairs = [(key, cells) for cells in columns for key in cells[0].row.dataset_grid]
    for (key, entry, backbone, *_, others), members in grouped(pairs, family).items():
        if len(members) > 1:
            fixed = describe_values(json.loads(others))
            words = [key, *[backbone] * (len(results.backbones) > 1), entry, fixed]
            path = "plots/" + "-".join(["dataset", *filter(None, map(slug, words))])
            title = f"{key} on {entry}{f' ({fixed})' if fixed else ''}: {backbone}"
            yield Plot("dataset", path, title, [cells for _, cells in members], results.labels, about=key)


@cache
def _source() -> list[str]:
    files = sorted(file for file in Path(__file__).parents[1].rglob("*") if file.suffix in (".py", ".csv"))
    return [digest(file.read_bytes()) for file in files]
