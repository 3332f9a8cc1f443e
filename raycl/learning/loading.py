"""Decode, augment and preprocess images ahead of the tower that reads them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor
from torch.utils.data import DataLoader

from raycl.backbone.model import Backbone
from raycl.learning.randomness import seeded

Draw = tuple[int, int]
"""An image's row, and the seed of its random distortion."""


@dataclass(frozen=True)
class Crop:
    """A random resized crop, then a random change of colour, a random turn and a random shift."""

    scale: tuple[float, float] = (0.08, 1.0)
    brightness: float = 0.0
    degrees: tuple[float, float] = (0.0, 0.0)
    shift: float = 0.0
    """At most, as a share of the image's side."""
    contrast: float = 0.0
    saturation: float = 0.0
    hue: float = 0.0
    jitter_probability: float = 1.0
    """Of changing the colour at all."""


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

    def batches(self, draws: Sequence[Sequence[Draw]], crop: Crop | None = None) -> Iterator[Tensor]:
        """A batch of preprocessed images on the backbone's device, for each list of draws."""
        prepare, distort = self.backbone.preprocess, None
        if crop:
            from torchvision import transforms

            bicubic = transforms.InterpolationMode.BICUBIC
            cropper = transforms.RandomResizedCrop(self.backbone.image_size, crop.scale, interpolation=bicubic)
            jitter = transforms.ColorJitter(crop.brightness, crop.contrast, crop.saturation, crop.hue)
            if crop.jitter_probability < 1:  # RandomApply draws a number even when it always applies
                jitter = transforms.RandomApply([jitter], crop.jitter_probability)
            move = transforms.RandomRotation(crop.degrees)
            if crop.shift:
                move = transforms.RandomAffine(crop.degrees, translate=(crop.shift, crop.shift))
            prepare, distort = self.backbone.image.normalise, transforms.Compose([cropper, jitter, move])
        batches: Any = _Batches(self.image, prepare, distort, draws)
        if self.processes and len(draws) > 1:
            self.image(draws[0][0][0])  # opens the source once, before the processes fork
            batches = DataLoader(
                batches,
                batch_size=None,
                num_workers=min(self.processes, len(draws)),
                pin_memory=self.backbone.device.type == "cuda",
                generator=torch.Generator(),
                multiprocessing_context="fork",
            )
        for images in batches:
            yield images.to(self.backbone.device, non_blocking=True)


@dataclass(frozen=True)
class _Batches:
    image: Callable[[int], Image]
    preprocess: Callable[[Image], Tensor]
    distort: Callable[[Image], Image] | None
    draws: Sequence[Sequence[Draw]]

    def __len__(self) -> int:
        return len(self.draws)

    def __getitem__(self, index: int) -> Tensor:
        return torch.stack([self._prepare(row, seed) for row, seed in self.draws[index]])

    def _prepare(self, row: int, seed: int) -> Tensor:
        image = self.image(row)
        if self.distort:
            with seeded(seed, torch.device("cpu")):
                image = self.distort(image)
        return self.preprocess(image)
