"""One list file: CSV, or lines of `path label`."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from unicodedata import normalize

from raycl.data.cautions import reading
from raycl.data.files.images import SUFFIXES
from raycl.data.files.text import as_number, cells_of, find_column, is_blank, read_text
from raycl.data.formats import TESTS, TRAINS, split_word
from raycl.data.formats.files import Entry, image_paths
from raycl.data.formats.folder import visible
from raycl.data.listing import OFFENDERS
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some
from raycl.settings import match_name

PATHS = ("path", "image", "file", "file_name", "file_path", "image_path", "image_name", "img", "img_path")
IDS = ("id", "image_id", "image_name")
"""Columns that may name an image without its suffix."""
LABELS = ("label", "class", "class_name", "category", "target", "class_id", "labels")
ANNOTATIONS = "val_annotations.txt"
"""Tiny-ImageNet's list of a flat folder, with a box after each label."""
NO_VALUE = ("", "na", "n/a", "nan", "null", "#n/a", "#div/0!", "#ref!", "#value!", "#name?", "#num!")

_SUFFIX = f"(?:{'|'.join(map(re.escape, SUFFIXES))})"
_MENTION = re.compile(rf"(?i){_SUFFIX}\b")
_COMMENT = re.compile(r"#(\s|$)")
_LINE = re.compile(rf'(?i)\s*"?(.+?{_SUFFIX})"?(?:\s+(.*))?')

Rows = dict[str, list[Entry]]
"""A list's entries by the value in its `split` column; under "" if there is none."""


def read_list(file: Path, spec: DatasetSpec, key: str) -> Rows:
    """Paths are made to start from the root."""
    lines = read_text(file, key).split("\n")
    first, separator, header = _layout(lines, spec, file, key)
    bare = not _MENTION.search(lines[first])
    if header:
        path_at = header.index(find_column(header, spec.image_column, PATHS + IDS * bare, file, "image_column"))
        label_at = header.index(find_column(header, spec.label_column, LABELS, file, "label_column"))
    split_at = header.index(name) if (name := match_name("split", header)) else None
    width = len(header) or (6 if file.name == ANNOTATIONS else 2)

    rows: Rows = {}
    label_of, wrong = cache(_label), []
    for number, cells in _rows(lines, first, separator, width):
        if cells == header or _COMMENT.match(lines[number - 1]):
            continue
        if not header:
            cells = [cell for cell in cells if cell]
            path_at, label_at = (0, 1) if _is_image(cells[0]) else (1, 0)
        cells += [""] * (width - len(cells))
        path, label = cells[path_at], label_of(cells[label_at])
        split = "" if split_at is None else cells[split_at].lower()
        if (
            any(cells[width:])
            or not (label and (path if bare else _is_image(path)))
            or (split_at is not None and not split)
        ):
            wrong.append(f"{number} ({lines[number - 1].strip()[:80]})")
        else:
            rows.setdefault(split, []).append((path.replace("\\", "/"), label))
    if wrong:
        raise InputError(
            f"{file} has lines that are not one image with one label: {some(wrong, OFFENDERS)}. Correct or remove "
            "them. A file with more columns needs a header, and a cell that holds the separator needs quotes.",
            key,
        )
    if not rows:
        raise InputError(f"{file} lists no image under its header. Add a line for each.", key)
    rows = _from_root(rows, file, spec, key, bare)
    columns = f"paths are in the column {header[path_at]}, and labels in {header[label_at]}" if header else "no header"
    path, label = next(iter(rows.values()))[0]
    reading(f"{file}: {columns}; the first image is {path}, with the label {label}.")
    return rows


