"""Images that are files, however they were listed."""

import io
import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from raycl.data.dataset import Examined, content_digests
from raycl.data.files.download import RECEIPT, FolderDownload
from raycl.data.files.images import decode
from raycl.data.files.text import as_number
from raycl.data.files.verify import THREADS, EncodedImages, stamp, verify
from raycl.data.listing import Labelled, Listing
from raycl.errors import InputError

Entry = tuple[str, str]
"""An image's path from the root, and the id of its class."""


@dataclass(frozen=True, eq=False, repr=False)
class Files(EncodedImages):
    """Image files. Their paths are joined in one buffer, as each forked loader would copy a million strings."""

    root: Path
    text: bytes
    bounds: np.ndarray
    download: FolderDownload | None = None
    """How a node that lacks `root` gets it."""

    def _path(self, row: int) -> str:
        return os.path.join(self.root, os.fsdecode(self.text[self.bounds[row] : self.bounds[row + 1]]))  # noqa: PTH118

    def paths(self) -> list[Path]:
        return [] if self.download else [Path(self._path(0))]

    def describe(self, row: int) -> str:
        return self._path(row).encode(errors="backslashreplace").decode()

    def image(self, row: int) -> Image.Image:
        if self.download:
            self.download.into(self.root.parent)
        self.check(row, content := Path(self._path(row)).read_bytes())
        return decode(io.BytesIO(content), self.bit_depth)

    def examine(self, rows: np.ndarray) -> Examined:
        def stamps(some_rows: np.ndarray) -> np.ndarray:
            return content_digests(stamp(self._path(row)) for row in some_rows)

        with ThreadPoolExecutor(THREADS) as pool:
            every = np.concatenate(list(pool.map(stamps, np.array_split(rows, THREADS))))
        return verify(
            self.root, every, lambda positions: (Path(self._path(row)) for row in rows[positions]), self.bit_depth
        )


def image_paths(
    root: Path, paths: Sequence[str], folders: Sequence[str], file: Path, complete: Callable[[str], str] = str
) -> list[str]:
    """A list's paths from `root`. They start from that one of `folders` in which the most images exist.

    A path that starts with a slash may be absolute, or start from a folder too. `complete` adds a missing suffix.
    """
    places = {os.path.realpath(root / folder): folder for folder in reversed(folders) if (root / folder).is_dir()}
    starts = [f"{folder}/" if folder else "" for folder in dict.fromkeys(folders) if folder in places.values()]
    starts = starts or [f"{folders[0]}/"]

    def each_reading() -> Iterator[list[str]]:
        for start in starts:
            yield [complete(path if path.startswith("/") else start + path) for path in paths]
            if any(path.startswith("/") for path in paths):
                yield [complete(start + path.lstrip("/")) for path in paths]

    best, most, rival = list(paths), -1, None
    for candidate in each_reading():
        found = sum(os.path.isfile(f"{root}/{path}" if path[:1] != "/" else path) for path in candidate)  # noqa: PTH113
        if found > most:
            best, most, rival = candidate, found, None
        elif found == most > 0 and os.path.realpath(root / candidate[0]) != os.path.realpath(root / best[0]):
            rival = candidate
    if rival:
        raise InputError(
            f"{file} lists {paths[0]}, which may be {root / best[0]} or {root / rival[0]}. "
            "Say with this key which folder its paths start from.",
            "image_folder",
        )
    return best


def sorted_ids(ids: Iterable[str]) -> list[str]:
    """Sort labels by value if all are numbers, and otherwise as text, like folders."""
    numbers = {word: as_number(word) for word in ids}
    return sorted(numbers) if None in numbers.values() else sorted(numbers, key=lambda word: numbers[word] or 0)


def list_files(
    root: Path, train: Iterable[Entry], test: Iterable[Entry] | None, ids: Sequence[str] | None = None
) -> Listing:
    """The listing of these entries. Without `ids`, the classes are those that the entries have."""
    met: dict[str, int] = {}

    def gather(entries: Iterable[Entry]) -> Labelled:
        text, bounds, labels = bytearray(), array("q", [0]), array("q")
        for path, word in entries:
            text += os.fsencode(path)
            bounds.append(len(text))
            labels.append(met.setdefault(word, len(met)))
        return Labelled(Files(root, bytes(text), np.array(bounds)), np.array(labels))

    splits = [gather(entries) for entries in (train, test) if entries is not None]
    ids = tuple(sorted_ids(met) if ids is None else ids)
    position = {word: index for index, word in enumerate(ids)}
    renumbered = np.array([position[word] for word in met], np.int64)
    first, *second = (replace(split, labels=renumbered[split.labels]) for split in splits)
    return Listing(ids, ids, first, second[0] if second else None)


def fetchable(listing: Listing, download: FolderDownload) -> Listing:
    """Mark files that raycl downloaded, so that other nodes download them too and need no shared disk."""

    def mark(split: Labelled) -> Labelled:
        files = split.source
        if isinstance(files, Files) and files.root.name == download.folder and (files.root / RECEIPT).is_file():
            return replace(split, source=replace(files, download=download))
        return split

    return replace(listing, train=mark(listing.train), test=listing.test and mark(listing.test))
