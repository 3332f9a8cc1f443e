"""What a sweep prints before it starts, and when it ends."""

import shlex
from collections.abc import Iterable, Sequence

import rich.box
import rich.table
from rich.measure import Measurement
from rich.text import Text

from raycl.cli.console import out
from raycl.report.results.stored import StoredSweep
from raycl.report.tables.contents import main_tables
from raycl.report.tables.headlines import search_winners
from raycl.report.tables.published import verdicts
from raycl.report.tables.table import Table
from raycl.store.output import Output

STYLES: dict[int | None, str] = {1: "bold", 2: "underline"}
FEWEST_FIGURES = 3
"""A table too wide for the terminal is printed in parts, with at least this many columns of figures each."""


def print_grid(
    header: Sequence[str], rows: Iterable[Sequence[str | Text]], title: str | None = None, right: bool = False
) -> None:
    """Print a table. Outside a terminal, as in a log, no cell is wrapped or cut."""
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(header):
        grid.add_column(name, justify="right" if right and index else "left", overflow="fold")
    for row in rows:
        grid.add_row(*row)
    if title:
        out.print(f"\n{title}\n", style="bold")
    width = out.width
    if not out.is_terminal:
        out.width = Measurement.get(out, out.options.update_width(10_000), grid).maximum
    out.print(grid, soft_wrap=False)
    out.width = width


def print_results(output: Output, results: StoredSweep) -> None:
    record = results.record
    print_tables(results)
    out.print(f"\nTables and plots: {output.sweep(record.name)} (report.html has them all)")
    if any(row.scored_on == "test" for row in record.rows):
        out.print(f"Checkpoints:      {output.root / 'store/runs'} (report.html has each run's export command)")
    out.print(f"MLflow:           raycl ui {shlex.quote(str(output.root))}")
    print_verdicts(results)


def print_tables(results: StoredSweep, brief: bool = False) -> None:
    for table in main_tables(results, brief):
        for part in parts_within(table, out.width) if out.is_terminal else [table]:
            title, header = _headings(part)
            rows = [[Text(str(entry), STYLES.get(entry.rank, "")) for entry in row] for row in part.rows]
            print_grid(header, rows, title, right=True)
        out.print("\n" + "\n".join(table.notes))
    for sentence in search_winners(results):
        out.print(sentence)
    print_failures(results)


def parts_within(table: Table, width: int) -> list[Table]:
    """The fewest parts that are at most `width` characters wide, or else the narrowest."""

    def fits(part: Table) -> bool:
        columns = zip(_headings(part)[1], *part.rows, strict=True)
        widths = [max(map(len, [*name.splitlines(), *map(str, entries)])) for name, *entries in columns]
        return sum(widths) + 2 * len(widths) <= width

    choices = [table.parts(most, whole_groups=False) for most in range(len(table.header), FEWEST_FIGURES, -1)]
    return next((parts for parts in choices if all(map(fits, parts))), table.parts(FEWEST_FIGURES, whole_groups=False))


def _headings(table: Table) -> tuple[str, list[str]]:
    """The title, and each column's name under its group's. A table's only group goes into its title."""
    groups = {heading.group for heading in table.header} - {""}
    if len(groups) == 1 and any(cell.heading in groups for cells in table.cells for cell in cells):
        return f"{table.caption}, on {groups.pop()}", [heading.name for heading in table.header]
    lines = [[*heading.group.rsplit(", ", 1), heading.name] for heading in table.header]
    return table.caption, ["\n".join(filter(None, names)) for names in lines]


def print_failures(results: StoredSweep) -> None:
    for failure in results.failures:
        out.print(f"Failed: {failure}", style="red")
    for damage in results.damage:
        out.print(f"Damaged: {damage}", style="red")


def print_verdicts(results: StoredSweep) -> None:
    for index, (sentence, within) in enumerate(verdicts(results)):
        out.print(sentence if index else f"\n{sentence}", style="green" if within else "red")
