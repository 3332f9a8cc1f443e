"""Where each cell comes from: its search, and its data, weights, prompts and code."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from raycl.report.grid import label_entry, mark_notes
from raycl.report.stored import Cell, Column, distinct
from raycl.report.table import ABSENT, Entry, Heading, Table, points


def search_table(cells: Sequence[Cell]) -> Table | None:
    if not any(cell.study for cell in cells):
        return None
    header = [
        *(Heading(name, words=True) for name in ("Method", "Dataset")),
        *(Heading(name, "Trials") for name in ("Budget", "Complete", "Stopped", "Failed")),
        *(Heading(name, "Validation") for name in ("First", "Best")),
        *(Heading(name, words=True) for name in ("Searched on", "Space", "Winner")),
    ]
    rows = [[label_entry(cell), Entry(cell.column.title), *_search(cell)] for cell in cells]
    note = "Searches see validation data only. The first trial has the defaults. A budget of 0 means no search."
    return _by_cell("Search budget", cells, header, rows, note)


def fingerprint_table(cells: Sequence[Cell]) -> Table:
    names = ("Method", "Dataset", "Seeds", "Data", "Split", "Weights", "Prompts", "Precision", "Protocol", "Code")
    rows = [
        [
            label_entry(cell),
            Entry(cell.column.title),
            _listed(run.record.seed for run in cell.finished),
            _listed(run.fingerprint for run in cell.row.runs),
            *(_listed(key[:8] for key in cell.by_seed(name).values()) for name in ("stream", "backbone", "prompts")),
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
    return Table(title, cells[0].row.backbone, header, rows, [note, *mark_notes(cells)], [[cell] for cell in cells])


def describe_values(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={short(value)}" for name, value in params.items())


def short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _search(cell: Cell) -> list[Entry]:
    if (study := cell.study) is None:
        return [Entry("0", {"": 0}), *[ABSENT] * 8]
    states = Counter(trial.state for trial in study.trials)
    best = None if study.winner is None else study.trials[study.winner]
    counts = [study.budget, states["COMPLETE"], states["PRUNED"], states["FAIL"]]
    values = [study.trials[0].value if study.trials else None, best.value if best else None]
    return [
        *(Entry(str(count), {"": count}) for count in counts),
        *(ABSENT if value is None else Entry(points(value), {"": value}) for value in values),
        Entry(f"{Column.of(study).title}, for {study.objective.title()}"),
        Entry("; ".join(f"{name} {_range(allowed)}" for name, allowed in study.space.items())),
        Entry(describe_values(best.params)) if best else ABSENT,
    ]


def _range(allowed: Mapping[str, Any]) -> str:
    if "choices" in allowed:
        return f"in {', '.join(map(short, allowed['choices']))}"
    return f"from {short(allowed['low'])} to {short(allowed['high'])}" + (" (log)" if allowed["log"] else "")


def _listed(values: Iterable[object]) -> Entry:
    return Entry(text) if (text := ", ".join(map(str, distinct(values)))) else ABSENT
