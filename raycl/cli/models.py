"""Commands for exported models."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from raycl.cli.console import FAILED, err, explained, out
from raycl.errors import Diverged
from raycl.store.folder import Folder
from raycl.store.runs import RunFolder
from raycl.tracking.address import MLFLOW_SETTINGS

if TYPE_CHECKING:
    from raycl.export.exemplars import Exemplars
    from raycl.export.manifest import Manifest

log = logging.getLogger(__name__)

ModelFolder = Annotated[str, typer.Argument(help="A folder that `raycl export` wrote.")]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Run the stored source of a method that came from a plugin file.")
]


def export(
    run_folder: Annotated[str, typer.Argument(help="A `run_folder` from a sweep's results.csv.")],
    model_folder: Annotated[str, typer.Argument(help="A new or an empty folder.")],
    step: Annotated[int | None, typer.Option(min=1, help="Export the model as it stood after this task.")] = None,
    no_exemplars: Annotated[
        bool, typer.Option("--no-exemplars", help="Leave out a replay method's exemplars, which only `learn` needs.")
    ] = False,
    trust_code: TrustCode = False,
) -> None:
    """Write a run's model to a folder that needs no Ray, dataset or sweep."""
    from raycl.export.from_run import export_run
    from raycl.export.manifest import local_folder

    with explained():
        run, folder = RunFolder(Folder.at(run_folder)), local_folder(model_folder)
        exported = export_run(run, folder, step, not no_exemplars, trust_code, _make_servable)
    _describe(folder, *exported)


def predict(
    model_folder: ModelFolder,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")],
    task: Annotated[int | None, typer.Option(min=1, help="Choose among this task's classes alone.")] = None,
    trust_code: TrustCode = False,
) -> None:
    """Print each image's label, confidence and novelty as CSV."""
    import pandas as pd

    from raycl.export.image_folders import image_files, printable
    from raycl.export.manifest import Manifest, local_folder
    from raycl.export.model import load
    from raycl.report.render.text import to_csv

    with explained():
        files = [file for path in images for file in image_files(path)]
        if task is None and Manifest.read(local_folder(model_folder)).scenario == "task":
            log.warning("The run was told each image's task. Without --task, the model chooses among all its classes.")
        table = pd.DataFrame(load(model_folder, trust_code=trust_code).predict(files, task=task)).round(6)
    table.insert(0, "image", list(map(printable, files)))
    typer.echo(to_csv(table), nl=False)


def learn(
    model_folder: ModelFolder,
    image_folder: Annotated[Path, typer.Argument(help="Holds a folder of images for each class.")],
    trust_code: TrustCode = False,
) -> None:
    """Teach an exported model one more task: new classes, or a new domain. A failure leaves it as it was."""
    from raycl.export.learn import learn_folder
    from raycl.export.manifest import local_folder

    with explained():
        folder = local_folder(model_folder)
        try:
            learned = learn_folder(folder, local_folder(image_folder), trust_code)
        except Diverged:
            err.print("Training diverged, and the model is as it was. Export a run with a lower lr.", style="red")
            raise typer.Exit(FAILED) from None
    _describe(folder, *learned)


def _make_servable(folder: Path) -> None:
    os.environ.update(MLFLOW_SETTINGS | os.environ)
    from raycl.tracking.pyfunc import make_servable

    make_servable(folder)


def _describe(folder: Path, manifest: "Manifest", exemplars: "Exemplars | None") -> None:
    classes = sum(map(len, manifest.tasks))
    out.print(
        f"{folder} holds {manifest.method} on {manifest.backbone}: {classes} classes, task {len(manifest.tasks)}."
    )
    if exemplars:
        what = "training images" if exemplars.pngs else "training images' features"
        out.print(f"It contains {len(exemplars.labels):,} {what}, as exemplars.")


COMMANDS: list[Callable[..., None]] = [export, predict, learn]
