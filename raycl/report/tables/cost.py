"""What runs cost: tables of their own, and two columns for any other."""

from collections.abc import Sequence
from dataclasses import replace

from raycl.errors import some
from raycl.report.results import measures
from raycl.report.results.measures import Measure
from raycl.report.results.stored import Cell, distinct
from raycl.report.tables.grid import (
    PARTIAL,
    QUOTED,
    Grid,
    by_column,
    label_entry,
    measure_entry,
    metric_names,
    table_of,
)
from raycl.report.tables.published import published_latencies
from raycl.report.tables.table import ABSENT, Entry, Heading, Table, three_digits

COSTS = (
    *(measures.KEPT, measures.UPDATES, measures.TRAIN_FLOPS),
    *(measures.TRAIN_SECONDS, measures.TEST_SECONDS, measures.GPU_HOURS, measures.TRAINABLE, measures.ADDED),
    *(measures.STATE, measures.EXEMPLARS, measures.EXEMPLAR_SIZE, measures.FLOPS),
    *(measures.UPDATE_SECONDS, measures.BATCH_SECONDS, measures.LATENCY, measures.MEMORY),
)


def cost_table(cells: Sequence[Cell]) -> Table | None:
    if not any(cell.finished for cell in cells):
        return None
    grid = Grid(cells)
    for column in grid.by_column:
        for measure in [measures.last_of(column[0].row), *COSTS]:
            grid.add_measure(measure, column)
    notes = [
        f"Last is {metric_names(cells)} in percent. Costs are of one run, as the mean over seeds, on "
        f"{_devices(cells)}. They include a shared first stage, and not the search. Times leave out encoding stored "
        "features.",
        "Kept, Updates and Train TFLOPs are budgets that no hardware changes: state and exemplars at the end, and the "
        "optimiser's steps and the arithmetic of all tasks, with one encoding of each stored training view.",
        "Trainable is the most parameters that one task trains. Added counts the numbers that a method holds at the "
        "end, beside the backbone; State is their size, and exemplars are counted apart. GFLOPs and latency are for "
        "one image after the last task. Memory is the peak: on a GPU of the run, on a CPU of its whole process.",
    ]
    uncounted = [cell for cell in cells if measures.ADDED.by_seed(cell).keys() - measures.STATE.by_seed(cell).keys()]
    if labels := distinct(cell.row.label for cell in uncounted):
        notes.append(
            f"Runs of {some(labels, 6)} were stored without their State, and their Added leaves out what is not a "
            "parameter, such as class means and covariances. `raycl run FILE --rerun LABEL` measures both."
        )
    return grid.table("Cost", notes)


def latency_tables(cells: Sequence[Cell]) -> list[Table]:
    timed = [cell for cell in cells if measures.LATENCY.by_seed(cell)]
    return [_latency_table(column) for column in by_column(timed)]


def _latency_table(cells: Sequence[Cell]) -> Table:
    steps = range(1, cells[0].row.tasks + 1)
    rows, behind, sources = [], [], []
    for cell in cells:
        rows.append([label_entry(cell), *(measure_entry(measures.latency_after(step), cell) for step in steps)])
        behind.append([cell])
        for source, theirs in published_latencies(cell, cells):
            entries = {step: Entry(three_digits(value), {"": value}) for step, value in theirs.items()}
            rows.append([Entry(f"{cell.row.label} {QUOTED}"), *(entries.get(step, ABSENT) for step in steps)])
            behind.append([])
            sources.append(source)
    header = [Heading("Method", words=True), *(Heading(str(step), cells[0].heading) for step in steps)]
    notes = [f"Milliseconds for one image after each task, as the mean over seeds, on {_devices(cells)}."]
    if sources:
        notes.append(f"Published rows are from {'; '.join(distinct(sources))}, on other hardware: compare ratios.")
    return table_of("Latency by step", header, rows, notes, behind)


def with_cost(table: Table) -> Table:
    """The table with columns for training time and any GPU-hours, summed over its datasets and splits."""
    if any(heading.name == measures.TRAIN_SECONDS.name for heading in table.header):
        return table
    groups = {heading.group for heading in table.header}
    across = {cell.heading for row_cells in table.cells for cell in row_cells} & groups
    by_row = [[cell for cell in row_cells if not across or cell.heading in across] for row_cells in table.cells]
    cells = [cell for row_cells in by_row for cell in row_cells]
    costs = [measures.TRAIN_SECONDS, *[measures.GPU_HOURS] * any(map(measures.GPU_HOURS.mean, cells))]
    sums = [[_sum(cost, row_cells, len(across) or 1) for cost in costs] for row_cells in by_row]
    summed, devices = ", summed over the columns" if len(across) > 1 else "", _devices(cells)
    note = [f"Cost is of one seed{summed}, without the search, on {devices}."] if devices else []
    return replace(
        table,
        header=[*table.header, *(Heading(cost.name) for cost in costs)],
        rows=[row + row_sums for row, row_sums in zip(table.rows, sums, strict=True)],
        notes=[table.notes[0], *note, *table.notes[1:]],
    )


def _sum(cost: Measure, cells: list[Cell], columns: int) -> Entry:
    means = [mean for cell in cells if (mean := cost.mean(cell)) is not None]
    if len(means) < columns:
        return ABSENT  # a sum over fewer columns would look cheap
    return Entry(three_digits(sum(means)), {"": sum(means)}, PARTIAL if any(cell.partial for cell in cells) else "")


def _devices(cells: Sequence[Cell]) -> str:
    steps = (step for cell in cells for run in cell.finished for step in run.steps)
    names = distinct(
        f"{step.machine['device']}{' (compiled)' if step.machine.get('compiled') else ''}" for step in steps
    )
    return " and ".join(names) + (" (times from different devices do not compare)" if len(names) > 1 else "")
