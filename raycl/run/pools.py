"""The examples that a run learns from, and those that it is scored on."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from raycl.backbone.model import Backbone
from raycl.data.dataset import ImageSource, Split
from raycl.learning.examples import Examples, Pool
from raycl.learning.loading import ImageLoader
from raycl.run.features import Encoder, Views, training_views
from raycl.run.machine import Machine
from raycl.run.spec import Run

_resident: OrderedDict[object, Tensor] = OrderedDict()
"""The features that this process read last, kept for its next run."""
RESIDENT = 3
DEVICE_BYTES = 2**28
"""A split's features stay on the host if they are larger, so that device memory does not grow with the dataset."""


def open_examples(run: Run, backbone: Backbone, machine: Machine) -> tuple[Examples, Examples]:
    """The training examples and the scored ones, both with labels. A search trial does not open the test split."""
    stream, views = run.inputs.stream, training_views(run)

    def pool(part: str, split: Split, views: Views) -> Pool:
        features_VND = _features(run, part, split, views, machine) if views else None
        loader = None
        if isinstance(split.source, ImageSource):
            loader = ImageLoader(image_of(split), backbone, machine.loaders)
        labels, layout = torch.tensor(split.labels), backbone.layout(run.outputs)
        return Pool(labels, machine.device, features_VND, loader, run.needs.images, layout=layout)

    train = pool("train", stream.train, views)
    if run.scored_on == "validation":
        learned, held_out = map(torch.tensor, stream.validation)
        return train.take(learned), train.take(held_out)
    return train.take(), pool("test", stream.test, views[:1]).take()


def image_of(split: Split) -> Callable[[int], Image]:
    """Like `split.image`, whose split would give the loader of a test pool a way to the labels."""
    assert isinstance(split.source, ImageSource)
    return partial(_image, split.source, split.rows)


def _image(source: ImageSource, rows: np.ndarray, position: int) -> Image:
    return source.image(int(rows[position]))


def _features(run: Run, part: str, split: Split, views: Views, machine: Machine) -> Tensor:
    encoder = Encoder.of(run)
    key = (encoder, run.inputs.stream.key, part, views, machine.device)
    if key not in _resident:
        if len(_resident) == RESIDENT:
            _resident.popitem(last=False)
        features_VND = encoder.read(split, views, machine)
        _resident[key] = features_VND.to(machine.device) if features_VND.nbytes <= DEVICE_BYTES else features_VND
    _resident.move_to_end(key)
    return _resident[key]
