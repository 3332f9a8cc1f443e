"""Commands that show what a sweep or a run is doing."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from raycl.cli.console import explained, out
from raycl.cli.sweeps import Overrides
from raycl.errors import InputError
from raycl.plan.file import read_sweep
from raycl.store.folder import Folder
from raycl.store.output import Output, default_output
from raycl.store.runs import RunFolder
from raycl.store.sweeps import FILE


def status(
    sweep: Annotated[str, typer.Argument(help="A sweep's file, its name, or its folder <output>/<name>.")],
    overrides: Overrides = None,
) -> None:
    """Show how far a running, stopped or failed sweep has come."""
    from raycl.cli.status import print_status

    with explained():
        print_status(_find_sweep(sweep, overrides or []))


def logs(
    run_folder: Annotated[str, typer.Argument(help="As named by a failure, or by run_folder in results.csv.")],
) -> None:
    """Show what a run printed in each of its attempts, and its traceback."""
    with explained():
        folder = RunFolder(Folder.at(run_folder))
        if (rerun := RunFolder(folder.folder.parent / f"{folder.folder.name}.rerun")).log():
            folder = rerun  # a rerun that has not finished lies beside the stored run
        text, failure = folder.log(), folder.failure()
        if not text and not failure and not folder.manifests():
            raise InputError(f"{folder.folder} is not a run's folder. Give <output>/store/runs/<key>.")
    out.print(text.rstrip("\n") or "This run has no log.")
    if failure:
        out.print(f"--- It failed: {failure.message}", style="red")
        trace = failure.traceback.strip()
        if trace.rpartition("\n")[2] not in text:  # Ray's account of a worker that died
            out.print(trace)


def _find_sweep(address: str, overrides: list[str]) -> Folder:
    from raycl.report.results.stored import sweep_folder

    folder = sweep_folder(address)
    if FILE in folder.files():
        return folder
    if folder.path and (folder.path.is_file() or folder.path.suffix.lower() in (".yaml", ".yml")):
        file = read_sweep(Path(address), overrides)
        folder = Output(Folder.at(file.output)).sweep(file.name)
        if FILE not in folder.files():
            raise InputError(f"{file.name} has not started in {folder.parent}. Give its overrides too, if any.")
    elif folder.path and not folder.path.exists() and Path(address).name == address:
        folder = Output(Folder.at(default_output())).sweep(address)
    return folder


COMMANDS: list[Callable[..., None]] = [status, logs]
