"""Each scenario's own table, in the layout of its papers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from raycl.report.results import measures
from raycl.report.results.measures import Measure, avg_of, last_of, on_task
from raycl.report.results.stored import Cell, counted, distinct
from raycl.report.tables.claims import Claim
from raycl.report.tables.grid import QUOTED, by_column, label_entry, metric_names, ranked_entries, table_of
from raycl.report.tables.published import other_rows
from raycl.report.tables.table import ABSENT, Entry, Heading, Table, points

Quote = Callable[[Claim], float | None]
"""A paper's figure for one column of a table."""
Figure = tuple[Measure, Quote | None]


def task_tables(cells: Sequence[Cell]) -> list[Table]:
    """Tables in MTIL's layout: a block of rows each for Transfer, Avg and Last, and a column for each task."""
    return [_by_task(column) for column in _columns(cells, "by_task")]


def domain_tables(cells: Sequence[Cell]) -> list[Table]:
    return [_by_domain(column) for column in _columns(cells, "by_domain")]


def few_shot_tables(cells: Sequence[Cell]) -> list[Table]:
    return [_by_step(column) for column in _columns(cells, "by_step")]


def _columns(cells: Sequence[Cell], table: str) -> list[list[Cell]]:
    return [
        column
        for column in by_column(cells)
        if column[0].scenario.table == table and any(cell.finished for cell in column)
    ]


def _by_task(cells: Sequence[Cell]) -> Table:
    row, names = cells[0].row, _task_names(cells[0], ["Average"])
    during = {
        "Transfer": lambda task: slice(task),
        "Avg": lambda task: slice(None),
        "Last": lambda task: slice(-1, None),
    }
    rows: list[list[Entry]] = []
    behind, starts = [], []
    for whole in measures.headline(row):
        figures: list[Figure] = [
            (
                Measure(name, on_task(task, during[whole.name](task), row)),
                _of_task(task) if whole.name == "Last" else None,
            )
            for task, name in enumerate(names)
        ]
        figures.insert(0, (replace(whole, name="Average"), _named(whole.name.lower())))
        starts.append(len(rows))
        block, cells_behind = _rows(cells, figures)
        rows += [[label, Entry(whole.name), *entries] for label, *entries in block]
        behind += cells_behind
    header = [Heading("Method", words=True), Heading("Figure", words=True), *_headings(cells, figures)]
    among = cells[0].scenario.among
    note = (
        f"An image chooses among {among}. For each task, Transfer is its mean accuracy before it is learned, Avg that "
        "over all steps, and Last that after the last. Average is their unweighted mean. A method that cannot score a "
        "class by name has only Last."
    )
    return replace(table_of("Accuracy by task", header, rows, _notes(cells, note), behind), breaks=tuple(starts[1:]))


def _by_domain(cells: Sequence[Cell]) -> Table:
    row = cells[0].row
    whole: list[Figure] = [
        (avg_of(row), _named("avg")),
        (last_of(row), _named("last")),
        (measures.DOMAIN_MEAN, None),
        (measures.FORGETTING, _named("forgetting")),
    ]
    figures = whole + [
        (Measure(name, on_task(task, slice(-1, None), row)), _of_task(task))
        for task, name in enumerate(_task_names(cells[0], [measure.name for measure, _ in whole]))
    ]
    if all(figures[-1][0].mean(cell) is None for cell in cells):
        figures, note = whole[:2], "Every step is scored on one shared test set, so there are no figures by domain."
    else:
        note = (
            f"Avg and Last are of {metric_names(cells)}, over the domains learned so far. Each domain's figure is "
            "after the last step; Domain mean is their unweighted mean, and Forgetting the mean fall from a domain's "
            "best earlier accuracy."
        )
    rows, behind = _rows(cells, figures)
    header = [Heading("Method", words=True), *_headings(cells, figures)]
    return table_of("Accuracy by domain", header, rows, _notes(cells, note), behind)


def _by_step(cells: Sequence[Cell]) -> Table:
    row = cells[0].row
    quotes = {1: _named("first"), row.tasks: _named("last")}
    figures: list[Figure] = [
        *((measures.after_step(step, row), quotes.get(step)) for step in range(1, row.tasks + 1)),
        (avg_of(row), _named("avg")),
        (measures.PERFORMANCE_DROP, _named("performance_drop")),
        (measures.BASE_ACCURACY, None),
        (measures.NEW_ACCURACY, None),
        (measures.HARMONIC_MEAN, _named("harmonic_mean")),
    ]
    note = (
        f"Numbered columns are the {metric_names(cells)} after each step; step 1 learns the base classes. PD, the "
        "performance drop, is the first less the last. After the last step, Base and New are the mean class recall on "
        "base and on later classes, and Harmonic is their harmonic mean."
    )
    rows, behind = _rows(cells, figures)
    header = [Heading("Method", words=True), *_headings(cells, figures)]
    return table_of("Few-shot accuracy by step", header, rows, _notes(cells, note), behind)


def _rows(cells: Sequence[Cell], figures: Sequence[Figure]) -> tuple[list[list[Entry]], list[list[Cell]]]:
    """A row for each cell, then one for each published row that has any of `figures`; and the cells behind them."""
    columns = [map(_without_deviation, ranked_entries(measure, cells)) for measure, _ in figures]
    rows = [[label_entry(cell), *entries] for cell, *entries in zip(cells, *columns, strict=True)]
    for label, claim in _quoted(cells):
        values = [quote(claim) if quote else None for _, quote in figures]
        if any(value is not None for value in values):
            entries = [ABSENT if value is None else Entry(points(value), {"": value}) for value in values]
            rows.append([Entry(f"{label} {QUOTED}"), *entries])
    return rows, [[cell] for cell in cells] + [[] for _ in rows[len(cells) :]]


def _quoted(cells: Sequence[Cell]) -> list[tuple[str, Claim]]:
    quoted = [(cell.row.label, claim) for cell in cells for claim in cell.claims if not claim.other_row]
    others = [(str(claim.other_row), claim) for claim in other_rows(cells)]
    return [(label, claim) for label, claim in quoted + others if claim.values or claim.figures.by_task]


def _notes(cells: Sequence[Cell], note: str) -> list[str]:
    seeds = max(len(cell.runs) for cell in cells)
    notes = [f"{note} Figures are in percent, as the mean over {counted(seeds, 'seed')}."]
    if claims := [claim for _, claim in _quoted(cells)]:
        notes.append(f"Published rows are not ranked. They are from {'; '.join(distinct(c.source for c in claims))}.")
        notes += distinct(text for claim in claims for text in claim.differences)
    return notes


def _headings(cells: Sequence[Cell], figures: Sequence[Figure]) -> list[Heading]:
    return [Heading(measure.name, cells[0].heading) for measure, _ in figures]


def _task_names(cell: Cell, taken: Sequence[str]) -> list[str]:
    """The tasks' names. One that would head two columns gets its task's number."""
    names = cell.row.task_names or [f"Task {task}" for task in range(1, cell.row.tasks + 1)]
    return [f"{name} ({task})" if [*names, *taken].count(name) > 1 else name for task, name in enumerate(names, 1)]


def _named(name: str) -> Quote:
    return lambda claim: claim.values.get(name)


def _of_task(task: int) -> Quote:
    return lambda claim: dict(enumerate(claim.figures.by_task or ())).get(task)


def _without_deviation(entry: Entry) -> Entry:
    """The entry without its deviation, for which these wide tables have no room. The CSV file keeps it."""
    return replace(entry, text=points(entry.numbers[""])) if entry.numbers else entry
