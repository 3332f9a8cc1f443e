"""Teach an exported model one more task, from a folder of images."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from raycl.data.classes.names import folded
from raycl.data.classes.templates import fill
from raycl.data.dataset import Split
from raycl.data.streams.scenario import scenario_of
from raycl.errors import Diverged, InputError, StorageError, some
from raycl.export import onnx_file
from raycl.export.exemplars import ExemplarFormat, Exemplars, compact, image_buffers, memories
from raycl.export.from_folder import open_folder
from raycl.export.image_folders import read_classes, spread_images
from raycl.export.manifest import Manifest, earlier_folder
from raycl.export.trained import Trained, as_in_a_run, choose_device, reference_logits
from raycl.export.writing import Written, locked, staged
from raycl.learning.examples import Batch, Pool
from raycl.learning.loading import ImageLoader
from raycl.methods.base import ClassText, Method, layout_of
from raycl.run.learner import next_task, teach
from raycl.run.measuring.evaluate import evaluating
from raycl.store.checkpoints import put_tensors
from raycl.store.folder import Folder
from raycl.store.runs import RunFolder


def learn_folder(folder: Path, images: Path, trust_code: bool = False) -> Written:
    """The old model stays whole until the new one is, and its state is then kept in `earlier/`."""
    with locked(folder):  # a second lesson builds on the first
        manifest = Manifest.read(folder)
        if has_onnx := (folder / onnx_file.MODEL).exists():
            onnx_file.require_onnx()
        names, split = _relabel(manifest, *read_classes(images, manifest.bit_depth))
        trained = open_folder(folder, choose_device(), trust_code=trust_code)
        method, old = trained.method, trained.read_exemplars()
        _check_lesson(method, names, old)

        concepts = [ClassText(name, fill(tuple(manifest.templates), name)) for name in names]
        with as_in_a_run():
            pool = _pool(method, old, split)
            rows = range(len(old.labels) if old else 0, len(pool.labels))
            teach(method, concepts, task := next_task(method, len(concepts), pool.take(), rows), manifest.seed)
            with evaluating(method):  # the loss does not show what the last update did
                if not task.train[:1].map(method.predictor()).isfinite().all():
                    raise Diverged("Predictions are not finite after this task.")

        may_keep = old or not pool.loader  # images enter only a model that was exported with some
        kept = _kept(pool, compact(method)) if memories(method) and may_keep else None
        trained = replace(
            trained,
            recipe=trained.recipe.model_copy(update={"tasks": [*manifest.tasks, concepts]}),
            read_test_images=lambda count: spread_images(split, count),
        )
        return _replace_model(folder, manifest, trained, kept, has_onnx)


def _check_lesson(method: Method, new_classes: list[str], exemplars: Exemplars | None) -> None:
    if method.loss_within_task and len(new_classes) == 1:
        raise InputError(
            f"{method.name} learns by telling a task's classes apart, so one class teaches it nothing. "
            "Give two or more classes at a time."
        )
    method.check(method.settings, method.backbone.weights, [*map(len, method.tasks), len(new_classes)])
    if memories(method) and not exemplars:
        raise InputError(
            f"{method.name} replays exemplars, and this model has none. Export its run again with --exemplars."
        )


def _replace_model(folder: Path, old: Manifest, trained: Trained, kept: Exemplars | None, has_onnx: bool) -> Written:
    method, files = trained.method, RunFolder(Folder.at(folder))
    with staged(folder) as partial:
        check = onnx_file.write_onnx(trained, partial) if has_onnx else None
        (earlier := earlier_folder(folder, len(old.tasks))).mkdir(parents=True, exist_ok=True)
        for blob in old.blobs:
            shutil.copy(folder / blob.name, earlier)
        old.write(earlier)
        changes = {
            "state": put_tensors(files, "state", method.state_dict()),
            "exemplars": put_tensors(files, "exemplars", kept.pack()) if kept else None,
            "images_in_state": bool(image_buffers(method)),
            "reference_logits": reference_logits(method),
        }
        manifest = old.model_copy(update=dict(trained.recipe) | changes)
        # An interruption may leave the model without its ONNX file, but never with one of the earlier classes.
        for name in onnx_file.FILES if has_onnx else ():
            if (folder / name).exists():
                (folder / name).rename(partial / f"replaced-{name}")
        try:
            manifest.write(folder)
        except StorageError:
            for file in partial.glob("replaced-*"):
                file.rename(folder / file.name.removeprefix("replaced-"))
            raise
        for name in reversed(onnx_file.FILES):
            if (partial / name).exists():
                (partial / name).rename(folder / name)
    return Written(manifest, kept, bool(memories(method)) and not kept, check)


def _relabel(manifest: Manifest, names: list[str], split: Split) -> tuple[list[str], Split]:
    """The names of the new classes, and the images with the model's labels, sorted by them as a run's are."""
    classes = [folded(concept.name) for task in manifest.tasks for concept in task]
    scenario = scenario_of(manifest.scenario)
    # Where an image comes with its task, no two tasks share a class, whatever their classes are called.
    known = {} if scenario.tells_task else {name: label for label, name in enumerate(classes)}
    if not scenario.returning_classes and (again := [name for name in names if folded(name) in known]):
        raise InputError(f"the model already knows {some(again)}. Give a folder of new classes only.")
    new = [name for name in names if folded(name) not in known]
    known |= {folded(name): label for label, name in enumerate(new, len(classes))}
    labels = np.array([known[folded(name)] for name in names])[split.labels]
    return new, replace(split, labels=labels).take(np.argsort(labels, kind="stable"))


def _pool(method: Method, old: Exemplars | None, new: Split) -> Pool:
    """The exemplars, at the rows where the method's memory expects them, and then the new images."""
    form, backbone = ExemplarFormat.of(method), method.backbone
    old = old or Exemplars(torch.zeros(0, dtype=torch.long))
    first_new = len(old.labels)

    def image(row: int) -> Image:
        return old.image(row) if row < first_new else new.image(row - first_new)

    def encode(view: str) -> Callable[[Batch], Tensor]:
        outputs = layout_of(method).outputs
        return lambda batch: backbone.encode_joined(
            batch.images.flip(-1) if view == "flipped" else batch.images, outputs
        )

    labels = torch.cat([old.labels, torch.tensor(new.labels)])
    pool = Pool(labels, backbone.device, loader=ImageLoader(image, backbone), prefetch=True, layout=layout_of(method))
    if not form.views:
        return pool
    stored = [] if old.features_VND is None else [old.features_VND.to(backbone.device)]
    unencoded = pool.take()[first_new if stored else 0 :]
    features_VND = torch.cat([*stored, torch.stack([unencoded.map(encode(view)) for view in form.views])], dim=1)
    return replace(pool, features_VND=features_VND, loader=pool.loader if form.images else None, prefetch=form.images)


def _kept(pool: Pool, rows: Tensor) -> Exemplars:
    if pool.loader:
        return Exemplars.of_images(pool.labels[rows], rows, pool.loader.image)
    assert pool.features_VND is not None
    return Exemplars(pool.labels[rows], pool.features_VND[:, rows])
