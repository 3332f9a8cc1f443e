"""Several sweeps as one comparison. What differs keeps a row, column or table of its own, named after its sweep."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from raycl.errors import InputError, suggest
from raycl.report.results.stored import Cell, StoredRun, StoredSweep, distinct
from raycl.store.sweeps import RowRecord, StudyRecord

VARY_WITH_SEED = ("seed", "stage", "stream", "prompts", "probes", "transfer", "predictions")
"""Entries of a run's specification that runs of one row need not share. The last three change no accuracy."""
ENTRIES = {"label": "entry", "dataset": "dataset_entry"}
"""The field that joins rows, or columns, into one line of a plot. It is renamed with them."""


def merge(sweeps: Sequence[StoredSweep]) -> StoredSweep:
    merged, *others = sweeps
    for sweep in others:
        for field, same in (("backbone", _same_weights), ("dataset", _same_data), ("label", _same_method)):
            sweep = _set_apart(sweep, merged.cells, field, same)
        cells = {(cell.row.label, cell.column): cell for cell in merged.cells}
        for cell in sweep.cells:
            place = (cell.row.label, cell.column)
            cells[place] = _pooled(cells[place], cell) if place in cells else cell
        # A study that was extended has the same key, and more trials.
        everything = sorted([*merged.record.studies, *sweep.record.studies], key=lambda study: len(study.trials))
        studies = {(study.label, study.backbone, study.dataset, study.key): study for study in everything}
        states = (merged.record.state, sweep.record.state)
        state = next(state for state in ("running", "failed", "stopped", "finished") if state in states)
        plots = distinct([*merged.options.plots, *sweep.options.plots])
        settings = merged.record.settings | {"report": {"plots": plots}}
        name = f"{merged.record.name}+{sweep.record.name}"
        record = merged.record.model_copy(update={"name": name, "state": state, "settings": settings})
        merged = StoredSweep.of(record, list(cells.values()), list(studies.values()))
    return merged


def find_label(results: StoredSweep, name: str, key: str) -> str:
    """The row that `name` means: by its label, in any letter case, or by its method."""
    by_method = distinct(cell.row.label for cell in results.cells if cell.row.method == name.casefold())
    by_label = [label for label in results.labels if label.casefold() == name.casefold()]
    found = [name] if name in results.labels else by_label or by_method
    if len(found) > 1:
        raise InputError(f"{name} could mean {' or '.join(found)}. Give the row's label.", key)
    if not found:
        raise InputError(f"no row is called {name}. {suggest(name, results.labels)}", key)
    return found[0]


def keep_rows(results: StoredSweep, labels: Sequence[str]) -> StoredSweep:
    cells = [cell for label in distinct(labels) for cell in results.cells if cell.row.label == label]
    return StoredSweep.of(results.record, cells, [study for study in results.record.studies if study.label in labels])


def relabel(results: StoredSweep, labels: Mapping[str, str]) -> StoredSweep:
    """The results with some rows renamed. `labels` maps old labels to new ones."""
    if len({labels.get(label, label) for label in results.labels}) < len(results.labels):
        raise InputError("two rows would have the same label. Give each its own.", "--label")

    def renamed(record: Any) -> Any:
        return record and record.model_copy(update={"label": labels.get(record.label, record.label)})

    cells = [replace(cell, row=renamed(cell.row), study=renamed(cell.study)) for cell in results.cells]
    return StoredSweep.of(results.record, cells, [renamed(study) for study in results.record.studies])


