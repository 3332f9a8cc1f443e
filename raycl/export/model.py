"""Load an exported model, and predict with it."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import torch
from PIL.Image import Image
from torch import Tensor

from raycl.data.files.images import decode, to_rgb, upright
from raycl.errors import InputError
from raycl.export.code import stored_method
from raycl.export.image_folders import expanded, printable
from raycl.export.manifest import Manifest, local_folder
from raycl.export.towers import open_backbone
from raycl.learning.examples import Examples, Pool
from raycl.learning.loading import ImageLoader
from raycl.methods.base import ClassText, Method, layout_of
from raycl.methods.loading.plugins import Plugin
from raycl.run.learner import build, restore
from raycl.run.measuring.evaluate import evaluating, summarise
from raycl.store.checkpoints import get_tensors
from raycl.store.folder import Folder
from raycl.store.runs import RunFolder

log = logging.getLogger(__name__)

Picture = str | PathLike[str] | bytes | Image
"""A file's path, a file's content, or an open image."""

_one_at_a_time = threading.Lock()
"""Adapters and prompts attach to a tower that a server's threads would otherwise share."""


class Prediction(NamedTuple):
    label: str
    confidence: float
    """The label's probability among the model's classes, from 0 to 1."""
    novelty: float
    """Minus the logsumexp of the logits: higher for an image that is unlike every class."""


class Model:
    """What `load` returns."""

    def __init__(self, method: Method) -> None:
        self._method = method
        with _one_at_a_time, evaluating(method):
            self._predictor = method.predictor()

    @property
    def classes(self) -> list[str]:
        """In the order in which they were learned."""
        return [concept.name for concept in self._method.concepts]

    def predict(self, images: Iterable[Picture] | Picture, *, task: int | None = None) -> list[Prediction]:
        """One prediction for each image, which depends on no other. An unreadable image raises an InputError.

        With `task`, which counts from 1, it chooses among that task's classes alone.
        """
        labels = self._labels(task)
        pictures = [images] if isinstance(images, str | PathLike | bytes | Image) else list(images)
        if not pictures:
            return []
        backbone, classes = self._method.backbone, self.classes[labels]
        loader = ImageLoader(lambda row: _open(pictures[row], row), backbone)
        pool = Pool(None, backbone.device, loader=loader, prefetch=True, layout=layout_of(self._method))
        examples = Examples(pool, torch.arange(len(pictures)))
        with _one_at_a_time, evaluating(self._method):
            outcome = examples.map(lambda batch: summarise(self._predictor(batch)[:, labels])).tolist()
        return [Prediction(classes[int(label)], confidence, -total) for label, confidence, total in outcome]

    def _labels(self, task: int | None) -> slice:
        tasks = self._method.tasks
        if task is None:
            return slice(None)
        if not 1 <= task <= len(tasks):
            raise InputError(f"the model has learned tasks 1 to {len(tasks)}. Give one of those.", "task")
        if not all(tasks):
            raise InputError("the model's tasks share their classes. Leave it out.", "task")
        return slice(tasks[task - 1].start, tasks[task - 1].stop)


def load(path: str | PathLike[str], *, device: str | None = None, trust_code: bool = False) -> Model:
    """The model that `raycl export` wrote to `path`, on a GPU if there is one and `device` names no other.

    A model whose method came from a plugin file holds that file, and runs it only with `trust_code`.
    """
    folder = local_folder(str(path))
    return Model(open_method(Manifest.read(folder), folder, choose_device(device), trust_code))


def choose_device(name: str | None = None) -> torch.device:
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def open_method(manifest: Manifest, folder: Path, device: torch.device, trust_code: bool) -> Method:
    files = [folder / name for name in manifest.plugins]
    kind = stored_method(manifest.method, list(map(Plugin.read, files)), trust_code, " and ".join(map(str, files)))
    settings, backbone = kind.Settings.parse(manifest.settings), open_backbone(manifest, folder, device)
    method = build(
        kind,
        settings,
        backbone,
        manifest.seed,
        manifest.planned_tasks,
        per_image=True,
        classes=manifest.planned_classes,
    )
    state = get_tensors(RunFolder(Folder.at(folder)), manifest.state)
    restore_version(method, manifest.tasks, state, manifest.version)
    return method


def restore_version(
    method: Method, tasks: Sequence[Sequence[ClassText]], state: Mapping[str, Tensor], version: int
) -> None:
    """Load a state that this `version` of the method stored."""
    try:
        restore(method, tasks, state)
    except RuntimeError as error:
        if version == method.version:
            raise
        raise InputError(
            f"{method.name} has changed since this was trained, and no longer takes its state. "
            "Submit the sweep again, and export the new run."
        ) from error
    if version != method.version:
        log.warning("%s has changed since this was trained, so its predictions may have too.", method.name)


def _open(picture: Picture, position: int) -> Image:
    try:
        if isinstance(picture, Image):
            return to_rgb(upright(picture))
        return decode(BytesIO(picture) if isinstance(picture, bytes) else expanded(picture))
    except OSError as error:
        name = f"image {position + 1}" if isinstance(picture, bytes | Image) else printable(picture)
        raise InputError(f"{name} cannot be read ({error.strerror or error}). Give an image file.") from None
