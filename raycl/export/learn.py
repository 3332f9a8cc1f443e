"""Teach an exported model one more task, from a folder of images."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from PIL.Image import Image
from torch import Tensor

from raycl.data.classes.names import folded
from raycl.data.classes.templates import fill
from raycl.data.dataset import Split
from raycl.errors import Diverged, InputError, some
from raycl.export.exemplars import ExemplarFormat, Exemplars, compact, memories
from raycl.export.image_folders import read_classes
from raycl.export.manifest import Manifest
from raycl.export.model import choose_device, open_method
from raycl.learning.examples import Batch, Pool
from raycl.learning.loading import ImageLoader
from raycl.methods.base import ClassText, Method, layout_of
from raycl.run.learner import next_task, teach
from raycl.run.measuring.evaluate import evaluating
from raycl.store.checkpoints import get_tensors, put_tensors
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import key_of
from raycl.store.runs import RunFolder


def learn_folder(folder: Path, images: Path, trust_code: bool = False) -> tuple[Manifest, Exemplars | None]:
    """Nothing that the old model needs is touched until the new one is whole."""
    with FileLock(cache_folder("locks") / key_of(str(folder.resolve()))):  # a second lesson builds on the first
        manifest, files = Manifest.read(folder), RunFolder(Folder.at(folder))
        names, split = read_classes(images)
        names, split = _relabel(manifest, names, split)
        method = open_method(manifest, folder, choose_device(), trust_code)
        method.check(method.settings, method.backbone.weights, [*map(len, manifest.tasks), len(names)])
        if memories(method) and not manifest.exemplars:
            raise InputError(
                f"{method.name} replays exemplars, and this model has none. Export it again without --no-exemplars."
            )

        old = Exemplars.unpack(get_tensors(files, manifest.exemplars)) if manifest.exemplars else None
        pool = _pool(method, old, split)
        concepts = [ClassText(name, fill(tuple(manifest.templates), name)) for name in names]
        task = next_task(
            method, len(concepts), pool.take(), rows=range(len(old.labels) if old else 0, len(pool.labels))
        )
        teach(method, concepts, task, manifest.seed)
        with evaluating(method):  # the loss does not show what the last update did
            if not task.train[:1].map(method.predictor()).isfinite().all():
                raise Diverged("Predictions are not finite after this task.")

        kept = _kept(pool, compact(method)) if memories(method) else None
        changes = {
            "tasks": [*manifest.tasks, concepts],
            "state": put_tensors(files, "state", method.state_dict()),
            "exemplars": put_tensors(files, "exemplars", kept.pack()) if kept else None,
        }
        (manifest := manifest.model_copy(update=changes)).write(folder)
    return manifest, kept


def _relabel(manifest: Manifest, names: list[str], split: Split) -> tuple[list[str], Split]:
    """The names of the new classes, and the images with the model's labels, sorted by them as a run's are."""
    classes = [folded(concept.name) for task in manifest.tasks for concept in task]
    # In the `task` scenario each task has classes of its own, whatever they are called.
    known = {} if manifest.scenario == "task" else {name: label for label, name in enumerate(classes)}
    if manifest.scenario != "domain" and (again := [name for name in names if folded(name) in known]):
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