def _set_apart(sweep: StoredSweep, known: list[Cell], field: str, same: Callable[[Cell, Cell], bool]) -> StoredSweep:
    """Rename each value of `field` that stands for something else in the `known` cells."""
    incoming: list[str] = distinct(getattr(cell.row, field) for cell in sweep.cells)
    taken: list[str] = distinct(getattr(cell.row, field) for cell in known)

    def fits(old: str, new: str) -> bool:
        ours = [cell for cell in sweep.cells if getattr(cell.row, field) == old]
        return all(same(theirs, cell) for theirs in known if getattr(theirs.row, field) == new for cell in ours)

    def rename(old: str) -> str:
        earlier = [old, *(name for name in taken if name.startswith(f"{old} [") and name not in incoming)]
        if field == "backbone":  # its label is its folder's name, which differs from machine to machine
            twins = [
                name for name in taken if name not in incoming and _weights(known, name) & _weights(sweep.cells, old)
            ]
            earlier = [old, *twins, *earlier] if old in taken else [*twins, *earlier]
        fresh = (f"{old} [{sweep.record.name}{f' {number}' if number > 1 else ''}]" for number in count(1))
        fitting = next((name for name in earlier if fits(old, name)), None)
        return fitting or next(name for name in fresh if name not in taken and name not in incoming)

    names: dict[str, str] = {}
    for old in incoming:
        names[old] = new if (new := rename(old)) not in names.values() else old

    def renamed(record: RowRecord | StudyRecord | None) -> Any:
        if record is None:
            return None
        update = {field: names.get(old := getattr(record, field), old)}
        if (entry := ENTRIES.get(field)) and (shared := getattr(record, entry, None)):
            update[entry] = shared + update[field].removeprefix(old)
        return record.model_copy(update=update)

    cells = [replace(cell, row=renamed(cell.row), study=renamed(cell.study)) for cell in sweep.cells]
    return StoredSweep.of(sweep.record, cells, [renamed(study) for study in sweep.record.studies])


def _weights(cells: Iterable[Cell], backbone: str) -> set[str]:
    """The identities that the cells' runs have under this backbone's label."""
    return {key for cell in cells if cell.row.backbone == backbone for key in cell.by_seed("backbone").values()}


def _same_weights(one: Cell, other: Cell) -> bool:
    return len({*one.by_seed("backbone").values(), *other.by_seed("backbone").values()}) <= 1


def _same_data(one: Cell, other: Cell) -> bool:
    fingerprints = [{run.seed: run.fingerprint for run in cell.row.runs} for cell in (one, other)]
    same_split = one.row.tasks != other.row.tasks or _agree(one.by_seed("stream"), other.by_seed("stream"))
    kinds = {(cell.row.metric, cell.scenario, cell.row.scored_on) for cell in (one, other)}
    return len(kinds) == 1 and _agree(*fingerprints) and same_split


def _same_method(one: Cell, other: Cell) -> bool:
    if (one.row.method, one.row.protocol) != (other.row.method, other.row.protocol):
        return False
    if one.column != other.column:
        return True  # settings may differ between datasets, as they do after a search
    if one.description is None or other.description is None:
        return not {run.key for run in one.row.runs if run.key}.isdisjoint(run.key for run in other.row.runs)
    specs = [
        {key: value for key, value in description.spec.items() if key not in VARY_WITH_SEED}
        for description in (one.description, other.description)
    ]
    return specs[0] == specs[1] and _agree(one.by_seed("prompts"), other.by_seed("prompts"))


def _agree(one: Mapping[int, str], other: Mapping[int, str]) -> bool:
    """Whether both have one value for all seeds, or both draw it from the seed and match on a seed they share."""
    if not one or not other or len({*one.values(), *other.values()}) == 1:
        return True
    shared = one.keys() & other.keys()
    drawn = all(len(set(values.values())) == len(values) for values in (one, other))
    return drawn and bool(shared) and all(one[seed] == other[seed] for seed in shared)


def _pooled(one: Cell, other: Cell) -> Cell:
    runs = _once_a_seed([*one.runs, *other.runs])
    searched = max(one, other, key=lambda cell: len(cell.study.trials) if cell.study else 0)
    row = searched.row.model_copy(update={"runs": [run.record for run in runs]})
    claims = tuple(distinct([*one.claims, *other.claims]))
    return replace(searched, row=row, runs=runs, running=one.running or other.running, claims=claims)


def _once_a_seed(runs: Iterable[StoredRun]) -> list[StoredRun]:
    furthest: dict[int, StoredRun] = {}
    for run in runs:
        furthest[run.record.seed] = max(
            furthest.get(run.record.seed, run), run, key=lambda candidate: len(candidate.steps)
        )
    return list(furthest.values())
