"""Open the method of a stored run."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import torch
from PIL.Image import Image

from raycl.backbone.model import load_backbone
from raycl.backbone.spec import BackboneInfo
from raycl.backbone.weights import fetch, local_paths
from raycl.data.dataset import ImageSource, Split
from raycl.data.registry import open_dataset, templates_of
from raycl.data.spec import DatasetSpec
from raycl.data.streams.stream import Stream, make_stream
from raycl.errors import Damaged, InputError
from raycl.export.code import stored_method
from raycl.export.exemplars import ExemplarFormat, Exemplars, compact
from raycl.export.image_folders import spread_images
from raycl.export.manifest import Recipe
from raycl.export.trained import Trained, as_in_a_run, restore_checked
from raycl.methods.base import ClassText, Method, layout_of
from raycl.methods.loading.plugins import Plugin
from raycl.methods.state import require_whole_state
from raycl.run.features import Encoder, views_of
from raycl.run.machine import Machine
from raycl.run.places import Places, read_places
from raycl.run.spec import RunSpec
from raycl.settings import absolute
from raycl.store.checkpoints import load_checkpoint
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import key_of
from raycl.store.output import Output
from raycl.store.runs import DESCRIPTION, LOCATION, Description, Location, RunFolder, Step

Place = TypeVar("Place")
Found = TypeVar("Found")

IF_MOVED = "If it has moved, give its new path with {}, or submit the sweep with that path, which redoes no run."


@dataclass(frozen=True)
class RunOptions:
    """What only a run can be opened with."""

    backbone: str | os.PathLike[str] | None = None
    """Where the backbone's file or folder lies now."""
    data: str | os.PathLike[str] | None = None
    """Where the dataset's `root` lies now."""
    per_image: bool = False
    """Whether a run that was scored in batches may predict each image alone."""


def open_run(run: RunFolder, device: torch.device, step: int | None, trust_code: bool, options: RunOptions) -> Trained:
    """`step` counts from 1, and is by default the last."""
    description = _description(run := _at_home(run))
    stored, spec = _stored_step(run, description, step), RunSpec.model_validate(description.spec)
    weights = BackboneInfo.model_validate(description.sources["backbone"])
    if weights.model == "none":
        raise InputError(
            "the run has `backbone: none`, so nothing is known that turns an image into its features. "
            "To get a model, name the backbone that made them, and run the sweep again."
        )
    if spec.protocol == "published" and not options.per_image:
        raise InputError(
            "the run has `protocol: published`, so its figures depend on how the test images were batched. A model "
            "predicts each image alone, and may be less accurate. Take a run with the default protocol, or accept "
            "that with --per-image (in Python, per_image=True)."
        )
    require_whole_state(run.steps()[: stored.step], "a model of this run")

    stored_plugins = [Plugin(**plugin) for plugin in description.sources.get("plugins", [])]
    kind, plugins = stored_method(spec.method, stored_plugins, trust_code, run.folder / DESCRIPTION)
    if spec.source == key_of([plugin.source for plugin in plugins]):  # as the first release keyed a plugin's runs
        plugins = [plugin if plugin.libraries else replace(plugin, keyed_as=plugin.source) for plugin in plugins]
    with _repairable(run):
        state = load_checkpoint(run, stored.checkpoint)
    datasets, planned = _datasets(run, description, options.data), len(description.task_sizes)
    dataset = datasets[0]
    concepts = map(ClassText, description.classes, map(tuple, description.prompts))
    depths = {part.bit_depth for part in dataset.each_part() or [dataset] if part.bit_depth}
    if len(depths) > 1:
        raise InputError(f"the parts of {dataset.name} differ in `bit_depth`, so a model could not scale a new image.")
    recipe = Recipe(
        run=key_of(description.spec),
        method=spec.method,
        version=spec.version,
        inner=spec.inner,
        source=spec.source,
        settings=spec.settings | description.sources.get("supplied", {}),
        seed=spec.seed,
        planned_tasks=planned,
        planned_classes=len(description.classes),
        scenario=spec.scenario,
        backbone=weights.label,
        precision=spec.precision,
        tasks=[[next(concepts) for _ in range(size)] for size in description.task_sizes[: stored.step]],
        templates=list(dataset.templates or kind.templates or templates_of(dataset)),
        bit_depth=min(depths, default=None),
    )
    backbone = load_backbone(_weights(run, weights, options.backbone), device, spec.precision)
    method, recipe = restore_checked(kind, plugins, recipe, backbone, state)

    def read_exemplars() -> Exemplars:
        try:
            train = _stream(datasets, spec, planned).train
        except InputError as error:
            raise InputError(
                f"the run's exemplars are in {dataset.name}, and {error.message} {IF_MOVED.format('--data')} "
                "With --no-exemplars the model needs no data, and predicts but cannot learn."
            ) from None
        with as_in_a_run():
            return _exemplars(method, train, run)

    def read_test_images(count: int) -> list[Image]:
        try:
            test = _stream(datasets, spec, planned).test
        except InputError:
            return []
        return spread_images(test, count) if isinstance(test.source, ImageSource) else []

    return Trained(recipe, method, plugins, read_exemplars, read_test_images)


