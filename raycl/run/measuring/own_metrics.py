"""The figures that a method defines for itself. Its predictor sees no label, and its metric no image."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from raycl.errors import InputError
from raycl.learning.examples import Batch
from raycl.methods.base import Method, Tested
from raycl.metrics.step import OWN_METRIC, require_figure_name
from raycl.run.measuring.evaluate import evaluating
from raycl.run.measuring.scored import Scored


def own_figures(method: Method, scored: Scored) -> dict[str, float]:
    """`scored` has the test images of the tasks so far. A figure that is None or not finite is left out."""
    if type(method).test_metrics is Method.test_metrics:
        return {}
    with evaluating(method):
        predictor = method.predictor()
        logits, *values = _map_all(method, scored, lambda batch: [predictor(batch), *_values(method, batch).values()])
        names = _values(method, scored.examples[:1].batch())
        labels, tasks = scored.label_N[scored.examples.rows], scored.tasks.clone()
        test = Tested(logits.float(), labels, tasks, tuple(method.tasks), dict(zip(names, values, strict=True)))
        figures = type(method).test_metrics(test)
    for name, value in figures.items():
        require_figure_name(name, f"Rename it in {method.name}.test_metrics.")
        if value is not None and torch.as_tensor(value).numel() != 1:
            raise InputError(f"{method.name}.test_metrics gives several numbers for {name}. Give one for each name.")
    known = {name: float(value) for name, value in figures.items() if value is not None}
    return {OWN_METRIC + name: value for name, value in known.items() if math.isfinite(value)}


def _values(method: Method, batch: Batch) -> Mapping[str, Tensor]:
    values = method.test_values(batch)
    for name, rows in values.items():
        if not isinstance(rows, Tensor) or rows.shape[:1] != (len(batch),):
            raise InputError(f"{method.name}.test_values must give {name} as a tensor with a row for each image.")
    return values


def _map_all(method: Method, scored: Scored, function: Callable[[Batch], list[Tensor]]) -> list[Tensor]:
    """`Examples.map` for several results of any types, in one pass. Their bytes travel side by side."""

    def as_bytes(values: Tensor) -> Tensor:
        return values.flatten().contiguous().view(torch.uint8).reshape(len(values), -1).to(method.backbone.device)

    samples = function(scored.examples[:1].batch())
    joined = scored.examples.map(
        lambda batch: torch.cat(list(map(as_bytes, function(batch))), dim=1), scored.batches(method)
    )
    parts = joined.cpu().split([sample.nbytes for sample in samples], dim=1)
    return [
        part.flatten().clone().view(sample.dtype).reshape(-1, *sample.shape[1:])
        for part, sample in zip(parts, samples, strict=True)
    ]
