"""The image files that a model is given to predict, or to learn from."""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL.Image import Image

from raycl.data.classes.names import folded, without_numbering
from raycl.data.dataset import Split, readable
from raycl.data.files.images import SUFFIXES
from raycl.data.formats.files import list_files
from raycl.data.formats.folder import split_folders, subfolders, visible, walk
from raycl.errors import InputError, some

log = logging.getLogger(__name__)


def printable(path: str | os.PathLike[str]) -> str:
    """A path as text. Bytes that are not UTF-8 are shown as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")


def expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (leaves a name like ~lock.png as it is)


def image_files(path: Path) -> list[Path]:
    """A file itself, or the images anywhere under a folder, linked folders included."""
    if not (path := expanded(path)).is_dir():
        return [path]
    if found := list(_images_under(path, ())):
        return found
    raise InputError(f"{printable(path)} holds no images. Give image files, or a folder of them.")


def _images_under(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link back, to images that are listed already
        return
    for path in sorted(Path(entry.path) for entry in visible(folder)):
        if path.is_dir():
            yield from _images_under(path, (*ancestors, real))
        elif path.suffix.lower() in SUFFIXES:
            yield path
        elif not path.exists():
            log.warning("%s links to nothing, and is left out.", printable(path))


def read_classes(root: Path, bit_depth: int | None = None) -> tuple[list[str], Split]:
    """The names of the class folders in `root`, and their images, each of which is known to decode."""
    if not root.is_dir():
        raise InputError(f"there is no folder {root}. Give one that holds a folder of images for each new class.")
    if splits := split_folders(root):
        raise InputError(f"{root} holds the splits {some(splits)}. Give the one to learn from.")
    if not (folders := [unicodedata.normalize("NFC", name) for name in subfolders(root)]):
        raise InputError(f"{root} has no class folders. Put each class's images in a folder with the class's name.")
    if garbled := [printable(name) for name in folders if printable(name) != name]:
        raise InputError(f"the names of these class folders are not UTF-8 text: {some(garbled)}. Rename them.")
    counts = Counter(map(folded, folders))
    if twins := [name for name in folders if counts[folded(name)] > 1]:
        raise InputError(f"these folders of {root} name the same class: {some(twins)}. Merge or rename them.")
    listed = list_files(root, walk(root, [""], set(folders)), None, folders).train
    if empty := [name for label, name in enumerate(folders) if label not in listed.labels]:
        raise InputError(f"these folders of {root} hold no images: {some(empty)}. Add some, or remove them.")
    return list(map(readable, without_numbering(folders))), listed.with_bit_depth(bit_depth).whole()


def spread_images(split: Split, count: int) -> list[Image]:
    """At most `count` of the split's images, evenly spaced, and so from as many classes as possible."""
    return list(map(split.image, np.unique(np.linspace(0, len(split) - 1, count).astype(int))))
