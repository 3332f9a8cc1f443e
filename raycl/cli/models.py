"""Commands for exported models."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from raycl.cli.console import FAILED, err, explained, out
from raycl.data.streams.scenario import scenario_of
from raycl.errors import Diverged
from raycl.tracking.address import MLFLOW_SETTINGS
from raycl.tracking.download import PREFIX, downloaded_run

if TYPE_CHECKING:
    from raycl.export.trained import Trained
    from raycl.export.writing import Written

log = logging.getLogger(__name__)

ModelFolder = Annotated[str, typer.Argument(help="A folder that `raycl export` wrote.")]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Run the stored source of a method that came from a plugin file.")
]


def export(
    run_folder: Annotated[
        str,
        typer.Argument(help="A `run_folder` from a sweep's results.csv, runs:/ID from MLflow, or a model's folder."),
    ],
    model_folder: Annotated[str, typer.Argument(help="A new or an empty folder.")],
    step: Annotated[int | None, typer.Option(min=1, help="Export the model as it stood after this task.")] = None,
    onnx: Annotated[bool, typer.Option("--onnx", help="Add model.onnx, which predicts without raycl.")] = False,
    exemplars: Annotated[
        bool | None,
        typer.Option(
            "--exemplars/--no-exemplars",
            help="Include all of a replay method's exemplars, which only `learn` needs, or none. By default a model "
            "holds stored features, and no training image.",
            show_default=False,
        ),
    ] = None,
    backbone: Annotated[Path | None, typer.Option(help="The backbone's file or folder, if it has moved.")] = None,
    data: Annotated[Path | None, typer.Option(help="The dataset's root, if it has moved.")] = None,
    per_image: Annotated[
        bool, typer.Option("--per-image", help="Accept a run of `protocol: published`, which was scored in batches.")
    ] = False,
    tracking: Annotated[
        str | None, typer.Option(help="For runs:/ID: an MLflow address; else MLFLOW_TRACKING_URI; else SQLite.")
    ] = None,
    trust_code: TrustCode = False,
) -> None:
    """Write a run's model to a folder that needs no Ray, dataset or sweep."""
    from raycl.export.from_run import RunOptions
    from raycl.export.manifest import local_folder
    from raycl.export.model import open_trained
    from raycl.export.trained import choose_device
    from raycl.export.writing import export_model

    with explained(), _tidy_on_sigterm(), ExitStack() as downloads:

        def open_source() -> "Trained":
            source = run_folder
            if source.startswith(PREFIX):
                source = downloads.enter_context(downloaded_run(source, tracking, step))
            return open_trained(source, choose_device(), step, trust_code, RunOptions(backbone, data, per_image))

        written = export_model(open_source, folder := local_folder(model_folder), exemplars, onnx, _make_servable)
    _describe(folder, written)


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
        scenario = scenario_of(Manifest.read(local_folder(model_folder)).scenario)
        if task is None and scenario.tells_task:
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

    with explained(), _tidy_on_sigterm():
        folder = local_folder(model_folder)
        try:
            learned = learn_folder(folder, local_folder(image_folder), trust_code)
        except Diverged:
            err.print("Training diverged, and the model is as it was. Export a run with a lower lr.", style="red")
            raise typer.Exit(FAILED) from None
    _describe(folder, learned)
    before = len(learned.manifest.tasks) - 1
    out.print(f"The model as it was is kept: `raycl export` takes this folder with --step {before}.")


def _make_servable(folder: Path) -> None:
    os.environ.update(MLFLOW_SETTINGS | os.environ)
    from raycl.tracking.pyfunc import make_servable

    make_servable(folder)


@contextmanager
def _tidy_on_sigterm() -> Iterator[None]:
    """Python's default is to die at once, which would leave temporary files behind."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _describe(folder: Path, written: "Written") -> None:
    manifest, exemplars, lacks_exemplars, onnx = written
    classes = sum(map(len, manifest.tasks))
    out.print(
        f"{folder} holds {manifest.method} on {manifest.backbone}: {classes} classes, task {len(manifest.tasks)}."
    )
    if exemplars:
        what = "training images" if exemplars.pngs else "training images' features"
        out.print(f"It contains {len(exemplars.labels):,} {what}, as exemplars.")
    if manifest.images_in_state:
        out.print("Its state contains training images.")
    if lacks_exemplars:
        out.print("It has none of the exemplars that `raycl learn` would replay. --exemplars includes them.")
    if onnx:
        images = (
            f"{onnx.images} images" if onnx.are_real else f"{onnx.images} drawn images, as no real ones were at hand"
        )
        out.print(f"model.onnx was checked on {images}: it gives the method's label for {onnx.same_labels}.")


COMMANDS: list[Callable[..., None]] = [export, predict, learn]
