"""List a dataset by what lies under its root."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from raycl.data.cautions import reading
from raycl.data.classes.name_files import read_names
from raycl.data.classes.names import without_numbering
from raycl.data.files.hub import list_hub
from raycl.data.files.text import as_number
from raycl.data.formats import TESTS
from raycl.data.formats.features import open_features
from raycl.data.formats.folder import open_folder, split_folders, subfolders, visible, words_of
from raycl.data.formats.list_file import ANNOTATIONS
from raycl.data.formats.lists import (
    LIST_SUFFIXES,
    open_folders_with_list,
    open_lists,
    usual_lists,
    with_lists_in_splits,
)
from raycl.data.formats.parquet import open_parquet
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some
from raycl.settings import match_name
from raycl.store.folder import cache_folder

OPENERS = {"features": open_features, "parquet": open_parquet, "list": open_lists, "folder": open_folder}


def detect_format(spec: DatasetSpec) -> str | None:
    """The root's format. None if no file marks one, as with class folders that have no splits."""
    root = spec.root
    if spec.format or spec.hub:
        return spec.format or "parquet"
    if root is None or not root.is_dir():
        return None
    if spec.train and spec.train.lower().endswith((*LIST_SUFFIXES, ".json")):
        return "list"
    if (root / "train.npz").is_file():
        return "features"
    if any(any(root.glob(pattern)) for pattern in ("[!.]*.parquet", "[!.]*/[!.]*.parquet")):
        return "parquet"
    if split_folders(root) and not (spec.image_column or spec.label_column):
        return "folder"
    return "list" if usual_lists(root) else "folder" if spec.train else None


def open_layout(spec: DatasetSpec, tests: Sequence[str] = TESTS) -> Listing:
    """List a dataset in any layout of own data. `tests` has the names that the test split may have, best first."""
    listing = list_hub(spec, tests) if spec.hub else _list_root(spec, tests)
    return replace(listing, names=without_numbering(listing.names))


def _list_root(spec: DatasetSpec, tests: Sequence[str]) -> Listing:
    if spec.root and spec.root.is_file():
        if not spec.root.name.lower().endswith((*LIST_SUFFIXES, ".json", ".parquet")) or spec.train:
            raise InputError(f"{spec.root} is a file. Give the folder that holds the data, unpacked.", "root")
        spec = spec.model_copy(update={"root": spec.root.parent, "train": spec.root.name})
    if spec.root is None or not spec.root.is_dir():
        cause = f"there is no folder {spec.root}" if spec.root else "this key is required"
        raise InputError(f"{cause}. Give the folder that holds the data.", "root")
    spec = with_lists_in_splits(spec, tests)
    assert spec.root
    layout = detect_format(spec) or "folder"
    reading(f"{spec.root} is read as `format: {layout}`.")
    if layout == "folder" and not (spec.format or spec.train) and (lists := usual_lists(spec.root)):
        raise InputError(
            f"{spec.root} has both class folders and the list {some(lists)}. Choose one: folder or list.",
            "format",
        )
    if layout == "folder" and (test := _test_list(spec)):
        listing = open_folders_with_list(spec, test)
    else:
        listing = OPENERS[layout](spec, tests)
    if listing.test is None and not spec.test_share and (unused := _test_splits(spec, listing)):
        raise InputError(
            f"{spec.name} has what may be its test split: {some(unused)}. Name it with this key, or give "
            "`test_share` to test on a share of the training images.",
            "test",
        )
    # classes.txt gives way to names in a parquet schema or a split file, and to a full list in the sweep file.
    has_names = layout == "parquet" or str(spec.train).lower().endswith(".json")
    named = (has_names and listing.names != listing.ids) or isinstance(spec.class_names, Path | tuple)
    if not named and (file := spec.root / "classes.txt").is_file() and None not in map(as_number, listing.ids):
        reading(f"The labels are numbers, and {file} names them.")
        return replace(listing, names=read_names(file, spec, "root", listing.ids, listing.ids))
    return listing


def _test_list(spec: DatasetSpec) -> Path | None:
    """The list that labels the test images of a dataset whose training images are in class folders."""
    assert spec.root
    if spec.test:
        return spec.file(spec.test, "test") if spec.test.lower().endswith(LIST_SUFFIXES) else None
    sorted_tests = [
        name
        for name in split_folders(spec.root)
        if match_name(name, TESTS) and subfolders(spec.root / name) != ["images"]
    ]
    file = spec.root / "val" / ANNOTATIONS
    return file if file.is_file() and not (sorted_tests or spec.test_share) else None


def _test_splits(spec: DatasetSpec, listing: Listing) -> list[str]:
    """Files and folders that are named like a test split, under the root or beside the training split."""
    assert spec.root
    train = spec.root / (spec.train or "train")
    return [
        entry.path
        for folder in dict.fromkeys([spec.root, train.parent])
        if folder.is_dir()
        for entry in visible(folder)
        if words_of(entry.name) & set(TESTS)
        and (entry.is_dir() or entry.name.lower().endswith((*LIST_SUFFIXES, ".parquet", ".npz")))
        and entry.name not in (train.name, *listing.ids)
    ]


def rooted(spec: DatasetSpec, benchmark: str, *usual: str) -> DatasetSpec:
    """The entry with the root that holds a benchmark: the one given, or a folder in it that has a usual name."""
    if spec.hub:
        return spec
    root = spec.root or cache_folder("datasets") / benchmark
    return spec.at(next((root / name for name in usual if (root / name).is_dir()), root))


def absent(spec: DatasetSpec, remedy: str) -> InputError:
    return InputError(f"{spec.root} does not hold {spec.name}, and raycl cannot download it. {remedy}", "root")
