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
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="ROW=LABEL", help="Show this row under another label; repeat it for more. Needs --to."),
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
    from raycl.report.results.merge import find_label, keep_rows, merge, relabel
    from raycl.report.results.stored import open_sweep, sweep_folder
    from raycl.report.tables.published import missed_tolerances
    from raycl.report.write import write_results

    with explained():
        folders = list(dict.fromkeys(map(sweep_folder, sweep_folders)))
        results = merge([open_sweep(folder) for folder in folders])
        if only:
            results = keep_rows(results, [find_label(results, name, "--only") for name in only])
        target = _target(folders, results.record.name, to, "--only" if only else "--label" if label else None)
        labels = dict(_new_label(results, given) for given in label or ())
        compared = _baseline(results, baseline) if baseline else None
        results = relabel(results, labels) if labels else results
        write_results(results, target, compared and labels.get(compared, compared), cost, brief)
        print_tables(results, brief)
        out.print(f"\nTables and plots: {target} (report.html has them all)")
        print_verdicts(results)
        if missed_tolerances(results):
            raise typer.Exit(FAILED)


def _new_label(results: "StoredSweep", given: str) -> tuple[str, str]:
    """Split ROW=LABEL. A grid's labels hold `=` too, so the row is the longest label that `given` starts with."""
    from raycl.report.results.merge import find_label

    named = [label for label in results.labels if given.casefold().startswith(f"{label.casefold()}=")]
    row = given[: max(map(len, named))] if named else given.partition("=")[0]
    if not (new := given[len(row) + 1 :].strip()):
        raise InputError(f"{given} has no new label. Write ROW=LABEL.", "--label")
    return find_label(results, row.strip(), "--label"), new


def _baseline(results: "StoredSweep", name: str) -> str:
    from raycl.report.results.merge import find_label

    label = find_label(results, name, "--baseline")
    if not any(cell.finished for cell in results.cells if cell.row.label == label):
        raise InputError(f"{label} has no finished run to compare with. Choose another row.", "--baseline")
    return label


def _target(folders: Sequence[Folder], name: str, to: str | None, changed_by: str | None) -> Folder:
    """The folder to write the report to. A sweep's folder may only get the whole report of that sweep."""
    if not to and changed_by:
        raise InputError(
            "a report of some or renamed rows must not replace the whole one. Give --to FOLDER.", changed_by
        )
    target = Folder.at(to) if to else folders[0].parent / name[:200]
    if target.path and target.path.is_file():
        raise InputError(f"{target} is a file. Give a folder.", "--to")
    if FILE in target.files() and not (not changed_by and [target] == folders):
        raise InputError(f"{target} is a sweep's folder, and its own report would be lost. Give another.", "--to")
    return target


COMMANDS: list[Callable[..., None]] = [report]
