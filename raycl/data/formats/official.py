"""The layouts in which benchmarks are published. benchmarks/catalogue.py describes each benchmark with these."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from raycl.data.cautions import caution
from raycl.data.classes.names import by_id
from raycl.data.classes.templates import PHOTO
from raycl.data.files.download import FolderDownload
from raycl.data.files.text import read_lines
from raycl.data.formats import TESTS
from raycl.data.formats.coop import read_coop
from raycl.data.formats.files import Entry, fetchable, list_files
from raycl.data.formats.folder import list_folders, subfolders, walk
from raycl.data.formats.matlab import read_matlab
from raycl.data.formats.packed import Torchvision, list_packed
from raycl.data.layouts import absent, detect_format, open_layout, rooted
from raycl.data.listing import OFFENDERS, Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some, suggest
from raycl.settings import match_name

COOP_FILE = "split_zhou_*.json"

Reader = Callable[[DatasetSpec, Path], Listing]
"""Lists the examples of a layout under the folder that has its marker."""


@dataclass(frozen=True)
class Layout:
    """Opens a benchmark from its published layout, from any layout of own data, or else after downloading it."""

    name: str
    folders: tuple[str, ...]
    """The usual names of its folder."""
    source: FolderDownload | str
    """What downloads it, or else where the user gets it."""
    marker: str | None = None
    """A pattern for a file or folder that only the published layout has."""
    read: Reader | None = None
    rename: Callable[[Listing], Listing] = lambda listing: listing
    tests: Sequence[str] = TESTS

    def __call__(self, spec: DatasetSpec) -> Listing:
        return self.rename(self._list(spec))

    def _list(self, spec: DatasetSpec) -> Listing:
        spec = rooted(spec, self.name, *self.folders)
        if spec.hub or spec.format or spec.train or spec.test:
            return open_layout(spec, self.tests)
        assert spec.root
        root, coop = spec.root, min(spec.root.glob(COOP_FILE), default=None)
        if not (self.marker and any(root.glob(self.marker))):
            if coop:
                caution(f"{spec.name} is read in CoOp's split, {coop.name}.", logged=bool(self.marker))
                return read_coop(coop, root, "root")
            if detect_format(spec) and not spec.domain:
                return open_layout(spec, self.tests)
            if isinstance(self.source, str):
                raise absent(spec, self.source)
            root = self.source.into(root.parent if root.name == self.source.folder else root)
        elif coop:
            caution(f"{spec.name} is read in its own split, not in {coop.name}. `lists: coop` chooses that.")
        assert self.read
        listing = self.read(spec, root)
        return listing if isinstance(self.source, str) else fetchable(listing, self.source)


@dataclass(frozen=True)
class CoopSplit:
    """Opens a benchmark in CoOp's split and with its names. `val` is not used."""

    name: str
    folders: tuple[str, ...]
    name_format: str = "{}"

    def __call__(self, spec: DatasetSpec) -> Listing:
        root = rooted(spec, self.name, *self.folders).root
        if not (root and (file := min(root.glob(COOP_FILE), default=None))):
            raise InputError(
                f"{root or spec.hub} has no {COOP_FILE}. Get it from the link in CoOp's DATASETS.md "
                "(github.com/KaiyangZhou/CoOp), and put it beside the folder of images.",
                "lists",
            )
        listing = read_coop(file, root, "lists")
        return replace(listing, names=tuple(map(self.name_format.format, listing.names)))


def coop_lists(name: str, folders: tuple[str, ...], xtail_names: str = "{}", **both: Any) -> dict[str, dict[str, Any]]:
    """CoOp's version of a benchmark, and X-TAIL's, which is CoOp's with one template."""
    coop = {"open": CoopSplit(name, folders), "images": None, **both}
    return {"coop": coop, "xtail": coop | {"open": CoopSplit(name, folders, xtail_names), "templates": PHOTO}}


