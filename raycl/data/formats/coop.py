"""CoOp's split files: JSON that maps `train`, `val` and `test` to rows of [path, label, name]."""

from dataclasses import replace
from pathlib import Path

from raycl.data.classes.names import by_id
from raycl.data.files.text import read_json
from raycl.data.formats.files import Entry, list_files
from raycl.data.formats.folder import subfolders
from raycl.data.listing import Listing
from raycl.errors import InputError


def read_coop(file: Path, root: Path, key: str, trained: tuple[str, ...] = ("train",)) -> Listing:
    """Paths start from `root` or from one of its folders, as CoOp keeps each dataset's images in one."""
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
    starts = ["", *(f"{name}/" for name in subfolders(root))]
    start = max(starts, key=lambda start: sum((root / start / path).is_file() for path, _, _ in train[:20]))

    def entries(rows: list[tuple[str, str, str]]) -> list[Entry]:
        return [(start + path, label) for path, label, _ in rows]

    listing = list_files(root, entries(train), entries(test))
    return replace(listing, names=by_id(dict.fromkeys(row[1:] for row in train + test), listing.ids, file, key))
