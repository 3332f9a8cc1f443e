"""A sweep's stored results as data frames, which its CSV files hold."""

import json
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from raycl.report.results.measures import (
    AUC,
    TRANSFER,
    accuracy_matrix,
    anytime_tests,
    avg_of,
    last_of,
    scores_whole_matrix,
)
from raycl.report.results.stored import Cell, StoredRun, StoredSweep, distinct
from raycl.store.runs import Step

CELL = ["label", "backbone", "dataset", "tasks"]
"""The columns that name a table's cell. Runs are averaged only within one cell."""
RESULTS = [
    *("label", "method", "dataset", "tasks", "seed", "step"),
    *("accuracy", "mean_class_recall", "task_mean_accuracy", "ece"),
    *("backbone", "protocol", "fingerprint", "train_seconds", "run_folder"),
]
TRIALS = ["label", "dataset", "tasks", "number", "state", "value", "backbone", "winner", "error"]
STEP = ["label", "dataset", "tasks", "seed", "step"]
"""The first columns of the files that go into a step's details."""


def steps_frame(results: StoredSweep) -> pd.DataFrame:
    """A row for each final run and stored task step."""
    rows = [
        {
            **place,
            **cell.row.model_dump(include={"method", "protocol"}),
            **step.metrics,
            "fingerprint": run.record.fingerprint,
            "run_folder": run.folder,
        }
        for cell, run, step, place in each_step(results)
    ]
    frame = with_columns(pd.DataFrame(rows), RESULTS)
    return _described(frame, results, [cell for cell, *_ in each_step(results)])


def summary_frame(results: StoredSweep) -> pd.DataFrame:
    """Last and Avg over the seeds that ran to their end, with the sample standard deviation."""
    rows = []
    for cell in results.cells:
        row = cell.row
        rows.append(
            {
                **row.model_dump(include=set(CELL)),
                "metric": row.metric,
                "protocol": row.protocol,
                "seeds": len(cell.finished),
                **_spread("last", last_of(row).by_seed(cell)),
                **_spread("avg", avg_of(row).by_seed(cell)),
                "method": row.method,
                "seeds_planned": len(row.runs),
                "trials": len(cell.study.trials) if cell.study else 0,
                "error": next(iter(cell.errors), "damaged" if any(run.damaged for run in cell.runs) else None),
                "joint": row.joint,
                **(_spread("transfer", TRANSFER.by_seed(cell)) if scores_whole_matrix(row) else {}),
                **(_spread("auc", AUC.by_seed(cell)) if row.online else {}),
            }
        )
    return _described(pd.DataFrame(rows), results, results.cells)


def trials_frame(results: StoredSweep) -> pd.DataFrame:
    rows = [
        {
            **trial.params,
            **study.model_dump(include=set(CELL)),
            **trial.model_dump(include={"number", "state", "value", "error"}),
            "winner": trial.number == study.winner,
        }
        for study in results.record.studies
        for trial in study.trials
    ]
    # The frame holds objects, or else pandas would turn a column of whole numbers with gaps into floats.
    return with_columns(pd.DataFrame(rows, dtype=object), TRIALS).astype({"value": float})


def matrix_frame(results: StoredSweep) -> pd.DataFrame:
    """A row for each final run, step and scored task."""
    rows = [
        {**place, "task": task, "accuracy": accuracy, "task_name": dict(enumerate(cell.row.task_names, 1)).get(task)}
        for cell, _, step, place in each_step(results)
        for task, accuracy in enumerate(accuracy_matrix([step], cell.row)[0], 1)
        if accuracy is not None
    ]
    return with_columns(pd.DataFrame(rows), [*STEP, "task", "accuracy", "task_name", "backbone"])


def losses_frame(results: StoredSweep) -> pd.DataFrame:
    """A row for each final run, step, epoch and term."""
    rows = [
        {**place, "epoch": epoch, "name": name, "value": value}
        for _, _, step, place in each_step(results)
        for epoch, name, value in step.losses
    ]
    return with_columns(pd.DataFrame(rows), [*STEP, "epoch", "name", "value", "backbone"])


def anytime_frame(results: StoredSweep) -> pd.DataFrame:
    """A row for each periodic test of a final run on an online stream."""
    rows = [
        {**place, "examples": examples, "accuracy": accuracy}
        for _, _, step, place in each_step(results)
        for examples, accuracy in anytime_tests([step])
    ]
    return with_columns(pd.DataFrame(rows), [*STEP[:-1], "examples", "accuracy", "step", "backbone"])


def each_step(results: StoredSweep) -> Iterator[tuple[Cell, StoredRun, Step, dict[str, Any]]]:
    """Each stored step of a final run, with the columns that say which it is."""
    for cell in results.cells:
        columns = cell.row.model_dump(include=set(CELL))
        for run in cell.runs:
            for step in run.steps:
                yield cell, run, step, {**columns, "seed": run.record.seed, "step": step.step}


def _spread(name: str, by_seed: dict[int, float]) -> dict[str, float]:
    values, undefined = list(by_seed.values()), float("nan")
    return {
        f"{name}_mean": statistics.fmean(values) if values else undefined,
        f"{name}_std": statistics.stdev(values) if len(values) > 1 else undefined,
    }


def _described(frame: pd.DataFrame, results: StoredSweep, cells: list[Cell]) -> pd.DataFrame:
    """Add the scenario, and each setting and dataset key that the sweep varies. `cells` has one for each row."""
    columns: dict[str, list[Any]] = {
        "scenario": [cell.row.scenario for cell in cells],
        "scored_on": [cell.row.scored_on for cell in cells],
    }
    for name in distinct(name for cell in results.cells for name in cell.row.grid):
        columns[f"params.{name}"] = [cell.row.grid.get(name, cell.settings.get(name)) for cell in cells]
    for name in distinct(name for cell in results.cells for name in cell.row.dataset_grid if name != "tasks"):
        columns[f"dataset.{name}"] = [cell.row.dataset_grid.get(name) for cell in cells]
    return frame.assign(**{name: _series(values) for name, values in columns.items()})


def _series(values: list[Any]) -> pd.Series:
    """Lists and mappings become JSON. Whole numbers stay whole where other rows have none."""
    flat = [json.dumps(value) if isinstance(value, list | dict) else value for value in values]
    return pd.Series(flat, dtype=object if None in flat or not flat else None)


def with_columns(frame: pd.DataFrame, first: list[str]) -> pd.DataFrame:
    return frame.reindex(columns=[*first, *(column for column in frame.columns if column not in first)])


FRAMES: dict[str, Callable[[StoredSweep], pd.DataFrame]] = {
    "results": steps_frame,
    "summary": summary_frame,
    "trials": trials_frame,
    "matrix": matrix_frame,
    "losses": losses_frame,
}
"""The data frames that every report has, by the name of their file."""
