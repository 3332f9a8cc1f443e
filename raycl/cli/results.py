"""`raycl report`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from raycl.cli.console import FAILED, explained, out
from raycl.errors import InputError
from raycl.store.folder import Folder
from raycl.store.sweeps import FILE

if TYPE_CHECKING:
    from raycl.report.results.stored import StoredSweep


def report(
    sweep_folders: Annotated[list[str], typer.Argument(help="<output>/<name> of one sweep, or of several to compare.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="ROW", help="Compare with this row. By default zero_shot, or the first.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ROW", help="Keep this row; repeat it for more. Needs --to.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="By default the sweep's own; for several, <output>/<a>+<b>.")
    ] = None,
    cost: Annotated[bool, typer.Option("--cost", help="Show training time and GPU-hours in every table.")] = False,
    brief: Annotated[
        bool, typer.Option("--brief", help="Leave seeds, trials and time out of the accuracy table, as for a paper.")
    ] = False,
) -> None:
    """Write tables and plots again from what is stored, whether or not the sweeps have finished."""
    from raycl.cli.summary import print_tables, print_verdicts
    from raycl.report.results.merge import find_label, keep_rows, merge
    from raycl.report.results.stored import open_sweep, sweep_folder
    from raycl.report.tables.published import missed_tolerances
    from raycl.report.write import write_results

    with explained():
        folders = list(dict.fromkeys(map(sweep_folder, sweep_folders)))
        results = merge([open_sweep(folder) for folder in folders])
        if only:
            results = keep_rows(results, [find_label(results, name, "--only") for name in only])
        target = _target(folders, results.record.name, to, whole=not only)
        write_results(results, target, _baseline(results, baseline) if baseline else None, cost, brief)
        print_tables(results, brief)
        out.print(f"\nTables and plots: {target} (report.html has them all)")
        print_verdicts(results)
        if missed_tolerances(results):
            raise typer.Exit(FAILED)


def _baseline(results: "StoredSweep", name: str) -> str:
    from raycl.report.results.merge import find_label

    label = find_label(results, name, "--baseline")
    if not any(cell.finished for cell in results.cells if cell.row.label == label):
        raise InputError(f"{label} has no finished run to compare with. Choose another row.", "--baseline")
    return label


def _target(folders: Sequence[Folder], name: str, to: str | None, whole: bool) -> Folder:
    """A sweep's folder only ever holds the whole report of that sweep alone."""
    if not to and not whole:
        raise InputError("a report of some rows must not replace the whole one. Give --to FOLDER.", "--only")
    target = Folder.at(to) if to else folders[0].parent / name[:200]
    if target.path and target.path.is_file():
        raise InputError(f"{target} is a file. Give a folder.", "--to")
    if FILE in target.files() and not (whole and [target] == folders):
        raise InputError(f"{target} is a sweep's folder, and its own report would be lost. Give another.", "--to")
    return target


COMMANDS: list[Callable[..., None]] = [report]
