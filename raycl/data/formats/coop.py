"""CoOp's split files: JSON that maps `train`, `val` and `test` to rows of [path, label, name]."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from raycl.data.classes.names import by_id
from raycl.data.files.text import read_json
from raycl.data.formats.files import Entry, image_paths, list_files
from raycl.data.formats.folder import subfolders
from raycl.data.listing import Listing
from raycl.errors import InputError


def read_coop(
    file: Path, root: Path, key: str, trained: tuple[str, ...] = ("train",), folders: Sequence[str] | None = None
) -> Listing:
    """Without `folders`, paths start from `root` or one of its folders, as CoOp keeps a dataset's images in one."""
    splits = read_json(file, key)
    try:
        train, test = (
            [(path.replace("\\", "/"), str(int(label)), name.strip()) for path, label, name in rows]
            for rows in ([row for split in trained for row in splits.get(split, [])], splits["test"])
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        train = test = []
    if not (train and test):
        raise InputError(f"{file} needs `train` and `test`, as lists of [path, label, name].", key)

    def entries(rows: list[tuple[str, str, str]], at: int) -> list[Entry]:
        starts = [folders[at]] if folders else ["", *subfolders(root)]
        paths = image_paths(root, [path for path, _, _ in rows], starts, file)
        return [(path, label) for path, (_, label, _) in zip(paths, rows, strict=True)]

    listing = list_files(root, entries(train, 0), entries(test, -1))
    return replace(listing, names=by_id(dict.fromkeys(row[1:] for row in train + test), listing.ids, file, key))
