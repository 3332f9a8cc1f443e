"""The papers' table: methods down, datasets and splits across, with marks on what is not fully comparable."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from raycl.errors import some
from raycl.report.results.measures import Measure
from raycl.report.results.stored import Cell, counted, distinct, grouped
from raycl.report.tables.table import ABSENT, Entry, Heading, Table, points, three_digits

PUBLISHED, PARTIAL, JOINT = "†", "‡", "§"
QUOTED = "(published)"
"""Follows the label of a row that holds a paper's figures."""

Fact = Callable[[list[Cell]], Entry]
"""Makes an entry about a whole row, such as its number of seeds, from the row's cells."""


class Grid:
    """Builds a table, column by column, from cells that are comparable."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self._rows = grouped(cells, lambda cell: cell.row.label)
        self._header: list[Heading] = []
        self._columns: list[list[Entry]] = []
        self.add_fact("Method", lambda row_cells: label_entry(row_cells[0]), words=True)

    def add_fact(self, name: str, fact: Fact, words: bool = False) -> None:
        self._header.append(Heading(name, words=words))
        self._columns.append([fact(row_cells) for row_cells in self._rows.values()])

    def add_column(self, name: str, cells: Sequence[Cell], entries: Iterable[Entry], group: str = "") -> None:
        """`cells` are those of one dataset and split, which heads the column unless `group` does."""
        by_label = dict(zip((cell.row.label for cell in cells), entries, strict=True))
        self._header.append(Heading(name, group or cells[0].heading))
        self._columns.append([by_label.get(label, ABSENT) for label in self._rows])

    def add_measure(self, measure: Measure, cells: Sequence[Cell]) -> None:
        """A figure that no finished run has gets no column."""
        entries = ranked_entries(measure, cells)
        if any(entry.numbers for entry in entries) or not any(cell.finished for cell in cells):
            self.add_column(measure.name, cells, entries)

    @property
    def by_column(self) -> list[list[Cell]]:
        return by_column(self.cells)

    def table(self, title: str, notes: Iterable[str]) -> Table:
        rows = [list(row) for row in zip(*self._columns, strict=True)]
        return table_of(title, self._header, rows, notes, list(self._rows.values()))


def by_column(cells: Sequence[Cell]) -> list[list[Cell]]:
    return list(grouped(cells, lambda cell: cell.column).values())


def table_of(
    title: str,
    header: list[Heading],
    rows: list[list[Entry]],
    notes: Iterable[str],
    behind: list[list[Cell]],
    like: Cell | None = None,
) -> Table:
    """`behind` has each row's cells, and none for a row that only quotes a paper. The notes explain their marks.

    The table takes its backbone and scenario from `like`, or else from the first cell.
    """
    cells = distinct(cell for row_cells in behind for cell in row_cells)
    like = like or cells[0]
    return Table(title, like.row.backbone, header, rows, [*notes, *mark_notes(cells)], behind, kind_of(like))


def kind_of(cell: Cell) -> str:
    """The scenario and the scored split, for a subtitle. Empty for class-incremental runs on the test set."""
    split = "on validation data" if cell.row.scored_on == "validation" else ""
    return ", ".join(filter(None, [cell.scenario.known_as, split]))


def label_entry(cell: Cell) -> Entry:
    return Entry(cell.row.label, mark=PUBLISHED * (cell.row.protocol == "published") + JOINT * cell.row.joint)


def measure_entry(measure: Measure, cell: Cell) -> Entry:
    if not cell.finished:
        return missing(cell)
    if not (values := list(measure.by_seed(cell).values())):
        return ABSENT
    mean, mark = statistics.fmean(values), PARTIAL if cell.partial else ""
    if measure.is_cost:
        return Entry(f"{mean:,.0f}" if measure.is_count else three_digits(mean), {"": mean}, mark)
    return spread_entry(values, mark)


def spread_entry(values: Sequence[float], mark: str) -> Entry:
    mean = statistics.fmean(values)
    if len(values) == 1:
        return Entry(points(mean), {"": mean}, mark)
    deviation = statistics.stdev(values)
    return Entry(f"{points(mean)} ± {points(deviation)}", {"": mean, "std": deviation}, mark)


def competes(cell: Cell) -> bool:
    """Whether the cell is ranked. A joint bound is not, nor a partial cell, whose missing seeds may be the worst."""
    return bool(cell.finished) and not cell.partial and not cell.row.joint


def ranked_entries(measure: Measure, cells: Sequence[Cell]) -> list[Entry]:
    """The entries of one column's cells, with the best two marked."""
    return ranked([measure_entry(measure, cell) for cell in cells], list(map(competes, cells)), measure)


def ranked(entries: list[Entry], competing: Sequence[bool], measure: Measure) -> list[Entry]:
    """The entries with the best two marked. Means that print alike share a rank."""
    shown = [
        round(entry.numbers[""], 2) if entry.numbers and counts else None
        for entry, counts in zip(entries, competing, strict=True)
    ]
    known = [mean for mean in shown if mean is not None]
    if measure.better is None or len(known) < 2:
        return entries
    ranks = dict(zip(sorted(set(known), reverse=measure.better == "higher"), (1, 2), strict=False))
    return [
        entry if mean is None else replace(entry, rank=ranks.get(mean))
        for entry, mean in zip(entries, shown, strict=True)
    ]


def missing(cell: Cell) -> Entry:
    """Why a cell has no finished run."""
    if cell.errors:
        return Entry("failed")
    if any(run.damaged for run in cell.runs):
        return Entry("damaged")
    if any(run.steps for run in cell.runs):
        return Entry("running" if cell.running else "unfinished")
    return Entry("not run")


def metric_names(cells: Sequence[Cell]) -> str:
    """The name of the cells' metric, as in "test accuracy"."""
    datasets: dict[str, list[str]] = {}
    for metric, dataset in distinct((cell.row.metric, cell.row.dataset) for cell in cells):
        datasets.setdefault(metric.replace("_", " "), []).append(dataset)
    names = (
        [f"{metric} ({', '.join(labels)})" for metric, labels in datasets.items()] if len(datasets) > 1 else datasets
    )
    return f"{cells[0].row.scored_on} {' and '.join(names)}"


def spread_note(cells: Sequence[Cell]) -> str:
    counts = sorted({len(cell.runs) for cell in cells})
    if counts == [1]:
        return "from one seed"
    fewest = f"{counts[0]} to " if len(counts) > 1 else ""
    return f"mean ± sample standard deviation over {fewest}{counted(counts[-1], 'seed')}"


def mark_notes(cells: Sequence[Cell]) -> list[str]:
    reasons = {cell.row.label: cell.row.protocol_note for cell in cells if cell.row.protocol == "published"}
    notes = [
        f"{PUBLISHED} {label} follows its published protocol{f': it {why}' if why else ''}."
        for label, why in reasons.items()
    ]
    if any(cell.row.joint for cell in cells):
        notes.append(f"{JOINT} A joint bound: it learns from all data seen so far, and is not ranked.")
    if partial := [_seeds_of(cell) for cell in cells if cell.partial]:
        notes.append(f"{PARTIAL} Partial, and so not ranked: {some(partial, 6)}.")
    return notes


def _seeds_of(cell: Cell) -> str:
    lacking = {"failed": len(cell.errors), "damaged": sum(run.damaged for run in cell.runs)}
    why = "".join(f", {count} {word}" for word, count in lacking.items() if count)
    return f"{cell.title} ({len(cell.finished)} of {counted(len(cell.runs), 'seed')}{why})"
