"""Image files to upright RGB images."""

from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image, UnidentifiedImageError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".tif", ".tiff", ".webp", ".avif")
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


def decode(file: Path | BinaryIO) -> Image.Image:
    """Decodes by content, whatever the file is called. Raises an OSError with the reason if it cannot."""
    try:
        with Image.open(file, formats=FORMATS) as image:
            if max(image.size) > MAX_ASPECT * min(image.size):
                raise OSError(f"one side is over {MAX_ASPECT} times as long as the other")
            return to_rgb(upright(image))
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
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    if turn is None:
        return image
    turned = image.transpose(turn)
    # Drop the orientation with the other metadata, so that a second call does not turn the image again.
    turned.info = {key: value for key, value in image.info.items() if key == "transparency"}
    return turned


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise OSError("its pixels are floating-point numbers, which have no fixed range")
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit grey to 255, which turns nearly all of it white.
        return image.convert("I").point(lambda value: value / 257 + 0.5).convert("RGB")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")
