"""What the store holds of a sweep, read once for all tables and plots."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from raycl.data.streams.scenario import Scenario, scenario_of
from raycl.errors import Damaged, InputError
from raycl.plan.reporting import ReportOptions
from raycl.report.tables.claims import Claim, claims_in_file
from raycl.store.folder import Folder
from raycl.store.output import Output
from raycl.store.runs import Description, RunFolder, Step
from raycl.store.sweeps import RowRecord, RunRecord, StudyRecord, SweepRecord, load_sweep, output_of

BUCKET_READERS = 16

T = TypeVar("T")
K = TypeVar("K")


class Column(NamedTuple):
    """A table's column. Figures are ranked and compared only within a column."""

    backbone: str
    dataset: str
    tasks: int

    @classmethod
    def of(cls, record: RowRecord | StudyRecord) -> "Column":
        return cls(record.backbone, record.dataset, record.tasks)

    @property
    def title(self) -> str:
        return f"{self.dataset}, {counted(self.tasks, 'task')}"


@dataclass(frozen=True, eq=False)
class StoredRun:
    record: RunRecord
    files: RunFolder | None
    description: Description | None
    steps: list[Step]
    damaged: bool = False
    """Whether a manifest or `run.json` that was stored is unreadable or gone."""

    @property
    def folder(self) -> str | None:
        return str(self.files.folder) if self.files else None

    @property
    def spec(self) -> dict[str, Any]:
        return self.description.spec if self.description else {}


@dataclass(frozen=True, eq=False)
class Cell:
    """One method in one column: runs that differ only in their seed."""

    row: RowRecord
    runs: list[StoredRun]
    study: StudyRecord | None
    running: bool
    search_seconds: float | None = None
    """Seconds of training and validation, summed over the study's stored trials."""
    claims: tuple[Claim, ...] = ()
    """What the sweep file quotes from papers for this cell, and for rows of its column that the sweep lacks."""

    @property
    def column(self) -> Column:
        return Column.of(self.row)

    @property
    def heading(self) -> str:
        """The column's name, as papers write it."""
        return f"{self.row.dataset}, {self.row.split}" if self.row.split else self.column.title

    @property
    def title(self) -> str:
        return f"{self.row.label} on {self.heading}"

    @property
    def scenario(self) -> Scenario:
        return scenario_of(self.row.scenario, self.row.few_shot)

    @cached_property
    def finished(self) -> list[StoredRun]:
        """The runs that learned every task. No other counts in a mean, because accuracy falls with each task."""
        return [run for run in self.runs if len(run.steps) == self.row.tasks]

    @property
    def partial(self) -> bool:
        return 0 < len(self.finished) < len(self.runs)

    @property
    def errors(self) -> list[str]:
        return [run.record.error for run in self.runs if run.record.error]

    @property
    def description(self) -> Description | None:
        return next((run.description for run in self.runs if run.description), None)

    @property
    def settings(self) -> dict[str, Any]:
        """All of the method's settings. Empty until a run has started."""
        if self.description is None:
            return {}
        stored = self.description.spec["settings"]
        return stored | {name: value for name, value in self.row.omitted.items() if name not in stored}

    def by_seed(self, key: str) -> dict[int, Any]:
        """One entry of each started run's specification."""
        return {run.record.seed: run.spec[key] for run in self.runs if run.spec}


@dataclass(frozen=True, eq=False)
class StoredSweep:
    record: SweepRecord
    cells: list[Cell]

    @classmethod
    def of(cls, record: SweepRecord, cells: list[Cell], studies: list[StudyRecord]) -> "StoredSweep":
        return cls(record.model_copy(update={"rows": [cell.row for cell in cells], "studies": studies}), cells)

    @cached_property
    def options(self) -> ReportOptions:
        return _options(self.record)

    @cached_property
    def labels(self) -> list[str]:
        return distinct(cell.row.label for cell in self.cells)

    @cached_property
    def backbones(self) -> dict[str, list[Cell]]:
        return grouped(self.cells, lambda cell: cell.row.backbone)

    @cached_property
    def comparable(self) -> list[list[Cell]]:
        """The cells that may share a table: those of one backbone and scenario, scored on one split."""
        return list(grouped(self.cells, lambda cell: (cell.row.backbone, cell.scenario, cell.row.scored_on)).values())

    @cached_property
    def columns(self) -> dict[Column, list[Cell]]:
        return grouped(self.cells, lambda cell: cell.column)

    def heading(self, study: StudyRecord) -> str:
        """The heading of the study's column."""
        cells = self.columns.get(Column.of(study))
        return cells[0].heading if cells else Column.of(study).title

    @property
    def failures(self) -> list[str]:
        trials = [
            f"{study.label} on {self.heading(study)}, trial {trial.number}: {trial.error}"
            for study in self.record.studies
            for trial in study.trials
            if trial.error
        ]
        runs = [(cell, run) for cell in self.cells for run in cell.row.runs if run.error]
        return trials + [f"{cell.title}, seed {run.seed}: {run.error}" for cell, run in runs]

    @property
    def damage(self) -> list[str]:
        return [
            f"{cell.title}, seed {run.record.seed}: files in {run.folder} are damaged or missing. "
            "Submit the sweep again to repair them."
            for cell in self.cells
            for run in cell.runs
            if run.damaged
        ]


