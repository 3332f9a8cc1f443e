"""What a layout says about a dataset, before any example is read; and the dataset that comes of reading them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from raycl.data.cautions import caution
from raycl.data.classes.name_files import read_classes, read_names
from raycl.data.classes.names import WNID, Lookup, find_classes, in_order, renamed
from raycl.data.dataset import Dataset, Source, Split, readable
from raycl.data.files.text import read_text
from raycl.data.files.verify import EncodedImages
from raycl.data.spec import DatasetSpec
from raycl.data.streams.shot_lists import read_shot_lists
from raycl.data.streams.splits import hold_out
from raycl.errors import InputError, some

OFFENDERS = 50


@dataclass(frozen=True, eq=False)
class Labelled:
    source: Source
    labels: np.ndarray
    """For each row of the source, the position of its class in the listing."""

    def with_bit_depth(self, bit_depth: int | None) -> "Labelled":
        if not isinstance(self.source, EncodedImages):
            return self
        return replace(self, source=replace(self.source, bit_depth=bit_depth))

    def whole(self) -> Split:
        """All of its images, each of which is known to decode."""
        digests, faults = self.source.examine(np.arange(len(self.labels)))
        if unusable := [f"{self.source.describe(row)} ({reason})" for row, reason in sorted(faults.items())]:
            raise InputError(f"these images cannot be read: {some(unusable)}. Restore or remove them.")
        return Split.whole(self.source, self.labels, digests)


@dataclass(frozen=True, eq=False)
class Listing:
    ids: tuple[str, ...]
    """What the data calls each class: its folder, or its label."""
    names: tuple[str, ...]
    train: Labelled
    test: Labelled | None = None
    """If there is none, a share of each class is held out."""
    test_share: float = 0.2
    held_out_by_design: bool = False
    """Whether the benchmark is defined by that held-out share, so that the report need not note it."""
    is_one_video_a_class: bool = False
    """Whether each class's training images are the frames of one video, as in a session of CORe50."""
    subset: tuple[str, ...] | None = None
    order: tuple[str, ...] | None = None
    """Ids that a paper's lists keep, and their order of arrival. The entry's own keys come first."""


def listed_classes(spec: DatasetSpec, key: str, *spellings: Sequence[str]) -> list[str]:
    """The words of `subset` or `order`. `spellings` are the data's ids and names."""
    given = getattr(spec, key)
    return read_classes(spec.file(given, key), key, Lookup(*spellings)) if isinstance(given, Path) else list(given)


def read_listing(listing: Listing, spec: DatasetSpec, shuffled: bool, *, is_domain: bool = False) -> Dataset:
    """Choose and name the classes, then read their examples. A domain may lack examples of some classes."""
    if listing.test and spec.test_share:
        raise InputError("this data has a test split of its own. Remove this key.", "test_share")
    kept = list(range(len(listing.ids)))
    if spec.subset is not None:
        words = listed_classes(spec, "subset", listing.ids, listing.names)
        kept = sorted(find_classes(words, listing.ids, listing.names, "subset"))
    elif listing.subset:
        kept = sorted(find_classes(listing.subset, listing.ids, listing.names, "lists"))
    ids = [listing.ids[label] for label in kept]
    names = tuple(map(readable, _names(spec, listing, kept)))
    order = _order(spec, ids, names, shuffled)
    if listing.order and spec.order is None:
        order = tuple(find_classes([word for word in listing.order if word in ids], ids, names, "lists"))
    trained = np.arange(len(listing.train.labels))
    if spec.shot_lists:
        if listing.test is None:
            raise InputError("these lists choose training images, so the data needs a test split.", "shot_lists")
        trained, arrival = read_shot_lists(spec, listing.train.source, listing.train.labels)
        order = tuple(kept.index(label) for label in arrival if label in kept)

    renumbered = np.full(len(listing.ids), -1)
    renumbered[kept] = np.arange(len(kept))
    train, unusable = _read(listing.train.with_bit_depth(spec.bit_depth), trained, renumbered)
    if listing.is_one_video_a_class:
        video_C = np.zeros(len(ids), train.digests.dtype)
        np.maximum.at(video_C, train.labels, train.digests)
        train = replace(train, recordings=video_C[train.labels])
    if listing.test:
        test, more = _read(listing.test.with_bit_depth(spec.bit_depth), np.arange(len(listing.test.labels)), renumbered)
        unusable += more
    else:
        share = spec.test_share or listing.test_share
        train, test = map(train.take, hold_out(train, train.by_class(len(ids)), share, purpose="test"))
        if not listing.held_out_by_design:
            caution(
                f"{spec.name} is tested on a seeded {share:.0%} of each class's images, as no test split is in use. "
                "`test` names a split, and `test_share` sets the share.",
                logged=not spec.test_share,
            )

    faults = []
    if unusable:
        remedy = "Restore them, or take them out of the data."
        if not (len(train) and len(test)) and unusable[0].endswith("(missing)"):
            remedy += " If a list's paths start from another folder, give it as `image_folder`."
        faults.append(f"these examples cannot be used: {some(unusable, OFFENDERS)}. {remedy}")
    for part, split in () if is_domain else (("training", train), ("test", test)):
        if len(empty := np.flatnonzero(np.bincount(split.labels, minlength=len(ids)) == 0)):
            titles = [ids[i] if ids[i] == names[i] else f"{ids[i]} ({names[i]})" for i in empty]
            faults.append(
                f"these classes have no {part} images: {some(titles, OFFENDERS)}. "
                "Add some, or leave the classes out with `subset`."
            )
    return Dataset(names, train, test, order, faults=tuple(InputError(fault, "root") for fault in faults))


def _names(spec: DatasetSpec, listing: Listing, kept: list[int]) -> tuple[str, ...]:
    given, key = spec.class_names, "class_names"
    ids, names = [listing.ids[label] for label in kept], tuple(listing.names[label] for label in kept)
    if isinstance(given, dict):
        return renamed(given, ids, names)
    if not isinstance(given, Path):
        return names if given is None else in_order(given, ids, "this list", key)
    file = spec.file(given, key)
    # A file may number the classes otherwise than the data does, so WordNet ids come before labels.
    by_wnid = all(map(WNID.fullmatch, listing.names)) and WNID.search(read_text(file, key))
    every = listing.names if by_wnid else listing.ids
    return read_names(file, spec, key, every, [every[label] for label in kept])


def _order(spec: DatasetSpec, ids: list[str], names: tuple[str, ...], shuffled: bool) -> tuple[int, ...] | None:
    if spec.order == "shuffled" or (spec.order is None and shuffled):
        return None
    if spec.order in (None, "unshuffled"):
        return tuple(range(len(ids)))
    order = find_classes(listed_classes(spec, "order", ids, names), ids, names, "order")
    if lacking := sorted(set(range(len(ids))) - set(order)):
        raise InputError(
            f"it lacks these classes: {some([names[label] for label in lacking])}. "
            "Add them, or leave them out with `subset`.",
            "order",
        )
    return tuple(order)


def _read(listed: Labelled, rows: np.ndarray, renumbered: np.ndarray) -> tuple[Split, list[str]]:
    labels = renumbered[listed.labels]
    rows = rows[labels[rows] >= 0]
    digests, faults = listed.source.examine(rows)
    split = Split(listed.source, rows, labels[rows], digests)
    unusable = [f"{split.describe(position)} ({reason})" for position, reason in sorted(faults.items())]
    split = replace(split, source=listed.source.narrowed(rows).pinned(rows, digests))
    return split.take(np.delete(np.arange(len(split)), list(faults))) if faults else split, unusable
