"""Load a run or an exported model, and predict with it."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from os import PathLike
from typing import NamedTuple

import torch
from torch import Tensor

from raycl.errors import InputError
from raycl.export.from_folder import open_folder
from raycl.export.from_run import RunOptions, open_run
from raycl.export.manifest import FILE
from raycl.export.pictures import Pictures, prepare
from raycl.export.trained import Trained, as_in_a_run, batch_of, choose_device, predicting
from raycl.learning.examples import IMAGE_BATCH, Batch
from raycl.methods.base import Method
from raycl.run.measuring.evaluate import summarise
from raycl.store.folder import Folder
from raycl.store.runs import RunFolder


class Prediction(NamedTuple):
    label: str
    confidence: float
    """The label's probability among the model's classes, from 0 to 1."""
    novelty: float
    """Minus the logsumexp of the logits: higher for an image that is unlike every class."""


class Candidate(NamedTuple):
    label: str
    probability: float


class Model:
    """A trained method, as `load` returns it. Each image's result depends on no other image.

    `images` is one image or many: paths, files' bytes, PIL images, arrays or tensors. Pixels are integers from 0 to
    255, or floats from 0 to 1. Floats may also be what `preprocess` returns; where both are possible, `preprocessed`
    must say which. An image that cannot be read raises an InputError.
    """

    def __init__(self, method: Method, bit_depth: int | None = None) -> None:
        self._bit_depth = bit_depth
        self.module = method.eval()
        """The method itself: a torch module in evaluation mode, with its `settings`, `tasks` and `backbone`."""
        with predicting(method):
            self._predictor = method.predictor()

    @property
    def classes(self) -> list[str]:
        """The classes' names, in the order in which they were learned."""
        return [concept.name for concept in self.module.concepts]

    def predict(
        self, images: Pictures, *, task: int | None = None, preprocessed: bool | None = None
    ) -> list[Prediction]:
        """Each image's likeliest class. With `task`, which counts from 1, among that task's classes alone."""
        labels = self._labels(task)
        outcome = summarise(self.logits(images, preprocessed=preprocessed)[:, labels]).tolist()
        classes = self.classes[labels]
        return [Prediction(classes[int(label)], confidence, -total) for label, confidence, total in outcome]

    def top_k(
        self, images: Pictures, k: int = 5, *, task: int | None = None, preprocessed: bool | None = None
    ) -> list[list[Candidate]]:
        """Each image's `k` likeliest classes, the likeliest first. A model with fewer classes gives them all."""
        if k < 1:
            raise InputError(f"{k} classes cannot be listed. Give 1 or more.", "k")
        labels = self._labels(task)
        logits_BC, classes = self.logits(images, preprocessed=preprocessed)[:, labels], self.classes[labels]
        ranked_BK = logits_BC.argsort(dim=1, descending=True, stable=True)[:, :k]
        rows = zip(ranked_BK.tolist(), logits_BC.softmax(1).gather(1, ranked_BK).tolist(), strict=True)
        return [[Candidate(classes[label], share) for label, share in zip(*row, strict=True)] for row in rows]

    def logits(self, images: Pictures, *, preprocessed: bool | None = None) -> Tensor:
        """A tensor on the CPU, with a row for each image and a column for each of `classes`."""
        parts = self._map(self._predictor, images, preprocessed)
        return torch.cat(parts) if parts else torch.zeros(0, len(self.classes))

    def features(self, images: Pictures, *, preprocessed: bool | None = None) -> Tensor:
        """A tensor on the CPU, with a row for each image: the image tower's output, as the method runs the tower.

        A method with several branches has theirs side by side. See `Method.embedder`.
        """
        parts = self._map(self._embedder, images, preprocessed)
        return torch.cat(parts) if parts else self.features(torch.zeros(8, 8))[:0]

    def preprocess(self, images: Pictures, *, preprocessed: bool | None = None) -> Tensor:
        """The tower's input: a tensor on the CPU, of shape (batch, 3, height, width)."""
        backbone = self.module.backbone
        prepared = list(prepare(images, backbone, preprocessed, self._bit_depth))
        return torch.stack(prepared) if prepared else torch.zeros(0, 3, *backbone.image_size)

    def batch(self, images: Pictures, *, preprocessed: bool | None = None) -> Batch:
        """The images as one `Batch` without labels, to pass to the functions of `module`."""
        return batch_of(self.module, self.preprocess(images, preprocessed=preprocessed))

    @cached_property
    def _embedder(self) -> Callable[[Batch], Tensor]:
        with predicting(self.module):
            return self.module.embedder()

    def _map(self, function: Callable[[Batch], Tensor], images: Pictures, preprocessed: bool | None) -> list[Tensor]:
        """The function's result for each batch. Only one batch of images is in memory at a time."""
        prepared, results = prepare(images, self.module.backbone, preprocessed, self._bit_depth), []
        while part := list(islice(prepared, IMAGE_BATCH)):
            with predicting(self.module):
                results.append(function(batch_of(self.module, torch.stack(part).float())).float().cpu())
        return results

    def _labels(self, task: int | None) -> slice:
        tasks = self.module.tasks
        if task is None:
            return slice(None)
        if not 1 <= task <= len(tasks):
            raise InputError(f"the model has learned tasks 1 to {len(tasks)}. Give one of those.", "task")
        if not all(tasks):
            raise InputError("the model's tasks share their classes. Leave it out.", "task")
        return slice(tasks[task - 1].start, tasks[task - 1].stop)


def load(
    path: str | PathLike[str],
    *,
    step: int | None = None,
    device: str | None = None,
    trust_code: bool = False,
    backbone: str | PathLike[str] | None = None,
    per_image: bool = False,
) -> Model:
    """The model in a run's folder, or in one that `raycl export` wrote. With `step`, as it was after that task.

    It runs on a GPU if there is one and `device` names no other. A plugin's stored source runs only with `trust_code`.
    For a run, `backbone` is the new path of a backbone that has moved, and `per_image` accepts a run that was scored
    in batches.
    """
    options = RunOptions(backbone=backbone, per_image=per_image)
    trained = open_trained(str(path), choose_device(device), step, trust_code, options)
    return Model(trained.method, trained.recipe.bit_depth)


def open_trained(
    address: str, device: torch.device, step: int | None, trust_code: bool, options: RunOptions
) -> Trained:
    """The method in a model's folder, or else in a run's."""
    if address.startswith("runs:/"):
        raise InputError(f"{address} is in MLflow. Make a model of it with `raycl export {address} FOLDER`.")
    folder = Folder.at(address)
    with as_in_a_run():
        if not (folder.path and FILE in folder.files()):
            return open_run(RunFolder(folder), device, step, trust_code, options)
        if options.backbone or options.data:
            raise InputError(f"{folder} is a model, which holds its backbone and needs no data. Leave their paths out.")
        return open_folder(folder.path, device, step, trust_code)
