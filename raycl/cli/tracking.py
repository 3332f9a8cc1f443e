"""Commands for MLflow."""

from collections.abc import Callable
from typing import Annotated

import typer

from raycl.cli.console import explained, out
from raycl.errors import InputError
from raycl.store.folder import Folder
from raycl.store.output import Output, default_output
from raycl.store.sweeps import FILE, output_of, sweep_names
from raycl.tracking.service import Synced, check_port, serve, sync_output

OutputFolder = Annotated[str | None, typer.Argument(help="The `output` of a sweep file, if it is not the default.")]
Tracking = Annotated[str | None, typer.Option(help="An MLflow address, in place of each sweep's own.")]
Checkpoints = Annotated[
    bool,
    typer.Option("--checkpoints", help="Copy a bucket's checkpoints to MLflow, which otherwise gets their address."),
]


def sync(output: OutputFolder = None, tracking: Tracking = None, checkpoints: Checkpoints = False) -> None:
    """Bring MLflow up to date from the store."""
    _sync(output, tracking, checkpoints)


def ui(
    output: OutputFolder = None,
    tracking: Tracking = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000,
    checkpoints: Checkpoints = False,
) -> None:
    """Sync, then serve MLflow's interface."""
    sweeps = _sync(output, tracking, checkpoints)
    database = next((sweep.address for sweep in sweeps if sweep.address.artifacts), None)
    if database:
        with explained():
            check_port(port)
        out.print(f"Serving {database} in a few seconds. Ctrl-C stops it.")
    for sweep in sweeps:
        if sweep.address == database:
            out.print(f"{sweep.sweep}: {sweep.page(f'http://127.0.0.1:{port}')}")
        elif sweep.address.artifacts:
            out.print(f"{sweep.sweep} is in another database. To see it too, add --tracking {database}")
        else:
            out.print(f"{sweep.sweep}: {sweep.page(sweep.address)}")
    out.print('If MLflow shows an empty GenAI page, click "Model training" at its top left, once a browser.')
    if database:
        serve(database, port)


def _sync(output: str | None, tracking: str | None, checkpoints: bool) -> list[Synced]:
    with explained():
        folder = Folder.at(output or default_output())
        source = output_of(folder) if FILE in folder.files() else Output(folder)
        if source.root == folder and FILE in folder.files() and not sweep_names(source):
            raise InputError(f"{folder} is a packed sweep. Open its report.html, or first submit its sweep.yaml.")
        sweeps = sync_output(source, tracking, checkpoints)
    for sweep in sweeps:
        out.print(f"{sweep.sweep} is up to date in {sweep.address}")
    return sweeps


COMMANDS: list[Callable[..., None]] = [sync, ui]