def open_sweep(address: str | Folder) -> StoredSweep:
    """Read a sweep's folder, `<output>/<name>`, or one that `raycl pack` wrote."""
    folder = address if isinstance(address, Folder) else sweep_folder(address)
    record = load_sweep(folder).model_copy(update={"name": folder.name})
    root = output_of(folder).root
    results = load_results(Output(root), record)
    had_runs = record.state == "finished" or ("results.csv" in folder.files() and "store" not in root.folders())
    keys = [run.key for row in record.rows for run in row.runs if run.key]
    if had_runs and keys and not any(Output(root).run(key).folder.files() for key in keys):
        raise InputError(f"The runs of {folder} are not in {root / 'store'}. Copy the whole output, with its store.")
    return results


def sweep_folder(address: str) -> Folder:
    """Follow a link to a sweep's folder, as the store lies beside the folder itself."""
    folder = Folder.at(address)
    return Folder.at(folder.path.resolve()) if folder.path and "store" not in folder.parent.folders() else folder


def load_results(output: Output, record: SweepRecord) -> StoredSweep:
    def load(run: RunRecord, tasks: int) -> StoredRun:
        if run.key is None:
            return StoredRun(run, None, None, [])
        folder, description = output.run(run.key), None
        # Manifests are listed before they are read, so that a step stored meanwhile does not look like damage.
        listed, steps = folder.manifests(), folder.steps()
        with suppress(Damaged):
            description = folder.description()
        expected = tasks if record.state == "finished" and not run.error else max(listed, default=0)
        damaged = len(steps) < expected or (bool(listed) and description is None)
        return StoredRun(run, folder, description, steps, damaged)

    def seconds(study: StudyRecord) -> float | None:
        keys = {trial.run for trial in study.trials if trial.run}
        steps = [step for trial_steps in pool.map(lambda key: output.run(key).steps(), keys) for step in trial_steps]
        times = [step.metrics.get(name, 0) for step in steps for name in ("train_seconds", "test_seconds")]
        return sum(times) if times else None

    def cell(row: RowRecord, runs: Iterable[StoredRun]) -> Cell:
        same = [study for study in record.studies if study.key == row.study]
        study = min(same, key=lambda study: study.label != row.label, default=None)
        claims = tuple(claims_in_file(published, row, labels))
        return Cell(row, list(runs), study, record.state == "running", searches.get(row.study), claims)

    published, labels = _options(record).published, {row.label for row in record.rows}
    with ThreadPoolExecutor(1 if output.root.path else BUCKET_READERS) as pool:
        loading = [(row, pool.map(load, row.runs, [row.tasks] * len(row.runs))) for row in record.rows]
        searches: dict[str | None, float | None] = {study.key: seconds(study) for study in record.studies}
        cells = [cell(row, runs) for row, runs in loading]
    if record.state == "finished" and any(len(cell.finished) < len(cell.runs) for cell in cells):
        return StoredSweep(record.model_copy(update={"state": "stopped"}), cells)  # steps were lost after it finished
    return StoredSweep(record, cells)


def _options(record: SweepRecord) -> ReportOptions:
    return ReportOptions.parse(record.settings.get("report", {}))


def grouped(values: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Groups, and their members, in order of appearance."""
    groups: dict[K, list[T]] = {}
    for value in values:
        groups.setdefault(key(value), []).append(value)
    return groups


def distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
