"""Several datasets' examples behind one source, for streams that cross datasets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from raycl.data.dataset import FeatureSource, ImageSource, Source, Split
from raycl.errors import InputError


@dataclass(frozen=True, eq=False)
class _Joined(Source):
    """With n sources, row r is row r // n of source r % n."""

    sources: tuple[Any, ...]

    def paths(self) -> list[Path]:
        return [path for source in self.sources for path in source.paths()]

    def describe(self, row: int) -> str:
        part_row, part = divmod(row, len(self.sources))
        return self.sources[part].describe(part_row)


class JoinedImages(_Joined, ImageSource):
    def image(self, row: int) -> Image:
        part_row, part = divmod(row, len(self.sources))
        return self.sources[part].image(part_row)


@dataclass(frozen=True, eq=False)
class JoinedFeatures(_Joined, FeatureSource):
    width: int

    def features(self, rows: np.ndarray) -> np.ndarray:
        features_ND = np.empty((len(rows), self.width), np.float32)
        part_row, part = np.divmod(rows, len(self.sources))
        for index, source in enumerate(self.sources):
            features_ND[part == index] = source.features(part_row[part == index])
        return features_ND


def join(splits: Sequence[Split], classes: Sequence[int]) -> Split:
    """Concatenate the splits. The labels of each are raised by the sum of `classes` of those before it."""
    sources = tuple(split.source for split in splits)
    widths = [source.width if isinstance(source, FeatureSource) else None for source in sources]
    if len(set(widths)) > 1:
        kinds = ", ".join(f"features of width {width}" if width else "images" for width in widths)
        raise InputError(f"they hold {kinds}. Give images for all, or one backbone's features for all.", "parts")
    has_videos = any(split.recordings is not None for split in splits)
    return Split(
        JoinedFeatures(sources, widths[0]) if widths[0] else JoinedImages(sources),
        np.concatenate([split.rows * len(splits) + index for index, split in enumerate(splits)]),
        np.concatenate([split.labels + first for split, first in zip(splits, accumulate([0, *classes]), strict=False)]),
        np.concatenate([split.digests for split in splits]),
        np.concatenate([split.groups for split in splits]) if has_videos else None,
    )
