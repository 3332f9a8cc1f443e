import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from raycl.data.files import images
from raycl.data.files.images import decode

GREY = np.random.RandomState(0).randint(256, size=(6, 8), dtype=np.uint8)
CLEAN = Image.fromarray(GREY).convert("RGB")


def saved(image, format="PNG", **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return io.BytesIO(buffer.getvalue())


@pytest.mark.parametrize(
    ("mode", "format"), [("L", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("RGBA", "PNG"), ("CMYK", "TIFF")]
)
def test_every_mode_gives_the_same_pixels(mode, format):
    assert np.array_equal(decode(saved(Image.fromarray(GREY).convert(mode), format)), CLEAN)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_grey_is_scaled_not_clipped(format):
    assert np.array_equal(decode(saved(Image.fromarray(GREY.astype(np.uint16) * 257), format)), CLEAN)


def test_a_cmyk_jpeg_keeps_its_colour():
    red = decode(saved(Image.new("RGB", (8, 8), (200, 30, 30)).convert("CMYK"), "JPEG"))
    assert red.getpixel((4, 4)) == pytest.approx((200, 30, 30), abs=3)


def test_what_is_transparent_is_white_whatever_colour_it_hides():
    assert decode(saved(Image.new("RGBA", (2, 2), (9, 99, 9, 0)))).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_exif_rotation_is_applied_once(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(decode(saved(CLEAN.transpose(Image.Transpose.ROTATE_90), format, exif=exif)), CLEAN)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_each_orientation_gives_what_pillow_gives(format):
    for orientation in range(10):
        (exif := Image.Exif())[0x0112] = orientation
        expected = ImageOps.exif_transpose(Image.open(saved(CLEAN, format, exif=exif)))
        found = decode(saved(CLEAN, format, exif=exif))
        assert np.array_equal(found, expected) and np.array_equal(images.upright(found), expected)


def test_a_malformed_tag_does_not_keep_an_image_from_being_turned():
    tags = [(0x0112, 3, 1, b"\6\0\0\0"), (0x011A, 2, 3, b"72\0\0")]  # XResolution is text
    exif = (
        b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + b"".join(struct.pack("<HHI4s", *tag) for tag in tags) + bytes(4)
    )
    expected = decode(saved(CLEAN, "JPEG")).transpose(Image.Transpose.ROTATE_270)
    assert np.array_equal(decode(saved(CLEAN, "JPEG", exif=exif)), expected)


def test_a_png_may_be_called_jpeg(tmp_path):
    CLEAN.save(tmp_path / "a.JPEG", "PNG")
    assert np.array_equal(decode(tmp_path / "a.JPEG"), CLEAN)


def test_what_cannot_be_used_gives_its_reason():
    noise = Image.fromarray(np.random.RandomState(0).randint(256, size=(64, 64), dtype=np.uint8))
    assert images.MAX_PIXELS == 2 * Image.MAX_IMAGE_PIXELS
    for file, reason in (
        (io.BytesIO(saved(noise, "JPEG").read(1500)), "truncated"),
        (io.BytesIO(saved(noise).read(1500)), "truncated"),
        (io.BytesIO(b"<html>Not found</html>"), "not an image"),
        (io.BytesIO(b"P5 20000 20000 255 "), "178,956,970 pixels"),
        (saved(Image.new("L", (1, 201))), "200 times as long"),
        (saved(Image.new("F", (2, 2)), "TIFF"), "floating-point"),
    ):
        with pytest.raises(OSError, match=reason):
            decode(file)
