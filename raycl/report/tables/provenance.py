"""Where each cell comes from: its search, its settings, and its data, weights, prompts and code."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from raycl.report.results.stored import Cell, Column, distinct, grouped
from raycl.report.tables.grid import label_entry, table_of
from raycl.report.tables.table import ABSENT, Entry, Heading, Table, points, three_digits
from raycl.store.sweeps import StudyRecord


def search_table(cells: Sequence[Cell]) -> Table | None:
    if not any(cell.study for cell in cells):
        return None
    header = [
        Heading("Method", words=True),
        Heading("Winner", words=True, prose=True),
        *(Heading(name, "Validation") for name in ("Best", "First")),
        *(Heading(name, "Trials") for name in ("Budget", "Complete", "Stopped", "Failed", "Time (s)")),
        *(Heading(name, words=True) for name in ("Dataset", "Searched on")),
        Heading("Space", words=True, prose=True),
    ]
    note = (
        "Searches see validation data only. The first trial has the defaults. A budget of 0 means no search. Time is "
        "the sum of the trials' training and validation, in which each counts a shared first stage."
    )
    return _by_cell("Search budget", cells, header, [[label_entry(cell), *_search(cell)] for cell in cells], note)


def with_search_note(table: Table, cells: Sequence[Cell]) -> Table:
    """The table, with a note that says what the searches saw, for those of `cells` that are in its columns."""
    columns = {cell.column for row in table.cells for cell in row}
    searched = [cell for cell in cells if cell.study and cell.column in columns]
    notes, groups = [], grouped(searched, _data_seen)
    for seen, alike in groups.items():
        which = f" for {_places(alike, searched)}" if len(groups) > 1 else ""
        notes.append(f"Searches{which} saw validation images of {seen}.")
    return replace(table, notes=[*table.notes, *notes])


def _places(cells: Sequence[Cell], searched: Sequence[Cell]) -> str:
    """The cells by name. A column's heading stands for all of its `searched` cells."""
    mixed = {cell.column for cell in searched if cell not in cells}
    return "; ".join(distinct(cell.title if cell.column in mixed else cell.heading for cell in cells))


def _data_seen(cell: Cell) -> str:
    study = cell.study
    assert study
    own_column = Column.of(study) == cell.column
    return _tasks_seen(study) if own_column else f"{_tasks_seen(study)} of {study.dataset} ({study.tasks} tasks)"


def _tasks_seen(study: StudyRecord) -> str:
    if study.first_tasks is None:
        return "all tasks"
    return "the first task" if study.first_tasks == 1 else f"the first {study.first_tasks} tasks"


def settings_table(cells: Sequence[Cell]) -> Table | None:
    """Every row's settings, for an appendix. Datasets on which a row has the same settings share a line."""
    alike = grouped([cell for cell in cells if cell.settings], lambda cell: (cell.row.label, json.dumps(cell.settings)))
    if not (behind := list(alike.values())):
        return None
    header = [
        Heading("Method", words=True),
        Heading("Settings", words=True, prose=True),
        Heading("Dataset", words=True),
    ]
    columns = len(distinct(cell.column for cell in cells))
    rows = [
        [
            label_entry(row_cells[0]),
            Entry(", ".join(f"{name}={_written(value)}" for name, value in row_cells[0].settings.items())),
            Entry("all" if len(row_cells) == columns > 1 else "; ".join(cell.heading for cell in row_cells)),
        ]
        for row_cells in behind
    ]
    note = "The settings of the final runs: defaults, the sweep file's values, and each search's winner."
    return table_of("Settings", header, rows, [note], behind)


def fingerprint_table(cells: Sequence[Cell]) -> Table:
    names = ("Method", "Dataset", "Seeds", "Data", "Split", "Weights", "Prompts", "Precision", "Protocol", "Code")
    rows = [
        [
            label_entry(cell),
            Entry(cell.heading),
            _listed(run.record.seed for run in cell.finished),
            _listed(run.fingerprint for run in cell.row.runs),
            *(_hashes(cell.by_seed(name).values()) for name in ("stream", "backbone", "prompts")),
            _listed(cell.by_seed("precision").values()),
            Entry(cell.row.protocol),
            _listed(step.machine["code"] for run in cell.finished for step in run.steps),
        ]
        for cell in cells
    ]
    note = (
        "Equal hashes mean equal inputs. Data covers each class's training and test examples, and Split also their "
        "names, order and tasks. Seeds are those that finished."
    )
    header = [Heading(name, words=True) for name in names]
    return _by_cell("Fingerprints", cells, header, rows, note)


def _by_cell(title: str, cells: Sequence[Cell], header: list[Heading], rows: list[list[Entry]], note: str) -> Table:
    return table_of(title, header, rows, [note], [[cell] for cell in cells])


def describe_values(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={short(value)}" for name, value in params.items())


def short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _search(cell: Cell) -> list[Entry]:
    if (study := cell.study) is None:
        return [*[ABSENT] * 3, Entry("0", {"": 0}), *[ABSENT] * 4, Entry(cell.heading), ABSENT, ABSENT]
    states = Counter(trial.state for trial in study.trials)
    best = None if study.winner is None else study.trials[study.winner]
    counts = [study.budget, states["COMPLETE"], states["PRUNED"], states["FAIL"]]
    values = [best.value if best else None, study.trials[0].value if study.trials else None]
    seconds, searched = cell.search_seconds, Column.of(study)
    seen = f" ({_tasks_seen(study)})" if study.first_tasks else ""
    owner = "" if study.label == cell.row.label else f"The search of {study.label}: "
    return [
        Entry(owner + describe_values(best.params)) if best else ABSENT,
        *(ABSENT if value is None else Entry(points(value), {"": value}) for value in values),
        *(Entry(str(count), {"": count}) for count in counts),
        ABSENT if seconds is None else Entry(three_digits(seconds), {"": seconds}),
        Entry(cell.heading),
        Entry(f"{cell.heading if searched == cell.column else searched.title}{seen}, for {study.objective.title()}"),
        Entry("; ".join(f"{name} {_range(allowed)}" for name, allowed in study.space.items())),
    ]


def _range(allowed: Mapping[str, Any]) -> str:
    if "choices" in allowed:
        return f"in {', '.join(map(short, allowed['choices']))}"
    return f"from {short(allowed['low'])} to {short(allowed['high'])}" + (" (log)" if allowed["log"] else "")


def _written(value: Any) -> str:
    """A value as a sweep file would give it, unrounded, so that it can be copied into one."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _hashes(keys: Iterable[str | None]) -> Entry:
    return _listed(key[:8] for key in keys if key)


def _listed(values: Iterable[object]) -> Entry:
    return Entry(text) if (text := ", ".join(map(str, distinct(values)))) else ABSENT
