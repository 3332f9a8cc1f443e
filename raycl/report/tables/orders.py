"""The mean over class orders, for datasets that list several `order_seed`s."""

import json
import statistics
from collections.abc import Sequence

from raycl.report.results.measures import Measure, headline
from raycl.report.results.stored import Cell, distinct, grouped
from raycl.report.tables.grid import PARTIAL, Grid, competes, ranked, spread_entry
from raycl.report.tables.table import ABSENT, Entry

KEY = "order_seed"
NOTE = "A mean of orders is over each order's mean over seeds, ± the sample standard deviation between orders."


def add_order_means(grid: Grid) -> list[str]:
    """Add columns for each set of columns that differ only in their class order. Returns the notes that they need."""

    def all_but_order(cell: Cell) -> tuple[object, ...]:
        return cell.row.dataset_entry, cell.row.tasks, json.dumps(_other_keys(cell), sort_keys=True)

    # With `classes: N` the order also chooses the classes, so those columns differ in more than their order.
    reordered = [cell for cell in grid.cells if KEY in cell.row.dataset_grid and "classes" not in cell.row.limits]
    ordered = grouped(reordered, all_but_order).values()
    sets = [cells for cells in ordered if len(distinct(cell.column for cell in cells)) > 1]
    for cells in sets:
        first, orders = cells[0], len(distinct(cell.column for cell in cells))
        rows = grouped(cells, lambda cell: cell.row.label)
        others = [f"{key}={value}" for key, value in _other_keys(first).items()]
        name = ", ".join([first.row.dataset_entry or first.row.benchmark or first.row.dataset, *others])
        for measure in headline(first.row):
            entries = [_mean(measure, of_row, orders) for of_row in rows.values()]
            entries = ranked(entries, [all(map(competes, of_row)) for of_row in rows.values()], measure)
            firsts = [of_row[0] for of_row in rows.values()]
            grid.add_column(measure.name, firsts, entries, group=f"{name}, mean of {orders} orders")
    return [NOTE] * bool(sets)


def _other_keys(cell: Cell) -> dict[str, object]:
    return {key: value for key, value in cell.row.dataset_grid.items() if key != KEY}


def _mean(measure: Measure, cells: Sequence[Cell], orders: int) -> Entry:
    means = [statistics.fmean(values.values()) for cell in cells if (values := measure.by_seed(cell))]
    if len(means) < orders:
        return ABSENT  # orders differ in difficulty, so a mean of some would not compare
    return spread_entry(means, PARTIAL if any(cell.partial for cell in cells) else "")
