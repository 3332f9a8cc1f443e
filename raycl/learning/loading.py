"""Decode, augment and preprocess images ahead of the tower that reads them."""

import shutil
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor
from torch.utils.data import DataLoader

from raycl.backbone.model import Backbone
from raycl.errors import Damaged, InputError, StorageError
from raycl.learning.randomness import seeded

Draw = tuple[int, int]
"""An image's row, and the seed of its random distortion."""
SHARED_MEMORY = Path("/dev/shm")


@dataclass(frozen=True)
class Crop:
    """A random resized crop, then a random change of colour, a random turn and a random shift."""

    scale: tuple[float, float] = (0.08, 1.0)
    brightness: float = 0.0
    degrees: tuple[float, float] = (0.0, 0.0)
    shift: float = 0.0
    """The largest shift, as a share of the image's side."""
    contrast: float = 0.0
    saturation: float = 0.0
    hue: float = 0.0
    jitter_probability: float = 1.0
    """The probability that the colour is changed at all."""


@dataclass(frozen=True)
class Augmentation:
    flip: bool = False
    crop: Crop | None = None


PLAIN = Augmentation()


@dataclass(frozen=True)
class ImageLoader:
    image: Callable[[int], Image]
    backbone: Backbone
    processes: int = 0
    _idle: list[Any] = field(default_factory=list, init=False, repr=False, compare=False)
    """DataLoaders whose processes wait for the next epoch. A pass that starts within another needs a second one."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # processes cannot be copied

    def batches(self, draws: Sequence[Sequence[Draw]], crop: Crop | None = None) -> Iterator[Tensor]:
        """A batch of preprocessed images on the backbone's device, for each list of draws."""
        source, device = _Batches(self.image, self.backbone, self.processes), self.backbone.device
        if not self.processes or len(draws) < 2:
            yield from (source.load(batch, crop).to(device, non_blocking=True) for batch in draws)
            return
        self.image(draws[0][0][0])  # opens the source once, before the processes fork
        loader = self._idle.pop() if self._idle else self._start(source)
        loader.sampler[:] = [(batch, crop) for batch in draws]
        try:
            for images in loader:
                if isinstance(images, Exception):
                    raise images
                yield torch.as_tensor(images).to(device, non_blocking=True)
        finally:
            self._idle.append(loader)

    def _start(self, source: Any) -> Any:
        return DataLoader(
            source,
            batch_size=None,
            sampler=[],
            collate_fn=lambda images: images,
            num_workers=self.processes,
            persistent_workers=True,
            pin_memory=self.backbone.device.type == "cuda",
            generator=torch.Generator(),
            multiprocessing_context="fork",
        )


@dataclass(frozen=True)
class _Batches:
    image: Callable[[int], Image]
    backbone: Backbone
    processes: int

    def load(self, draws: Sequence[Draw], crop: Crop | None) -> Tensor:
        if crop is None:
            return torch.stack([self.backbone.preprocess(self.image(row)) for row, _ in draws])
        distort, images = _distortion(crop, self.backbone.image_size), []
        for row, seed in draws:
            image = self.image(row)
            with seeded(seed, torch.device("cpu")):
                image = distort(image)
            images.append(self.backbone.image.normalise(image))
        return torch.stack(images)

    def __getitem__(self, request: tuple[Sequence[Draw], Crop | None]) -> Tensor | np.ndarray | Exception:
        """Runs in a loader process. It returns an error, because DataLoader would replace a raised one's message."""
        try:
            images = self.load(*request)
        except (InputError, Damaged, StorageError, OSError, MemoryError) as error:
            return error
        except Exception as error:  # another kind might not survive pickling
            replacement = RuntimeError(f"{type(error).__name__}: {error}")
            replacement.add_note(traceback.format_exc())
            return replacement
        # A tensor travels through shared memory, of which Docker gives 64 MB, and an array through a slower pipe.
        # Each process may place a batch at this moment, and other runs need room too.
        needed = 2 * self.processes * images.nbytes
        has_room = not SHARED_MEMORY.is_dir() or shutil.disk_usage(SHARED_MEMORY).free > needed
        return images if has_room else images.numpy()


def _distortion(crop: Crop, size: tuple[int, int]) -> Callable[[Image], Image]:
    from torchvision import transforms

    cropper = transforms.RandomResizedCrop(size, crop.scale, interpolation=transforms.InterpolationMode.BICUBIC)
    jitter = transforms.ColorJitter(crop.brightness, crop.contrast, crop.saturation, crop.hue)
    if crop.jitter_probability < 1:  # RandomApply draws a number even when it always applies
        jitter = transforms.RandomApply([jitter], crop.jitter_probability)
    move = transforms.RandomRotation(crop.degrees)
    if crop.shift:
        move = transforms.RandomAffine(crop.degrees, translate=(crop.shift, crop.shift))
    return transforms.Compose([cropper, jitter, move])
