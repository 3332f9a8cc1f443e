"""A method with its stored state, whether that came from a run or from a model's folder."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from raycl.backbone.model import Backbone
from raycl.errors import InputError
from raycl.export.code import code_fields, has_changed
from raycl.export.exemplars import Exemplars
from raycl.export.manifest import Recipe
from raycl.learning.examples import Batch
from raycl.learning.torch_state import clean_torch
from raycl.methods.base import Method, layout_of
from raycl.methods.loading.plugins import Plugin
from raycl.run.learner import build, restore
from raycl.run.measuring.evaluate import evaluating

REFERENCE_IMAGES = 8
TOLERANCE = 1e-3
"""Two computations give the same logits if these differ by at most this share of their range."""

_one_at_a_time = threading.RLock()
"""Adapters and prompts attach to a tower that a server's threads would otherwise share."""


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    method: Method
    plugins: Sequence[Plugin]
    read_exemplars: Callable[[], Exemplars | None]
    """Returns the exemplars' content, if it is stored, and leaves the method's memory numbered to fit it."""
    read_test_images: Callable[[int], list[Image.Image]]
    """Returns at most so many of the run's test images, and none if they are out of reach."""


def choose_device(name: str | None = None) -> torch.device:
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


@contextmanager
def as_in_a_run() -> Iterator[None]:
    """Compute as a run does, without TF32 or the caller's autocast. The caller's settings return afterwards."""
    with _one_at_a_time, clean_torch():
        yield


@contextmanager
def predicting(method: Method) -> Iterator[None]:
    with as_in_a_run(), evaluating(method):
        yield


def batch_of(method: Method, images: Tensor, same_path: bool = False) -> Batch:
    """Preprocessed images, as the method's predictor takes them."""
    return Batch.from_images(images, method.backbone, layout_of(method), same_path)


def rebuild(kind: type[Method], recipe: Recipe, backbone: Backbone, state: Mapping[str, Tensor]) -> Method:
    """The method in its stored state. It predicts each image alone."""
    settings, tasks, classes = kind.Settings.parse(recipe.settings), recipe.planned_tasks, recipe.planned_classes
    with as_in_a_run():
        method = build(kind, settings, backbone, recipe.seed, tasks, per_image=True, classes=classes)
        restore(method, recipe.tasks, state)
    return method


def restore_checked(
    kind: type[Method],
    plugins: Sequence[Plugin],
    recipe: Recipe,
    backbone: Backbone,
    state: Mapping[str, Tensor],
    reference: list[list[float]] | None = None,
) -> tuple[Method, Recipe]:
    """Like `rebuild`, with the recipe for today's code. Changed code is refused unless it reproduces `reference`."""
    refusal = InputError(
        f"{recipe.method} has changed since this was trained, and would not predict as it did. Use the code that "
        "trained it, or submit the sweep again and export the new run."
    )
    changed = has_changed(kind, plugins, recipe)
    try:
        method = rebuild(kind, recipe, backbone, state)
    except RuntimeError as error:  # the state's tensors do not fit the method
        if changed:
            raise refusal from error
        raise
    if changed and not (reference and agree(torch.tensor(reference_logits(method)), torch.tensor(reference)).all()):
        raise refusal
    return method, recipe.model_copy(update=code_fields(kind, plugins, recipe))


def reference_images(count: int = REFERENCE_IMAGES) -> list[Image.Image]:
    """Patches of random colours, coarse to fine. NumPy's legacy generator draws the same in every release."""
    generator = np.random.RandomState(0)
    sides = [3 + index % 8 * 4 for index in range(count)]
    return [Image.fromarray(generator.randint(0, 256, (side, side + 2, 3), dtype=np.uint8)) for side in sides]


def logits_of(method: Method, images: Sequence[Image.Image]) -> Tensor:
    """The logits of a few images, on the CPU."""
    with predicting(method):
        predictor, prepared = method.predictor(), torch.stack(list(map(method.backbone.preprocess, images)))
        return torch.cat([predictor(batch_of(method, part)).float().cpu() for part in prepared.split(16)])


def reference_logits(method: Method) -> list[list[float]]:
    """The logits of `reference_images`, made finite, since JSON has no other numbers."""
    return logits_of(method, reference_images()).nan_to_num().tolist()


def agree(logits_BC: Tensor, expected_BC: Tensor) -> Tensor:
    """For each image, whether the two rows differ by rounding alone."""
    if logits_BC.shape != expected_BC.shape:
        return torch.zeros(len(expected_BC), dtype=torch.bool)
    logits_BC, expected_BC = logits_BC.nan_to_num().double(), expected_BC.nan_to_num().double()
    top_B1 = expected_BC.amax(1, keepdim=True)
    is_ruled_out_BC = expected_BC <= torch.finfo(torch.float32).min
    range_B = top_B1[:, 0] - torch.where(is_ruled_out_BC, top_B1, expected_BC).amin(1)
    return (logits_BC - expected_BC).abs().amax(1) <= TOLERANCE * (range_B + 0.01 * top_B1[:, 0].abs() + 0.01)