@dataclass(frozen=True)
class Lines:
    """A text file for each split, with a line for each image. `{domain}` in their names stands for the domain."""

    train: str
    test: str
    line: str
    """A pattern with the groups `path` and `label`, and `name` if the label is a number."""
    image: str = "{}"
    classes: str | None = None
    """A file of the labels, if their order is not the sorted one."""

    def __call__(self, spec: DatasetSpec, root: Path) -> Listing:
        train, test = (self._rows(root / name.format(domain=spec.domain)) for name in (self.train, self.test))
        ids = read_lines(root / self.classes, "root") if self.classes else None
        if ids is not None and (unknown := sorted({row["label"] for row in train + test} - set(ids))):
            raise InputError(f"{root / str(self.classes)} lacks these classes: {some(unknown)}. Restore it.", "root")
        entries = ([(self.image.format(row["path"]), row["label"]) for row in rows] for rows in (train, test))
        listing = list_files(root, next(entries), next(entries), ids)
        names = {(row["label"], row.get("name", row["label"])) for row in train + test}
        return listing if ids else replace(listing, names=by_id(sorted(names), listing.ids, root, "root"))

    def _rows(self, file: Path) -> list[dict[str, str]]:
        lines = read_lines(file, "root")
        found = [re.fullmatch(self.line, line) for line in lines]
        if wrong := [line for line, row in zip(lines, found, strict=True) if not row]:
            raise InputError(f"{file} has lines in another form than published: {some(wrong, OFFENDERS)}.", "root")
        return [row.groupdict() for row in found if row]


@dataclass(frozen=True)
class RandomFifth:
    """Class folders without a split, divided as MTIL does: by torch's `random_split` with the seed 42."""

    folder: str
    ignored: tuple[str, ...] = ()
    classes: str | None = None
    """A file of the classes' paths, where classes are nested under initials as in /a/abbey."""

    def __call__(self, spec: DatasetSpec, root: Path) -> Listing:
        import torch

        ids = [name for name in subfolders(root / self.folder) if name not in self.ignored]
        entries = list(walk(root, [self.folder], set(ids)))
        if self.classes:
            ids = [line[3:] for line in read_lines(root / self.classes, "root")]
            entries = [(path, Path(path).parent.relative_to(self.folder).as_posix()[2:]) for path, _ in entries]
            if unknown := sorted({word for _, word in entries} - set(ids)):
                raise InputError(f"{root / self.classes} lacks these classes: {some(unknown)}. Restore it.", "root")
            caution(f"MTIL's split of {spec.name} follows its authors' file system, so this one has other images.")
        drawn = torch.randperm(len(entries), generator=torch.Generator().manual_seed(42)).tolist()
        size = int(0.8 * len(entries))
        train, test = ([entries[at] for at in sorted(part)] for part in (drawn[:size], drawn[size:]))
        return list_files(root, train, test, ids)


@dataclass(frozen=True)
class DomainFolders:
    """`<domain>/<class>/<image>`."""

    tested: tuple[str, ...] = ()
    """The domains that every domain is tested on. Without any, a share of each class is held out."""
    test_share: float = 0.2
    is_one_video_a_class: bool = False

    def __call__(self, spec: DatasetSpec, root: Path) -> Listing:
        def folder(domain: str) -> str:
            if found := match_name(domain, subfolders(root)):
                return found
            raise InputError(f"{root} has no folder {domain}. {suggest(domain, subfolders(root))}", "domain")

        train, test = [folder(str(spec.domain))], [*map(folder, self.tested)]
        listing = list_folders(spec.at(root), train, test or None)
        return replace(listing, test_share=self.test_share, is_one_video_a_class=self.is_one_video_a_class)


def class_folders(spec: DatasetSpec, root: Path) -> Listing:
    return list_folders(spec.at(root), [""], None)


def flowers(spec: DatasetSpec, root: Path) -> Listing:
    labels = dict(enumerate(read_matlab(root / "imagelabels.mat", "labels"), 1))

    def entries(split: str) -> list[Entry]:
        numbers = read_matlab(root / "setid.mat", split)
        if unknown := [number for number in numbers if number not in labels]:
            raise InputError(f"{root / 'imagelabels.mat'} lacks the images {some(unknown)}. Restore it.", "root")
        return [(f"jpg/image_{number:05d}.jpg", str(labels[number])) for number in numbers]

    return list_files(root, entries("trnid"), entries("tstid"))


def packed(name: str, dataset: str, download: FolderDownload, marker: str) -> Layout:
    """A benchmark that one of torchvision's classes reads into memory."""

    def read(spec: DatasetSpec, root: Path) -> Listing:
        return list_packed(Torchvision(dataset, download), root.parent)

    return Layout(name, (download.folder,), download, marker, read)
