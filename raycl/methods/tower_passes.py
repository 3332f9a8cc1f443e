"""What the image tower outputs while a method predicts. B: batch, P: passes, D: width."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from raycl.backbone.model import Backbone
from raycl.errors import InputError
from raycl.learning.examples import Batch


def tower_passes(predictor: Callable[[Batch], Tensor], batch: Batch, backbone: Backbone) -> Tensor | None:
    """The results of the predictor's calls of `backbone.encode_images`, of shape (B, P, D). None if it makes none.

    Nothing remembered is reused, and a method with branches runs them all.
    """
    whole = Batch(replace(batch.pool, memo=None), batch.rows, loaded=batch.loaded, same_path=True)
    with backbone.image.recording() as results:
        predictor(whole)
    if not results:
        return None
    if any(len(result) != len(batch) for result in results):
        raise InputError(
            "the method passes only some of a batch's images through the image tower at a time, so an image has no one "
            "feature. Define `embedder`, or pass them all where `batch.same_path` is set."
        )
    return torch.stack(results, dim=1).float()
