import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from raycl.data.files import images
from raycl.data.files.images import decode
from tests.data.miniatures import put
from tests.data.support import dataset_of, refusal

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
        (saved(Image.new("I", (2, 2), -1000), "TIFF"), "negative"),
        (saved(Image.new("F", (2, 2)), "TIFF"), "floating-point"),
    ):
        with pytest.raises(OSError, match=reason):
            decode(file)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
def test_an_orientation_that_cannot_be_read_counts_as_none(format):
    file, expected = saved(CLEAN, format, exif=b"Exif\0\0no TIFF header"), decode(saved(CLEAN, format))
    assert np.array_equal(decode(file), expected) and np.array_equal(images.upright(Image.open(file)), expected)


def write_deep(root, encode):
    """Two classes of different shifts of one image. `encode` makes a file of its 8-bit values."""
    for shift, place in enumerate(("train/a", "train/b", "test/a", "test/b")):
        put(root / place / "0.png", encode(np.roll(GREY, shift)))
    return root


def grey_of(bits):
    return lambda grey: saved(Image.fromarray((grey / 255 * (2**bits - 1)).round().astype(np.uint16))).read()


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_a_sixteen_bit_file_must_be_stated_and_then_keep_their_contrast(tmp_path, bits):
    root = write_deep(tmp_path, grey_of(bits))
    assert f"`bit_depth: {bits}`" in refusal(root) == refusal(root)  # the second answer comes from the cache
    stated, whole = (dataset_of(root, bit_depth=depth).train for depth in (bits, 16))
    assert np.array_equal(stated.image(0), CLEAN) and np.max(whole.image(0)) <= 64
    assert not set(stated.digests) & set(whole.digests)
    assert f"values over {bits - 1} bits" in refusal(root, bit_depth=bits - 1)


def test_images_that_use_all_sixteen_bits_need_no_key(tmp_path):
    plain, stated = (dataset_of(write_deep(tmp_path, grey_of(16)), bit_depth=depth).train for depth in (None, 16))
    assert np.array_equal(plain.image(0), CLEAN) and np.array_equal(plain.digests, stated.digests)


def test_ten_bits_a_colour_are_refused(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    def encode(grey):
        rows = b"".join(b"\0" + (4 * row.repeat(3).astype(int)).astype(">u2").tobytes() for row in grey)
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 6, 16, 2, 0, 0, 0))
        return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")

    assert "nearly black" in refusal(write_deep(tmp_path, encode))
    assert "convert it to 8 bits a colour" in refusal(tmp_path, bit_depth=10)
