"""A dataset's index: labels and content hashes, with a lazy way to the images or features."""

import hashlib
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from PIL.Image import Image

from raycl.errors import InputError

Examined = tuple[np.ndarray, dict[int, str]]
"""A 64-bit hash of each example's content, and why any of them cannot be used, by position."""


class Source(ABC):
    """Reads examples by row. It is pickled for workers, so it holds only locations, and opens them on first use."""

    @abstractmethod
    def paths(self) -> list[Path]:
        """What a worker must be able to see. Empty if it can fetch the data for itself."""

    @abstractmethod
    def examine(self, rows: np.ndarray) -> Examined:
        """Read these examples, which are in ascending order, as training would."""

    def describe(self, row: int) -> str:
        """How the user can find this example."""
        return f"row {row}"

    def narrowed(self, rows: np.ndarray) -> "Source":
        """The same source, which from now on is asked only for these rows."""
        return self

    def pinned(self, rows: np.ndarray, digests: np.ndarray) -> "Source":
        """The same source, which from now on refuses to read a row whose content has another digest.

        Features and results are stored under the digests that planning saw, so they must come from that content.
        """
        return self


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pinnable(Source):
    """A source whose content may change, or differ between nodes."""

    planned: np.ndarray | None = None
    """The digest that planning saw for each row."""

    def pinned(self, rows: np.ndarray, digests: np.ndarray) -> Self:
        planned = np.zeros(rows.max(initial=0) + 1, digests.dtype)
        planned[rows] = digests
        return replace(self, planned=planned)

    def digest(self, content: bytes) -> int:
        return content_digest(content)

    def check(self, row: int, content: bytes) -> None:
        if self.planned is not None and self.digest(content) != self.planned[row]:
            raise InputError(
                f"{self.describe(row)} has changed since the sweep was planned, or differs on this node. "
                "Make the data the same on every node, then submit again."
            )


class ImageSource(Source):
    @abstractmethod
    def image(self, row: int) -> Image:
        """The row's image, upright and in RGB."""

    def examine(self, rows: np.ndarray) -> Examined:
        return content_digests(self.image(row).tobytes() for row in rows.tolist()), {}


class FeatureSource(Source):
    width: int

    @abstractmethod
    def features(self, rows: np.ndarray) -> np.ndarray:
        """The rows' features, unnormalised and in single precision."""

    def examine(self, rows: np.ndarray) -> Examined:
        features_ND = self.features(rows)
        bad = np.flatnonzero(~(np.isfinite(features_ND.min(1)) & np.isfinite(features_ND.max(1))))
        return content_digests(row.tobytes() for row in features_ND), dict.fromkeys(bad.tolist(), "not finite")


@dataclass(frozen=True, eq=False)
class Split:
    source: Source
    rows: np.ndarray
    """Each example's position in the source."""
    labels: np.ndarray
    digests: np.ndarray
    """A 64-bit hash of each example's content."""
    recordings: np.ndarray | None = None
    """For video frames, a 64-bit number that the frames of one video share."""
    stored_as: "Split | None" = None
    """For a split that is cut to a long tail, mislabelled or shuffled: the ordinary one, whose features it reads."""

    @property
    def groups(self) -> np.ndarray:
        """A number that copies of one image, or frames of one video, share. No split may separate them."""
        return self.digests if self.recordings is None else self.recordings

    @classmethod
    def whole(cls, source: Source, labels: Iterable[int], digests: np.ndarray) -> "Split":
        return cls(source, np.arange(len(digests)), np.fromiter(labels, np.int64), digests)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: np.ndarray) -> "Split":
        recordings = None if self.recordings is None else self.recordings[index]
        return Split(self.source, self.rows[index], self.labels[index], self.digests[index], recordings)

    def positions_in(self, other: "Split") -> np.ndarray:
        """Where each example lies in `other`, which has the same source."""
        order = np.argsort(other.rows)
        return order[np.searchsorted(other.rows, self.rows, sorter=order)]

    def by_class(self, classes: int) -> list[np.ndarray]:
        """The positions of each class's examples, in their own order."""
        order = np.argsort(self.labels, kind="stable")
        return np.split(order, np.searchsorted(self.labels[order], np.arange(1, classes)))

    def image(self, index: int) -> Image:
        assert isinstance(self.source, ImageSource)
        return self.source.image(int(self.rows[index]))

    def describe(self, index: int) -> str:
        return self.source.describe(int(self.rows[index]))


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: tuple[str, ...]
    """Readable names, by the dataset's own labels."""
    train: Split
    test: Split
    order: tuple[int, ...] | None = None
    """The order in which the classes arrive. None if they are shuffled."""
    parts: tuple["Dataset", ...] = ()
    """The datasets that a cross-dataset stream is made of."""
    faults: tuple[InputError, ...] = ()
    """Why it is unfit for training. Unreadable examples are then absent from the splits."""
    has_published_split: bool = False
    """Whether a benchmark's authors divided it into training and test images."""
    left_out: Split | None = None
    """The training examples that were dropped because they are test examples too."""
    cautions: tuple[str, ...] = ()
    """Facts about its splits, for the report. They were logged when it was opened."""
    readings: tuple[str, ...] = ()
    """How its files were read, for `raycl check`."""
    unfit_names: str | None = None
    """Why its class names cannot serve as prompts. Methods that read text are then refused."""


def content_digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little")


def content_digests(contents: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(content_digest, contents), "<u8")


def readable(name: str) -> str:
    """A name with spaces for underscores. Accents are composed, as macOS decomposes those in file names."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split())
