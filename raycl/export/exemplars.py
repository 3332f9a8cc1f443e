"""A replay method's exemplars. In a run they are rows of the training split; a model holds their content.

What a memory keeps beside each row, such as logits, is part of the method's state.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Self

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from raycl.blocks.memory import KeptExamples
from raycl.data.files.images import decode
from raycl.methods.base import Method


@dataclass(frozen=True)
class ExemplarFormat:
    """The form in which a method, with its first stage, reads training examples."""

    images: bool
    views: tuple[str, ...]
    """The views, plain or flipped, whose frozen features it reads."""

    @classmethod
    def of(cls, method: Method) -> Self:
        needs, augmentation = method.needs(method.settings), method.augmentation
        varied = needs.features and needs.augmented
        images = needs.images or (varied and augmentation.crop is not None)
        views = ("plain", "flipped")[: needs.features + (varied and augmentation.flip and not augmentation.crop)]
        stage = cls.of(method.stage) if method.stage else cls(False, ())
        return cls(images or stage.images, max(views, stage.views, key=len))


def memories(method: Method) -> list[KeptExamples]:
    return [module for module in method.modules() if isinstance(module, KeptExamples) and len(module.rows)]


def image_buffers(method: Method) -> list[str]:
    """The stored buffers that have the shape of images, as where a user's method keeps `batch.images`."""
    shape, stored = (3, *method.backbone.image_size), method.state_dict()
    buffers = method.named_buffers()
    return [name for name, values in buffers if name in stored and values.numel() and values.shape[-3:] == shape]


def compact(method: Method) -> Tensor:
    """Renumber the method's exemplars from zero, and return the rows that they had."""
    rows = torch.cat([memory.rows for memory in memories(method)]).unique()
    for memory in memories(method):
        memory.rows = torch.searchsorted(rows, memory.rows)
    return rows.cpu()


@dataclass(frozen=True)
class Exemplars:
    """Either images, or features of shape (views, examples, width)."""

    labels: Tensor
    features_VND: Tensor | None = None
    pngs: tuple[bytes, ...] = ()

    @classmethod
    def of_images(cls, labels: Tensor, rows: Tensor, image: Callable[[int], Image]) -> Self:
        def png(row: int) -> bytes:
            image(row).save(file := BytesIO(), "PNG")  # lossless, so that later training sees what the run saw
            return file.getvalue()

        return cls(labels, pngs=tuple(map(png, rows.tolist())))

    def image(self, row: int) -> Image:
        return decode(BytesIO(self.pngs[row]))

    def pack(self) -> dict[str, Tensor]:
        if self.features_VND is not None:
            return {"labels": self.labels, "features": self.features_VND}
        files = {f"png.{row}": torch.tensor(np.frombuffer(png, np.uint8)) for row, png in enumerate(self.pngs)}
        return {"labels": self.labels, **files}

    @classmethod
    def unpack(cls, tensors: Mapping[str, Tensor]) -> Self:
        labels = tensors["labels"]
        if "features" in tensors:
            return cls(labels, tensors["features"])
        return cls(labels, pngs=tuple(tensors[f"png.{row}"].numpy().tobytes() for row in range(len(labels))))
