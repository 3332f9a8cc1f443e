"""Image files to upright RGB images."""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".tif", ".tiff", ".webp", ".avif")
OTHER_SUFFIXES = (".heic", ".heif", ".jp2", ".jxl", ".dcm", ".exr", ".svg", ".jpe", ".mpo", ".pnm", ".pbm")
"""Also images, so a class folder never drops them. Those in a format that is not read are refused."""
MAX_PIXELS = 178_956_970
"""Pillow's own limit."""
MAX_ASPECT = 200
"""Preprocessing enlarges the short side, so a thin strip can take gigabytes."""
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What sets an image upright, by its EXIF orientation."""


class Decoded(NamedTuple):
    image: Image.Image
    peak: int
    """The largest value of a 16-bit image, and at least 1. It is 0 for an image of 8 bits."""
    is_deep_colour: bool
    """Whether it has 16 bits a colour. Pillow keeps only the upper 8 of those."""


def decode(file: Path | BinaryIO, bit_depth: int | None = None) -> Image.Image:
    """Decodes by content, whatever the file is called. Raises an OSError with the reason if it cannot."""
    return decode_and_measure(file, bit_depth).image


def decode_and_measure(file: Path | BinaryIO, bit_depth: int | None = None) -> Decoded:
    try:
        with Image.open(file, formats=FORMATS) as image:
            if max(image.size) > MAX_ASPECT * min(image.size):
                raise OSError(f"one side is over {MAX_ASPECT} times as long as the other")
            is_grey = image.mode.startswith("I")
            is_deep_colour = not is_grey and any(re.search(";16[BLN]", str(tile[3])) for tile in image.tile)
            rgb, peak = to_rgb(upright(image), bit_depth), 0
            if is_grey or is_deep_colour:
                peak = max(int(np.asarray(image).max()), 1) if is_grey else 256 * int(np.asarray(rgb).max()) + 255
            return Decoded(rgb, peak, is_deep_colour)
    except UnidentifiedImageError:
        raise UnidentifiedImageError("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise OSError(f"over the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files
        raise OSError(f"damaged: {error}") from None


def upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation. Pillow's `exif_transpose` rewrites all tags, and fails on a malformed one."""
    image.load()  # this turns a TIFF by itself, and removes its tag
    try:
        turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata raises many kinds of error, and leaves the pixels sound
        return image
    if turn is None:
        return image
    turned = image.transpose(turn)
    # Drop the orientation with the other metadata, so that a second call does not turn the image again.
    turned.info = {key: value for key, value in image.info.items() if key == "transparency"}
    return turned


def to_rgb(image: Image.Image, bit_depth: int | None = None) -> Image.Image:
    """`bit_depth` is the number of bits that the values of a 16-bit grey image use."""
    if image.mode == "F":
        raise OSError("its pixels are floating-point numbers, which have no fixed range")
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit grey to 255, which turns nearly all of it white.
        if (values := np.asarray(image)).min() < 0 or values.max() >= 2**16:
            raise OSError("its values are negative or have over 16 bits, so they have no fixed range")
        step = (2 ** (bit_depth or 16) - 1) / 255
        return image.convert("I").point(lambda value: value / step + 0.5).convert("RGB")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")
