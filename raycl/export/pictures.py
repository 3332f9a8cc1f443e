"""Turn the images that a caller holds, in any form, into a tower's input."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from os import PathLike
from typing import cast

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from raycl.backbone.model import Backbone
from raycl.data.files.images import decode, to_rgb, upright
from raycl.errors import InputError
from raycl.export.image_folders import expanded, printable

Picture = str | PathLike[str] | bytes | Image.Image | np.ndarray | Tensor
"""A file's path, a file's content, an open image, or the pixels of one image or of a batch."""
Pictures = Picture | Iterable[Picture]

CHANNELS = (1, 3, 4)
SLACK = 0.25
"""How far preprocessed values may lie beyond black and white, as a share of that range. Resizing overshoots."""


def prepare(
    pictures: Pictures, backbone: Backbone, preprocessed: bool | None, bit_depth: int | None = None
) -> Iterator[Tensor]:
    """Yields a (3, height, width) tensor for each image. `preprocessed` settles what an array of floats holds."""
    single = isinstance(pictures, str | bytes | np.ndarray | Tensor) or not isinstance(pictures, Iterable)
    for number, picture in enumerate([pictures] if single else cast(Iterable[Picture], pictures), 1):
        if isinstance(picture, np.ndarray | Tensor):
            yield from _from_array(picture, backbone, preprocessed)
        else:
            yield backbone.preprocess(_open(picture, number, bit_depth))


def _open(picture: object, number: int, bit_depth: int | None) -> Image.Image:
    try:
        if isinstance(picture, Image.Image):
            return to_rgb(upright(picture), bit_depth)
        if isinstance(picture, bytes):
            return decode(BytesIO(picture), bit_depth)
        if isinstance(picture, str | PathLike):
            return decode(expanded(picture), bit_depth)
    except OSError as error:
        name = printable(picture) if isinstance(picture, str | PathLike) else f"image {number}"
        raise InputError(f"{name} cannot be read ({error.strerror or error}). Give an image file.") from None
    raise InputError(
        f"image {number} is a {type(picture).__name__}. Give paths, files' bytes, PIL images, arrays or tensors."
    )


def _from_array(array: np.ndarray | Tensor, backbone: Backbone, preprocessed: bool | None) -> Iterator[Tensor]:
    if isinstance(array, np.ndarray) and array.dtype.kind not in "iuf":
        raise InputError(f"an array of {array.dtype} holds no pixels. Give uint8 from 0 to 255, or a list.")
    images_BCHW = _channels_first(array)
    if not len(images_BCHW):
        return
    if _is_preprocessed(images_BCHW, backbone, preprocessed):
        yield from images_BCHW.float()
        return
    for image_CHW in images_BCHW:
        pixels_CHW = (image_CHW.float() * 255).round() if image_CHW.is_floating_point() else image_CHW
        pixels = pixels_CHW.to(torch.uint8).permute(1, 2, 0).squeeze(2).numpy()
        yield backbone.preprocess(to_rgb(Image.fromarray(pixels)))


def _channels_first(array: np.ndarray | Tensor) -> Tensor:
    """Where both ends could be the channels, a tensor has them first and an array last, as their libraries do."""
    values = array.detach().cpu() if isinstance(array, Tensor) else torch.from_numpy(array.copy())
    if values.dim() == 2:
        return values[None, None]
    if values.dim() in (3, 4):
        values = values[None] if values.dim() == 3 else values
        first, last = values.shape[1] in CHANNELS, values.shape[3] in CHANNELS
        if first or last:
            return values if first and (isinstance(array, Tensor) or not last) else values.permute(0, 3, 1, 2)
    raise InputError(
        f"an array of shape {tuple(array.shape)} is no image. Give (height, width), (height, width, channels) or "
        "(channels, height, width), with 1, 3 or 4 channels. A batch has one more axis in front, and always a "
        "channel axis."
    )


def _is_preprocessed(images_BCHW: Tensor, backbone: Backbone, stated: bool | None) -> bool:
    shape = (3, *backbone.image_size)
    fits = images_BCHW.is_floating_point() and images_BCHW.shape[1:] == shape
    if stated:
        if not fits:
            raise InputError(f"preprocessed images are floats of shape {shape}. Leave this out.", "preprocessed")
        return True
    low, high = map(float, (images_BCHW if images_BCHW.is_floating_point() else images_BCHW.long()).aminmax())
    if 0 <= low <= high <= (1 if images_BCHW.is_floating_point() else 255):
        if fits and stated is None:
            raise InputError(
                f"floats from 0 to 1 of shape {shape} could be pixels or preprocessed images. Give preprocessed=False "
                "for pixels, or preprocessed=True."
            )
        return False
    black, white = (backbone.image.normalise(Image.new("RGB", (1, 1), colour)) for colour in ("black", "white"))
    slack = SLACK * (white.max() - black.min())
    if fits and stated is None and black.min() - slack <= low <= high <= white.max() + slack:
        return True
    raise InputError(
        f"these images range from {low:.4g} to {high:.4g}. Give pixels as integers from 0 to 255 or floats from 0 "
        f"to 1, or preprocessed floats of shape {shape}."
    )