def _at_home(run: RunFolder) -> RunFolder:
    """MLflow's copy of a run in a bucket has no tensors, but the address of the run's folder in the store."""
    location = Location.load(run.folder, LOCATION)
    if location is None or any(name.endswith(".safetensors") for name in run.folder.files()):
        return run
    return RunFolder(Folder.at(location.address))


def _description(run: RunFolder) -> Description:
    with _repairable(run):
        if (description := run.description()) is None and run.manifests():
            raise Damaged(f"{run.folder / DESCRIPTION} is missing")
    if description is None:
        raise InputError(
            f"{run.folder} holds no run and no model. Give a `run_folder` from a sweep's results.csv, or a folder "
            "that `raycl export` wrote."
        )
    return description


def _stored_step(run: RunFolder, description: Description, number: int | None) -> Step:
    learned, planned = max(run.manifests(), default=0), len(description.task_sizes)
    if number is not None and not 1 <= number <= planned:
        raise InputError(f"the run has {planned} tasks, counted from 1. Use at most {planned}.", "step")
    if (number := number or planned) > learned:
        earlier = f", or take what it has with --step {learned}" if learned else ""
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


def _output_of(run: RunFolder) -> Output | None:
    """None for a run that was copied out of its store."""
    output = Output(run.folder.parent.parent.parent)
    return output if output.run(run.folder.name).folder == run.folder else None


def _places(run: RunFolder) -> list[Places]:
    return list(read_places(output)) if (output := _output_of(run)) else []


def _first_that_opens(places: Sequence[Place], open_at: Callable[[Place], Found]) -> Found:
    """If none opens, the first place's error is raised."""
    errors = []
    for place in places:
        try:
            return open_at(place)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _weights(run: RunFolder, weights: BackboneInfo, moved_to: str | os.PathLike[str] | None) -> BackboneInfo:
    """The run's backbone, where it lies now. `fetch` compares the weights' hash with the run's."""
    paths = local_paths(weights)
    if moved_to:
        if not paths:
            raise InputError(f"the run names its backbone, {weights.label}, and no path. Leave this out.", "backbone")
        old, new = str(paths[0]), str(absolute(os.fspath(moved_to)))
        pretrained = weights.pretrained and weights.pretrained.replace(old, new)
        known = [weights.model_copy(update={"model": weights.model.replace(old, new), "pretrained": pretrained})]
    else:
        later = (places.backbones.get(weights.identity) for places in _places(run))
        known = [weights, *map(BackboneInfo.model_validate, filter(None, later))]

    def fetched(info: BackboneInfo) -> BackboneInfo:
        fetch(info)
        return info

    try:
        return _first_that_opens(known, fetched)
    except InputError as error:
        remedy = f" {IF_MOVED.format('--backbone')}" if paths else ""
        raise InputError(f"{error.message}{remedy}", "the run's backbone") from None


def _datasets(run: RunFolder, description: Description, moved_to: str | os.PathLike[str] | None) -> list[DatasetSpec]:
    """The run's dataset, at each place where it may lie. With `moved_to`, each path under its root follows the root."""
    stored = description.sources["dataset"]
    if not moved_to:
        later = (places.datasets.get(description.spec["stream"]) for places in _places(run))
        return [DatasetSpec.parse(each) for each in [stored, *later] if each]
    new = absolute(os.fspath(moved_to))
    roots = [entry["root"] for entry in [stored, *(stored.get("parts") or ())] if entry.get("root")]
    old = Path(stored.get("root") or os.path.commonpath(roots or [new]))

    def moved(value: object) -> object:
        if isinstance(value, dict):
            return {key: moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        if isinstance(value, str) and Path(value).is_relative_to(old):
            return str(new / Path(value).relative_to(old))
        return value

    return [DatasetSpec.parse({key: moved(value) for key, value in stored.items()} | {"root": str(new)})]


def _stream(datasets: Sequence[DatasetSpec], spec: RunSpec, tasks: int) -> Stream:
    def unchanged(dataset: DatasetSpec) -> Stream:
        stream = make_stream(open_dataset(dataset), dataset, tasks, spec.seed)
        if stream.key != spec.stream:
            raise InputError("that data has changed since the run.")
        return stream

    return _first_that_opens(datasets, unchanged)


def _exemplars(method: Method, train: Split, run: RunFolder) -> Exemplars:
    rows, form, backbone = compact(method), ExemplarFormat.of(method), method.backbone
    labels = torch.tensor(train.labels)[rows]
    if form.images:
        return Exemplars.of_images(labels, rows, train.image)
    views = views_of(layout_of(method).outputs, flips="flipped" in form.views)
    if output := _output_of(run):
        encoder = Encoder(backbone.weights, backbone.precision, output)
        return Exemplars(labels, encoder.read(train, views, Machine(backbone.device))[:, rows])
    with TemporaryDirectory(dir=cache_folder()) as scratch:  # the run was copied out of its store
        encoder = Encoder(backbone.weights, backbone.precision, Output(Folder.at(scratch)))
        return Exemplars(labels, encoder.read(train.take(rows.numpy()), views, Machine(backbone.device)))