def _layout(lines: list[str], spec: DatasetSpec, file: Path, key: str) -> tuple[int, str | None, list[str]]:
    """Where the first image is listed, the separator (None for spaces), and the header if there is one."""
    filled = (at for at, line in enumerate(lines) if not is_blank(line))
    above = ""
    for at in filled:
        if _MENTION.search(lines[at]) and not _COMMENT.match(lines[at]):
            separator = _separator(lines[at], _is_image)
            header = cells_of(above.removeprefix("#"), separator) if separator else above.removeprefix("#").split()
            is_comment = above.startswith("#") and not any(match_name(cell, PATHS) for cell in header)
            return at, separator, [] if is_comment else header
        above = lines[at]
    titles = [spec.image_column] if spec.image_column else PATHS + IDS
    for at, line in enumerate(lines):
        if separator := _separator(line, lambda cell: match_name(cell, titles)):
            return at, separator, cells_of(line, separator)
    raise InputError(
        f"{file} lists no image. Each line needs a path and a label. If paths have no suffix, the file needs a "
        "header, and `image_column` names their column.",
        key,
    )


def _separator(line: str, wanted: Callable[[str], object]) -> str | None:
    """The separator that sets a wanted cell apart from the others."""
    return next((mark for mark in "\t;,|" if len(cells := cells_of(line, mark)) > 1 and any(map(wanted, cells))), None)


def _is_image(cell: str) -> bool:
    return cell.lower().endswith(SUFFIXES)


def _label(cell: str) -> str:
    """The cell's label in one spelling. Empty if the cell holds no label, or several numbers."""
    if cell.lower() in NO_VALUE:
        return ""
    if (number := as_number(cell)) is not None:
        return "" if number < 0 else str(number)
    return "" if re.fullmatch(r"[\d.]+([\s,;]+[\d.]+)+", cell) else " ".join(normalize("NFC", cell).split())


def _rows(lines: list[str], first: int, separator: str | None, columns: int) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells."""
    if separator is None:
        for number, line in enumerate(lines[first:], first + 1):
            if found := _LINE.fullmatch(line.rstrip()):
                yield number, [found[1], *(found[2] or "").strip('"').rsplit(None, max(columns - 2, 0))]
            elif not is_blank(line):
                yield number, line.split()
        return
    reader = csv.reader((f"{line}\n" for line in lines[first:]), delimiter=separator, skipinitialspace=True)
    done = 0
    try:
        for row in reader:
            number, done = first + done + 1, reader.line_num
            if any(cells := [cell.strip() for cell in row]):
                # A quote that is never closed makes one cell of the lines after it.
                swallowed = any("\n" in cell and _MENTION.search(cell) for cell in cells)
                yield number, ["?"] if swallowed else cells
    except csv.Error:
        yield first + done + 1, ["?"]


def _from_root(rows: Rows, file: Path, spec: DatasetSpec, key: str, bare: bool) -> Rows:
    """Paths start from `image_folder`, or else from a usual folder. `bare` paths get their suffixes."""
    root = spec.root
    assert root

    @cache
    def by_stem(folder: Path) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for entry in visible(folder) if folder.is_dir() else ():
            if _is_image(entry.name):
                found.setdefault(entry.name.rpartition(".")[0], []).append(entry.name)
        return found

    def completed(path: str) -> str:
        folder, slash, stem = path.rpartition("/")
        name, *others = by_stem(root / folder).get(stem, [stem])
        if others:
            raise InputError(f"{file} lists {path}, which may be {name} or {some(others)}. Remove one file.", key)
        return folder + slash + name

    located = {}
    for split, entries in rows.items():
        named = split_word(file.name)
        if spec.image_folder:
            is_test = split not in TRAINS if split else key == "test"
            folders = [spec.image_folder[-1 if is_test else 0]]
        else:
            folders = ["", "images", named, split, str(file.parent), f"{file.parent}/images"]
            # A list of all images, such as labels.csv, often has them in train/.
            if file.parent == root and named not in TESTS and not (split and (root / split).is_dir()):
                folders.append("train")
        paths = image_paths(root, [path for path, _ in entries], folders, file, completed if bare else str)
        located[split] = [(path, label) for path, (_, label) in zip(paths, entries, strict=True)]
    return located
