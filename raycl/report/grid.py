"""The papers' table: methods down, datasets and splits across, with marks on what is not fully comparable."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from raycl.errors import some
from raycl.report.measures import Measure
from raycl.report.stored import Cell, counted, distinct
from raycl.report.table import ABSENT, Entry, Heading, Table, points, three_digits

PUBLISHED, PARTIAL = "†", "‡"

Fact = Callable[[list[Cell]], Entry]
"""Something about a whole row."""


class Grid:
    """Of one backbone."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self._rows: dict[str, list[Cell]] = {}
        for cell in cells:
            self._rows.setdefault(cell.row.label, []).append(cell)
        self._header: list[Heading] = []
        self._columns: list[list[Entry]] = []
        self.add_fact("Method", lambda own: label_entry(own[0]), words=True)

    def add_fact(self, name: str, fact: Fact, words: bool = False) -> None:
        self._header.append(Heading(name, words=words))
        self._columns.append([fact(own) for own in self._rows.values()])

    def add_column(self, name: str, cells: Sequence[Cell], entries: Iterable[Entry]) -> None:
        """`cells` are those of one dataset and split."""
        by_label = dict(zip((cell.row.label for cell in cells), entries, strict=True))
        self._header.append(Heading(name, cells[0].column.title))
        self._columns.append([by_label.get(label, ABSENT) for label in self._rows])

    def add_measure(self, measure: Measure, cells: Sequence[Cell]) -> None:
        """A figure that no finished run has gets no column."""
        entries = [measure_entry(measure, cell) for cell in cells]
        if any(entry.numbers for entry in entries) or not any(cell.finished for cell in cells):
            self.add_column(measure.name, cells, _ranked(entries, measure.better))

    @property
    def by_column(self) -> list[list[Cell]]:
        columns = distinct(cell.column for cell in self.cells)
        return [[cell for cell in self.cells if cell.column == column] for column in columns]

    def table(self, title: str, notes: Iterable[str]) -> Table:
        rows = [list(row) for row in zip(*self._columns, strict=True)]
        notes = [*notes, *mark_notes(self.cells)]
        return Table(title, self.cells[0].row.backbone, self._header, rows, notes, list(self._rows.values()))


def label_entry(cell: Cell) -> Entry:
    return Entry(cell.row.label, mark=PUBLISHED if cell.row.protocol == "published" else "")


def measure_entry(measure: Measure, cell: Cell) -> Entry:
    if not cell.finished:
        return missing(cell)
    if not (values := list(measure.by_seed(cell).values())):
        return ABSENT
    mean, mark = statistics.fmean(values), PARTIAL if cell.partial else ""
    if measure.is_cost:
        return Entry(three_digits(mean), {"": mean}, mark)
    if len(values) == 1:
        return Entry(points(mean), {"": mean}, mark)
    deviation = statistics.stdev(values)
    return Entry(f"{points(mean)} ± {points(deviation)}", {"": mean, "std": deviation}, mark)


def missing(cell: Cell) -> Entry:
    """Why a cell has no finished run."""
    if cell.errors:
        return Entry("failed")
    if any(run.steps for run in cell.runs):
        return Entry("running" if cell.running else "unfinished")
    return Entry("not run")


def metric_names(cells: Sequence[Cell]) -> str:
    datasets: dict[str, list[str]] = {}
    for metric, dataset in distinct((cell.row.metric, cell.row.dataset) for cell in cells):
        datasets.setdefault(metric.replace("_", " "), []).append(dataset)
    if len(datasets) == 1:
        return next(iter(datasets))
    return " and ".join(f"{metric} ({', '.join(own)})" for metric, own in datasets.items())


def mark_notes(cells: Sequence[Cell]) -> list[str]:
    reasons = {cell.row.label: cell.row.protocol_note for cell in cells if cell.row.protocol == "published"}
    notes = [
        f"{PUBLISHED} {label} follows its published protocol{f': it {why}' if why else ''}."
        for label, why in reasons.items()
    ]
    if partial := [_seeds_of(cell) for cell in cells if cell.partial]:
        notes.append(f"{PARTIAL} Partial, and so not ranked: {some(partial, 6)}.")
    return notes


def _seeds_of(cell: Cell) -> str:
    failed = f", {len(cell.errors)} failed" if cell.errors else ""
    return f"{cell.title} ({len(cell.finished)} of {counted(len(cell.runs), 'seed')}{failed})"


def _ranked(entries: list[Entry], better: str | None) -> list[Entry]:
    """Means that print alike share a rank. A partial cell has none, as its missing seeds may be the bad ones."""
    shown = [round(entry.numbers[""], 2) if entry.numbers and not entry.mark else None for entry in entries]
    known = [mean for mean in shown if mean is not None]
    if better is None or len(known) < 2:
        return entries
    ranks = dict(zip(sorted(set(known), reverse=better == "higher"), (1, 2), strict=False))
    return [
        entry if mean is None else replace(entry, rank=ranks.get(mean))
        for entry, mean in zip(entries, shown, strict=True)
    ]
