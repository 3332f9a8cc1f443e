"""Turn a stored run into a model's folder."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors import SafetensorError

from raycl.backbone.model import load_backbone
from raycl.backbone.spec import BackboneInfo
from raycl.backbone.weights import fetch
from raycl.data.dataset import Split
from raycl.data.registry import open_dataset, templates_of
from raycl.data.spec import DatasetSpec
from raycl.data.streams.stream import make_stream
from raycl.errors import Damaged, InputError, StorageError, located
from raycl.export.code import stored_method
from raycl.export.exemplars import ExemplarFormat, Exemplars, compact, memories
from raycl.export.manifest import FILE, Manifest
from raycl.export.model import choose_device, restore_version
from raycl.export.towers import copy_backbone
from raycl.methods.base import ClassText, Method, layout_of
from raycl.methods.loading.plugins import Plugin
from raycl.run.features import Encoder, views_of
from raycl.run.learner import build
from raycl.run.machine import Machine
from raycl.run.spec import RunSpec
from raycl.store.checkpoints import load_checkpoint, put_tensors
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import key_of
from raycl.store.output import Output
from raycl.store.runs import DESCRIPTION, LOCATION, Description, Location, RunFolder, Step

log = logging.getLogger(__name__)


def export_run(
    run: RunFolder,
    target: Path,
    step: int | None = None,
    with_exemplars: bool = True,
    trust_code: bool = False,
    finish: Callable[[Path], None] = lambda folder: None,
) -> tuple[Manifest, Exemplars | None]:
    """`step` counts from 1, and is by default the last. `finish` may add files. A failure leaves `target` empty."""
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise InputError(f"{target} exists already. Give a new or an empty folder.")
    description = _description(run := _at_home(run))
    stored, spec = _stored_step(run, description, step), RunSpec.model_validate(description.spec)
    weights = BackboneInfo.model_validate(description.sources["backbone"])
    if weights.model == "none":
        raise InputError(
            "the run has `backbone: none`, so nothing is known that turns an image into its features. "
            "To get a model, name the backbone that made them, and run the sweep again."
        )
    if spec.protocol == "published":
        log.warning("The run was scored in batches. The model predicts each image alone, so its accuracy may differ.")

    plugins = [Plugin(**plugin) for plugin in description.sources.get("plugins", [])]
    kind = stored_method(spec.method, plugins, trust_code, run.folder / DESCRIPTION)
    with _repairable(run):
        state = load_checkpoint(run, stored.checkpoint)
    with located("the run's backbone"):
        fetch(weights)
        backbone = load_backbone(weights, choose_device(), spec.precision)
    planned, classes = len(description.task_sizes), len(description.classes)
    settings = spec.settings | description.sources.get("supplied", {})
    method = build(kind, kind.Settings.parse(settings), backbone, spec.seed, planned, per_image=True, classes=classes)
    concepts = map(ClassText, description.classes, map(tuple, description.prompts))
    tasks = [[next(concepts) for _ in range(size)] for size in description.task_sizes[: stored.step]]
    restore_version(method, tasks, state, spec.version)
    dataset, exemplars = DatasetSpec.parse(description.sources["dataset"]), None
    if with_exemplars and memories(method):
        exemplars = _exemplars(method, _training_split(dataset, spec, planned), run.folder)

    with _staged(target) as partial:
        files = RunFolder(Folder.at(partial))
        manifest = Manifest(
            run=key_of(description.spec),
            method=spec.method,
            version=spec.version,
            settings=settings,
            seed=spec.seed,
            planned_tasks=planned,
            planned_classes=classes,
            scenario=spec.scenario,
            plugins=[_write_plugin(plugin, files.folder) for plugin in plugins],
            backbone=weights.label,
            backbone_files=copy_backbone(backbone, partial),
            precision=spec.precision,
            tasks=tasks,
            templates=list(dataset.templates or kind.templates or templates_of(dataset)),
            state=put_tensors(files, "state", method.state_dict()),
            exemplars=put_tensors(files, "exemplars", exemplars.pack()) if exemplars else None,
        )
        manifest.write(partial)
        finish(partial)
    return manifest, exemplars


def _at_home(run: RunFolder) -> RunFolder:
    """MLflow's copy of a run in a bucket has no tensors, but the address of the run's own folder."""
    location = Location.load(run.folder, LOCATION)
    if location is None or any(name.endswith(".safetensors") for name in run.folder.files()):
        return run
    return RunFolder(Folder.at(location.address))


def _description(run: RunFolder) -> Description:
    with _repairable(run):
        if (description := run.description()) is None and run.manifests():
            raise Damaged(f"{run.folder / DESCRIPTION} is missing")
    if description is None:
        raise InputError(f"{run.folder} holds no run. Give a `run_folder` from a sweep's results.csv.")
    return description


def _stored_step(run: RunFolder, description: Description, number: int | None) -> Step:
    learned, planned = max(run.manifests(), default=0), len(description.task_sizes)
    if number and number > planned:
        raise InputError(f"the run has {planned} tasks. Use at most {planned}.", "--step")
    if (number := number or planned) > learned:
        earlier = f", or export what it has with --step {learned}" if learned else ""
        raise InputError(f"the run has learned {learned} of {planned} tasks. Submit its sweep again{earlier}.")
    with _repairable(run):
        if (step := run.step(number)) is None:
            raise Damaged(f"{run.folder / run.manifest_name(number)} is missing or damaged")
    if any(blob.name not in run.folder.files() for blob in step.checkpoint.files):
        raise InputError(
            f"the run has no checkpoint of step {number}. A search trial or a packed sweep keeps none, and "
            "`checkpoints: last` only the last. If the file was lost, submit the sweep again. To learn a run anew "
            "with every checkpoint, use `raycl run FILE checkpoints=all --rerun LABEL`."
        )
    return step


@contextmanager
def _repairable(run: RunFolder) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        run.suspect()
        raise Damaged(f"{error}. Submit the run's sweep again, which repairs it.") from None


@contextmanager
def _staged(target: Path) -> Iterator[Path]:
    """A folder whose files move to `target` once all are written, the manifest last."""
    try:
        target.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=target) as name:
            yield Path(name)
            for path in sorted(Path(name).iterdir(), key=lambda path: path.name == FILE):
                path.rename(target / path.name)
    except StorageError as error:
        raise StorageError(str(target), error.cause) from None
    except (OSError, SafetensorError) as error:
        raise StorageError(str(target), getattr(error, "strerror", None) or str(error)) from None


def _training_split(dataset: DatasetSpec, spec: RunSpec, tasks: int) -> Split:
    remedy = "Restore the data, or add --no-exemplars for a model that predicts but cannot learn."
    try:
        stream = make_stream(open_dataset(dataset), dataset, tasks, spec.seed)
    except InputError as error:
        raise InputError(f"the run's exemplars are in {dataset.name}, and {error.message} {remedy}") from None
    if stream.key != spec.stream:
        raise InputError(f"the run's exemplars are in {dataset.name}, which has changed since. {remedy}")
    return stream.train


def _exemplars(method: Method, train: Split, run: Folder) -> Exemplars:
    rows, form, backbone = compact(method), ExemplarFormat.of(method), method.backbone
    labels = torch.tensor(train.labels)[rows]
    if form.images:
        return Exemplars.of_images(labels, rows, train.image)
    views = views_of(layout_of(method).outputs, flips="flipped" in form.views)
    encoder = Encoder(backbone.weights, backbone.precision, Output(run.parent.parent.parent))
    if encoder.output.run(run.name).folder == run:
        return Exemplars(labels, encoder.read(train, views, Machine(backbone.device))[:, rows])
    with TemporaryDirectory(dir=cache_folder()) as scratch:  # the run was copied out of its store
        encoder = Encoder(backbone.weights, backbone.precision, Output(Folder.at(scratch)))
        return Exemplars(labels, encoder.read(train.take(rows.numpy()), views, Machine(backbone.device)))


def _write_plugin(plugin: Plugin, folder: Folder) -> str:
    entry, files = plugin.layout()
    for name, source in files.items():
        folder.write(f"code/{name}", source.encode())
    return f"code/{entry}"
