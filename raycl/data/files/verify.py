"""Decode and hash each image once, in threads, and remember the result until its file changes."""

import io
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from raycl.data.dataset import Examined, content_digest
from raycl.data.files.images import decode
from raycl.data.progress import progress
from raycl.errors import StorageError
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import key_of

FORMAT = 1
"""Raise it when the cache's layout changes, or when `decode` refuses more than it did."""
THREADS = min(2 * (os.cpu_count() or 1), 16)
BATCH = 256
WORTH_A_BAR = 2000

Contents = Callable[[np.ndarray], Iterator[Path | bytes]]


def stamp(path: str | Path) -> bytes:
    """A file's path, size and times. The change time catches a rewrite that restores the modification time."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a million Path objects are slow)
    except (OSError, ValueError):
        return b""
    return b"%s %d %d %d" % (os.fsencode(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def verify(place: Path, stamps: np.ndarray, contents: Contents) -> Examined:
    """`stamps` has a 64-bit number for each image under `place`, which changes when the image does.

    `contents` yields the images at the positions that it is given. It is asked only for those with new stamps.
    """
    folder, name = Folder.at(cache_folder("digests")), f"{key_of(FORMAT, str(place))}.npz"
    known = _recall(folder, name)
    at = np.searchsorted(known[0], stamps).clip(max=known.shape[1] - 1)
    digests, new = known[1, at], np.flatnonzero(known[0, at] != stamps)
    faults: dict[int, str] = {}
    passed = np.zeros(len(stamps), bool)
    images = zip(new, contents(new), strict=True)
    try:
        with (
            ThreadPoolExecutor(THREADS) as pool,
            progress(f"Checking {len(new):,} images in {place}", len(new), shown=len(new) >= WORTH_A_BAR) as advance,
        ):
            while batch := dict(islice(images, BATCH)):
                for position, outcome in zip(batch, pool.map(_digest, batch.values()), strict=True):
                    if isinstance(outcome, str):
                        faults[int(position)] = outcome
                    else:
                        digests[position], passed[position] = outcome, True
                advance(len(batch))
    finally:  # an interrupted check keeps what it has done
        if passed.any():
            _remember(folder, name, np.hstack([known, np.stack([stamps[passed], digests[passed]])]))
    return digests, faults


def _digest(image: Path | bytes) -> int | str:
    """The hash, or else the reason why the image cannot be used."""
    try:
        content = image.read_bytes() if isinstance(image, Path) else image
        decode(io.BytesIO(content))
    except FileNotFoundError:
        return "missing"
    except (OSError, ValueError) as error:
        return getattr(error, "strerror", None) or str(error)
    return content_digest(content)


def _recall(folder: Folder, name: str) -> np.ndarray:
    """Row 0 has the sorted stamps, and row 1 their digests. An empty cache has one dummy column to index."""
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(io.BytesIO(folder.read(name))) as file:
        return file["known"]
    return np.zeros((2, 1), "<u8")


def _remember(folder: Folder, name: str, known: np.ndarray) -> None:
    np.savez(buffer := io.BytesIO(), format=FORMAT, known=known[:, known[0].argsort()])
    with suppress(StorageError):  # a full cache costs only time
        folder.write(name, buffer.getvalue())
