"""Datasets that list files describe: which list serves each split, and the classes that they give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from raycl.data.cautions import reading
from raycl.data.classes.names import Lookup, folded
from raycl.data.files.text import as_number
from raycl.data.formats import TESTS, TRAINS, choose_splits, split_word
from raycl.data.formats.coop import read_coop
from raycl.data.formats.files import Entry, list_files
from raycl.data.formats.folder import split_folders, subfolders, visible, walk, wanted_folders
from raycl.data.formats.list_file import Rows, read_list
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some
from raycl.settings import match_name

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
WHOLE = ("labels", "metadata")
"""The usual names of a list of all images."""


def text_files(root: Path) -> list[str]:
    return [entry.name for entry in visible(root) if entry.name.lower().endswith(LIST_SUFFIXES)]


def usual_lists(root: Path) -> list[str]:
    """The list files that hold the training images, if they are named as usual."""
    names = text_files(root)
    whole = [name for name in names if Path(name).stem.lower() in WHOLE and not name.lower().endswith(".txt")]
    return [name for name in names if split_word(name) in TRAINS] or whole


def with_lists_in_splits(spec: DatasetSpec, tests: Sequence[str]) -> DatasetSpec:
    """Name the lists in the entry, if its splits are flat folders with a metadata.csv each, as on Hugging Face."""
    assert spec.root
    lists = {
        name: f"{name}/{file}"
        for name in subfolders(spec.root)
        if match_name(name, TRAINS + TESTS) and (subfolders(spec.root / name) in ([], ["images"]))
        for file in text_files(spec.root / name)
        if file.lower() in ("metadata.csv", "labels.csv")
    }
    if spec.format not in (None, "list") or usual_lists(spec.root) or not match_name(spec.train or "train", lists):
        return spec
    test_file = spec.test if spec.test and spec.test.lower().endswith(LIST_SUFFIXES) else None
    train, test = choose_splits(lists, spec.model_copy(update={"test": None}) if test_file else spec, tests, spec.root)
    return spec.model_copy(update={"train": lists[train], "test": test_file or (test and lists[test])})


def open_lists(spec: DatasetSpec, tests: Sequence[str] = TESTS) -> Listing:
    assert spec.root
    if spec.train and spec.train.lower().endswith(".json"):
        if spec.test not in (None, spec.train):
            raise InputError(f"{spec.train} has the test split too. Remove this key.", "test")
        return read_coop(spec.file(spec.train, "train"), spec.root, "train", folders=spec.image_folder)
    return list_entries(spec.root, *read_splits(spec, tests))


def open_folders_with_list(spec: DatasetSpec, test: Path) -> Listing:
    """Class folders to train on, and a list of test images whose labels are those folders' names."""
    assert spec.root
    train = (
        spec.train
        or choose_splits(
            set(split_folders(spec.root)) - set(TESTS), spec.model_copy(update={"test": None}), (), spec.root
        )[0]
    )
    ids = [normalize("NFC", name) for name in subfolders(spec.root / train)]
    find, entries = Lookup(ids), every(read_list(test, spec, "test"))
    positions = {label: find(label) for label in {label for _, label in entries}}
    folders = {label: ids[position] for label, position in positions.items() if position is not None}
    if unknown := sorted(set(positions) - set(folders)):
        raise InputError(
            f"{test} has labels that are no folders of {spec.root / train}: {some(unknown)}. "
            "Label each image by its class's folder.",
            "test",
        )
    tested = [(path, folders[label]) for path, label in entries]
    return list_files(spec.root, walk(spec.root, [train], wanted_folders(spec, ids)), tested, ids)


def read_splits(spec: DatasetSpec, tests: Sequence[str]) -> tuple[list[Entry], list[Entry] | None]:
    assert spec.root
    root, names = spec.root, text_files(spec.root)

    def only(found: list[str], key: str) -> Path:
        if len(found) != 1:
            cause = f"several lists: {some(found)}" if found else "no list file"
            raise InputError(f"{root} has {cause}. Name the one to use with this key.", key)
        return root / found[0]

    if spec.train:
        train = spec.file(spec.train, "train")
    else:
        train = only(usual_lists(root) or [name for name in names if name != "classes.txt"], "train")
    rows, test = read_list(train, spec, "train"), spec.file(spec.test, "test") if spec.test else None
    unnamed = spec.model_copy(update={"train": None, "test": None})
    if "" not in rows and not test:
        if unknown := [word for word in rows if not match_name(word, TRAINS + TESTS)]:
            raise InputError(f"{train} has unknown splits: {some(unknown)}. Use train, val and test.", "train")
        first, second = choose_splits(rows, unnamed, tests, train)
        if second or len(rows) > 1:
            return rows[first], rows[second] if second else None
    # Look for a test list only if the training list lies in the root and has a usual name.
    if not test and train.parent == root and (spec.train is None or split_word(train.name) in TRAINS):
        words = {split_word(name) for name in names} & set(tests)
        if word := choose_splits({"train", *words}, unnamed, tests, root)[1]:
            test = only([name for name in names if split_word(name) == word], "test")
    if test and test.samefile(train):
        raise InputError("this is the training list too. Remove this key to hold a share of it out.", "test")
    return every(rows), every(read_list(test, spec, "test")) if test else None


def every(rows: Rows) -> list[Entry]:
    return [entry for entries in rows.values() for entry in entries]


def list_entries(root: Path, train: list[Entry], test: list[Entry] | None) -> Listing:
    """Numbered classes take the names of their images' folders, if each has one of its own."""
    listing = list_files(root, train, test)
    spellings = Counter(map(folded, listing.ids))
    if alike := [word for word in listing.ids if spellings[folded(word)] > 1]:
        raise InputError(
            f"these labels differ only in spelling: {some(sorted(alike, key=folded))}. Spell each class one way. "
            "If they are different classes, number them and give `class_names`.",
            "root",
        )
    nested = {(word, tuple(path.split("/")[:-1])) for path, word in train}
    depth = max(min(len(parts) for _, parts in nested) - 1, 0)  # so /b/barn/inside, beside /b/beach, is "barn inside"
    pairs = {(word, " ".join(parts[depth:])) for word, parts in nested}
    folders = dict(pairs)
    numbered = all(as_number(word) is not None for word in listing.ids)
    if numbered and len(pairs) == len(folders) == len(set(folders.values())) == len(listing.ids) > 1:
        reading("The labels are numbers, so by default each class has the name of its images' folder.")
        return replace(listing, names=tuple(folders[word] for word in listing.ids))
    return listing
