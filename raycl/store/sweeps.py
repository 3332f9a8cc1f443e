"""`sweep.json`: which stored runs make up a sweep. Reports and MLflow are built from it alone."""

from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel

from raycl.errors import InputError
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.output import Output

FILE = "sweep.json"

TrialState = Literal["RUNNING", "COMPLETE", "PRUNED", "FAIL"]
SweepState = Literal["running", "stopped", "failed", "finished"]
ScoredOn = Literal["validation", "test"]
Objective = Literal["last", "avg", "harmonic"]


class TrialRecord(BaseModel):
    number: int
    params: dict[str, Any]
    run: str | None
    """The key of the trial's run, or None if the method refused this combination of values."""
    state: TrialState = "RUNNING"
    value: float | None = None
    error: str | None = None


class StudyRecord(BaseModel):
    key: str
    label: str
    backbone: str
    dataset: str
    tasks: int
    objective: Objective
    space: dict[str, dict[str, Any]]
    budget: int
    trials: list[TrialRecord]
    winner: int | None
    """The best trial's number, once the search has ended."""
    first_tasks: int | None = None
    """The number of tasks that its trials saw, if they did not see all."""


class RunRecord(BaseModel):
    seed: int
    key: str | None
    """The run's key, or None until the row's search has a winner."""
    fingerprint: str
    error: str | None = None


class RowRecord(BaseModel):
    """One cell of the comparison table: runs that differ only in their seed."""

    label: str
    method: str
    backbone: str
    dataset: str
    tasks: int
    benchmark: str
    """The dataset's name, where `dataset` is its label."""
    classes: int
    whole: bool
    """False for a part of the dataset, a larger first task, or precomputed features."""
    metric: str
    protocol: str
    protocol_note: str | None
    """Why a prediction depends on its batch-mates, under `protocol: published`."""
    exemplars: bool
    study: str | None
    """The key of the search that chose this row's settings."""
    runs: list[RunRecord]
    joint: bool = False
    """Whether the method learns from all data seen so far, which makes it a bound and no competitor."""
    scored_on: ScoredOn = "test"
    scenario: str = "class"
    few_shot: bool = False
    """Class-incremental, with a few images a class after the base task."""
    online: bool = False
    """Whether the images pass once, with tests along the way."""
    split: str | None = None
    """How papers name the division into tasks, such as "B10 Inc5". By default, their number."""
    entry: str | None = None
    """The label that the rows of one grid share."""
    grid: dict[str, Any] = {}
    """This row's value of each setting that its grid varies."""
    dataset_entry: str | None = None
    """The label that the columns of one `datasets` entry share."""
    dataset_grid: dict[str, Any] = {}
    """This column's value of each key that its entry lists."""
    task_names: list[str] = []
    """The tasks' names, where each task is a dataset or a domain."""
    limits: dict[str, int] = {}
    """The keys that cut the dataset down: `classes`, `train_per_class` and `test_per_class`."""
    lists: str | None = None
    """The dataset's `lists` key."""
    data_note: str | None = None
    """How else the data is known to differ from the benchmark's."""
    params: dict[str, Any] = {}
    """The settings that the sweep file gives this row, those of its grid included."""
    omitted: dict[str, Any] = {}
    """The settings that a run's specification leaves out at their defaults, with those defaults."""
    plugin: bool = False
    """Whether the method comes from a user's file."""
    own_orders: bool | None = None
    """Whether each seed draws a class order of its own. None in sweeps that did not record it."""
    has_published_protocol: bool = False
    """Whether the method's own code batches the test set in a way that changes its predictions."""
    cautions: list[str] = []
    """Planning's warnings about this cell."""
    conditions: str | None = None
    """A hash of all that decides this cell's runs, other than their seeds and their method's settings and code."""
    references: dict[str, list[str]] | None = None
    """The BibTeX entries of its method and its benchmarks, by their names. None in sweeps that did not record them."""


class SweepRecord(Document):
    name: str
    state: SweepState
    code: str
    started: float
    updated: float
    tracking: str | None
    """The sweep file's MLflow address, without credentials."""
    settings: dict[str, Any]
    """The sweep file after overrides, without credentials."""
    rows: list[RowRecord]
    studies: list[StudyRecord]
    given: dict[str, Any] | None = None
    """The part of `settings` that the user wrote. None in sweeps that did not record it."""

    @property
    def run_keys(self) -> list[str]:
        """The keys of the sweep's final runs and trials, each once."""
        keys = [run.key for row in self.rows for run in row.runs]
        keys += [trial.run for study in self.studies for trial in study.trials]
        return list(dict.fromkeys(filter(None, keys)))


def save_sweep(output: Output, record: SweepRecord) -> None:
    record.save(output.sweep(record.name), FILE)


def load_sweep(folder: Folder) -> SweepRecord:
    if record := SweepRecord.load(folder, FILE):
        return record
    inside = [str(folder / name) for name in sweep_names(Output(folder))]
    remedy = f"Did you mean {' or '.join(inside[:5])}?" if inside else "Give <output>/<name> of a sweep."
    raise InputError(f"{folder} is not a sweep's folder: it has no {FILE}. {remedy}")


def output_of(folder: Folder) -> Output:
    """The output of a sweep's folder: the nearest folder at or above it that has a store. A pack is its own."""
    above = folder
    with suppress(PermissionError):
        while not (found := "store" in above.folders()) and not above.is_top:
            above = above.parent
        if found:
            return Output(above)
    return Output(folder.parent)


def sweep_names(output: Output) -> list[str]:
    return [name for name in output.root.folders() if FILE in output.sweep(name).files()]
