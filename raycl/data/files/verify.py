"""Decode and hash each image once, in threads, and remember the result until its file changes."""

import io
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from raycl.data.dataset import Examined, ImageSource, Pinnable, content_digest
from raycl.data.files.images import decode_and_measure
from raycl.data.progress import progress
from raycl.errors import InputError, StorageError
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import key_of

FORMAT = 2
"""Raise it when the cache's layout changes, or when `decode` refuses more than it did."""
THREADS = min(2 * (os.cpu_count() or 1), 16)
BATCH = 256
WORTH_A_BAR = 2000
FULL_RANGE = 2**14
"""If most 16-bit images stay under this value, they come from a sensor of 14 bits or fewer."""

Contents = Callable[[np.ndarray], Iterator[Path | bytes]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EncodedImages(Pinnable, ImageSource):
    """Images that are held as image files' bytes."""

    bit_depth: int | None = None

    def digest(self, content: bytes) -> int:
        return content_digest(content) ^ _unused_bits(self.bit_depth)


def _unused_bits(bit_depth: int | None) -> int:
    """This number enters each digest, because features are stored by digest, and the depth changes the pixels."""
    return 16 - (bit_depth or 16)


def stamp(path: str | Path) -> bytes:
    """A file's path, size and times. The change time catches a rewrite that restores the modification time."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a million Path objects are slow)
    except (OSError, ValueError):
        return b""
    return b"%s %d %d %d" % (os.fsencode(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def verify(place: Path, stamps: np.ndarray, contents: Contents, bit_depth: int | None) -> Examined:
    """`stamps` has a 64-bit number for each image under `place`, which changes when the image does.

    `contents` yields the images at the positions that it is given. It is asked only for those with new stamps.
    """
    folder, name = Folder.at(cache_folder("digests")), f"{key_of(FORMAT, str(place))}.npz"
    known = _recall(folder, name)
    at = np.searchsorted(known[0], stamps).clip(max=known.shape[1] - 1)
    facts, new = known[1:, at], np.flatnonzero(known[0, at] != stamps)
    faults: dict[int, str] = {}
    passed = np.zeros(len(stamps), bool)
    images = zip(new, contents(new), strict=True)
    try:
        with (
            ThreadPoolExecutor(THREADS) as pool,
            progress(f"Checking {len(new):,} images in {place}", len(new), shown=len(new) >= WORTH_A_BAR) as advance,
        ):
            while batch := dict(islice(images, BATCH)):
                for position, outcome in zip(batch, pool.map(_inspect, batch.values()), strict=True):
                    if isinstance(outcome, str):
                        faults[int(position)], facts[:, position] = outcome, 0
                    else:
                        facts[:, position], passed[position] = np.array(outcome, np.uint64), True
                advance(len(batch))
    finally:  # an interrupted check keeps what it has done
        if passed.any():
            _remember(folder, name, np.hstack([known, np.vstack([stamps[passed], facts[:, passed]])]))
    digests, peaks, is_deep_colour = facts
    faults |= _depth_faults(place, peaks, is_deep_colour.astype(bool), bit_depth)
    return digests ^ np.uint64(_unused_bits(bit_depth)), faults


def _depth_faults(place: Path, peaks: np.ndarray, is_deep_colour: np.ndarray, bit_depth: int | None) -> dict[int, str]:
    """The 16-bit images that do not fit `bit_depth`. Without that key, they must use most of their range."""
    if bit_depth is None and peaks.any() and np.median(peaks[peaks > 0]) < FULL_RANGE:
        largest = int(peaks[peaks < FULL_RANGE].max())
        raise InputError(
            f"most 16-bit images in {place} have no value over {largest:,}, of 65,535, and would be nearly black. "
            f"Give the bits that they use, such as `bit_depth: {max(largest.bit_length(), 8)}`, or convert them to "
            "8 bits.",
            "bit_depth",
        )
    if bit_depth in (None, 16):
        return {}
    too_large = dict.fromkeys(np.flatnonzero(peaks >> np.uint64(bit_depth)).tolist(), f"values over {bit_depth} bits")
    colour = "`bit_depth` serves only grey images, so convert it to 8 bits a colour"
    return too_large | dict.fromkeys(np.flatnonzero(is_deep_colour).tolist(), colour)


def _inspect(image: Path | bytes) -> tuple[int, int, bool] | str:
    """The image's digest, peak and `is_deep_colour`; or else the reason why the image cannot be used."""
    try:
        content = image.read_bytes() if isinstance(image, Path) else image
        decoded = decode_and_measure(io.BytesIO(content))
    except FileNotFoundError:
        return "missing"
    except (OSError, ValueError) as error:
        return getattr(error, "strerror", None) or str(error)
    return content_digest(content), decoded.peak, decoded.is_deep_colour


def _recall(folder: Folder, name: str) -> np.ndarray:
    """Row 0 has the sorted stamps, and the others what `_inspect` found. An empty cache has a dummy column."""
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(io.BytesIO(folder.read(name))) as file:
        return file["known"]
    return np.zeros((4, 1), "<u8")


def _remember(folder: Folder, name: str, known: np.ndarray) -> None:
    np.savez(buffer := io.BytesIO(), format=FORMAT, known=known[:, known[0].argsort()])
    with suppress(StorageError):  # a full cache costs only time
        folder.write(name, buffer.getvalue())
