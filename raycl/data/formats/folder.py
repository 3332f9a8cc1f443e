"""Image folders: `train/<class>/<image>` and `test/<class>/<image>`, or just `<class>/<image>`."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from raycl.data.cautions import caution
from raycl.data.files.images import OTHER_SUFFIXES, SUFFIXES
from raycl.data.formats import TESTS, TRAINS, choose_splits
from raycl.data.formats.files import Entry, list_files
from raycl.data.listing import Listing, listed_classes
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some
from raycl.settings import match_name

LITTER = ("thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "__pycache__")
"""What operating systems leave in folders, besides names that start with a dot."""


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def visible(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            found = [entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in LITTER]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}. Correct that, or remove it.", "root") from None
    return sorted(found, key=lambda entry: _composed(entry.name))


def subfolders(folder: Path) -> list[str]:
    return [entry.name for entry in visible(folder) if entry.is_dir()]


def split_folders(root: Path) -> list[str]:
    """The folders that are splits. A `train` that holds images, not folders, is a class, as in CIFAR-100."""
    return [name for name in subfolders(root) if match_name(name, TRAINS + TESTS) and subfolders(root / name)]


def open_folder(spec: DatasetSpec, tests: Sequence[str] = TESTS) -> Listing:
    assert spec.root
    root, found = spec.root, split_folders(spec.root)
    found += [name for name in (spec.train, spec.test) if name and name not in found and (root / name).is_dir()]
    if not (found or spec.train or spec.test):
        if not spec.format:
            _refuse_splits_as_classes(root)
        return list_folders(spec, [""], None)
    flat = [name for name in subfolders(root) if match_name(name, tests) and name not in found]
    # A test folder without classes is refused, unless another split can serve or a share is to be held out.
    train, test = choose_splits(found if len(found) > 1 or spec.test_share else found + flat, spec, tests, root)
    return list_folders(spec, [train], [test] if test else None)


def words_of(name: str) -> set[str]:
    return set(re.split("[^a-z]", name.lower()))


def _refuse_splits_as_classes(root: Path) -> None:
    names = subfolders(root)
    splits = [name for name in names if words_of(name) & {*TRAINS, *TESTS}]
    if len(splits) > len(names) / 2 and any(words_of(name) & set(TRAINS) for name in splits) and len(splits) > 1:
        raise InputError(
            f"the folders {some(splits)} of {root} look like splits, not classes. Name those that hold class folders "
            "as `train` and `test`, or name lists that label their images. If they are classes, add `format: folder`.",
            "root",
        )


def list_folders(spec: DatasetSpec, train: Sequence[str], test: Sequence[str] | None) -> Listing:
    """`train` and `test` name folders under the root, each of which holds class folders."""
    assert spec.root
    root, folders = spec.root, [*train, *(test or ())]
    for folder in folders:
        classes = subfolders(root / folder)
        if not classes:
            raise InputError(
                f"{root / folder} has no class folders. Put each class's images in a folder of its own, "
                "or label them in a list file.",
                "root",
            )
        if folder and classes == ["images"]:
            raise InputError(
                f"{root / folder} is not sorted into classes. Put each class's images in a folder of its own, "
                "or name a list of `path label` lines with `test`.",
                "root",
            )
        if len(classes) == 1 and subfolders(inner := root / folder / classes[0]):
            raise InputError(f"{root / folder} holds a single folder. Give {inner} as the root.", "root")
    ids = sorted({_composed(name) for folder in folders for name in subfolders(root / folder)})
    wanted = wanted_folders(spec, ids)
    return list_files(root, walk(root, train, wanted), walk(root, test, wanted) if test else None, ids)


def wanted_folders(spec: DatasetSpec, ids: Sequence[str]) -> set[str]:
    """The class folders to list: only those of `subset`, as listing all of a large dataset is slow."""
    subset = set(listed_classes(spec, "subset", ids)) if spec.subset else set(ids)
    return subset if subset <= set(ids) else set(ids)


def walk(root: Path, folders: Sequence[str], wanted: set[str]) -> Iterator[Entry]:
    ignored: list[str] = []

    def images(entry: os.DirEntry[str], path: str, ancestors: tuple[Path, ...]) -> Iterator[str]:
        if entry.is_dir():
            if (real := Path(entry.path).resolve()) in ancestors:
                raise InputError(f"{entry.path} links to a folder that contains it. Remove the link.", "root")
            for inner in visible(entry.path):
                yield from images(inner, f"{path}/{inner.name}", (*ancestors, real))
        elif entry.name.lower().endswith(SUFFIXES + OTHER_SUFFIXES) or not Path(entry.path).exists():
            yield path  # a dead link or an unknown format is refused later
        elif not entry.name.endswith("_boxes.txt"):  # Tiny-ImageNet has one in each class's folder
            ignored.append(path)

    for folder in folders:
        for entry in visible(root / folder):
            path, word = str(Path(folder, entry.name)), _composed(entry.name)
            if entry.is_dir():
                if word in wanted:
                    yield from ((image, word) for image in images(entry, path, ()))
            elif not Path(entry.path).exists():
                raise InputError(f"{entry.path} links to nothing. Restore what it links to, or remove it.", "root")
            elif entry.name.lower().endswith(SUFFIXES):
                ignored.append(path)
    if ignored:
        caution(
            f"{root}: these files are not used, as they lack an image's suffix or a class folder: {some(ignored, 10)}."
        )
