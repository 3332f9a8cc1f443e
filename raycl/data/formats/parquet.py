"""Parquet files in Hugging Face's layout: `train-*.parquet` and `test-*.parquet`, with class names in the schema."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock
from PIL import Image

from raycl.data.cautions import reading
from raycl.data.dataset import Examined, content_digests
from raycl.data.files.images import decode
from raycl.data.files.text import find_column
from raycl.data.files.verify import EncodedImages, stamp, verify
from raycl.data.formats import TESTS, TRAINS, choose_splits, split_word
from raycl.data.formats.files import sorted_ids
from raycl.data.listing import Labelled, Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some
from raycl.store.folder import cache_folder
from raycl.store.keys import digest, key_of

IMAGES, LABELS = ("img", "image"), ("fine_label", "label", "labels", "class", "category")
COPY_FORMAT = 1
"""The version of the flat copy's layout: the images end to end, then where each starts, as 64-bit numbers."""

Origin = tuple[Any, Path]
"""What can download the files, and where to."""


@dataclass(frozen=True, eq=False, repr=False)
class Parquet(EncodedImages):
    """Parquet cannot yield one image without its neighbours, so images are read from a flat copy in the cache."""

    files: tuple[Path, ...]
    bounds: np.ndarray
    """The first row of each file, and the number of rows in all."""
    column: str
    rows: np.ndarray
    """The rows that the flat copy holds."""
    origin: Origin | None = None

    def paths(self) -> list[Path]:
        return [] if self.origin else list(self.files)

    def describe(self, row: int) -> str:
        index = int(np.searchsorted(self.bounds, row, side="right")) - 1
        return f"row {row - self.bounds[index]} of {self.files[index]}"

    def narrowed(self, rows: np.ndarray) -> "Parquet":
        return replace(self, rows=rows)

    def image(self, row: int) -> Image.Image:
        copy, starts = _flat_copy(self)
        index = int(np.searchsorted(self.rows, row))
        with copy.open("rb") as file:
            file.seek(starts[index])
            content = file.read(starts[index + 1] - starts[index])
        try:
            self.check(row, content)
        except InputError:
            copy.unlink(missing_ok=True)  # the damage may be in the copy, which the next reader makes again
            _flat_copy.cache_clear()
            raise
        return decode(io.BytesIO(content), self.bit_depth)

    def examine(self, rows: np.ndarray) -> Examined:
        stamps = np.repeat(self.stamps(), np.diff(self.bounds))[rows] + rows.astype(np.uint64)
        return verify(self.files[0].parent, stamps, lambda positions: self.contents(rows[positions]), self.bit_depth)

    def stamps(self) -> np.ndarray:
        starts = zip(self.files, self.bounds, strict=False)
        return content_digests(stamp(file) + f" {self.column} {start}".encode() for file, start in starts)

    def contents(self, rows: np.ndarray) -> Iterator[bytes]:
        """The encoded images of ascending rows, a few in memory at a time."""
        for file, start, wanted in zip(
            self.files, self.bounds, np.split(rows, np.searchsorted(rows, self.bounds[1:-1])), strict=False
        ):
            if not len(wanted):
                continue
            with _reading(file), pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as reader:
                for batch in reader.iter_batches(64, columns=[self.column], use_threads=False):
                    images = batch[0] if _is_binary(batch[0].type) else pc.struct_field(batch[0], "bytes")
                    first, last = np.searchsorted(wanted, [start, start + len(batch)])
                    yield from (content or b"" for content in images.take(wanted[first:last] - start).to_pylist())
                    start += len(batch)


@lru_cache(maxsize=16)
def _flat_copy(source: Parquet) -> tuple[Path, np.ndarray]:
    if source.origin:
        source.origin[0].into(source.origin[1])
    key = key_of(COPY_FORMAT, source.stamps().tolist(), digest(source.rows.tobytes()))
    copy = cache_folder("parquet") / key
    with FileLock(cache_folder("locks") / f"parquet-{key}"):
        if not copy.exists():
            with (partial := copy.with_suffix(".partial")).open("wb") as file:
                sizes = np.fromiter(map(file.write, source.contents(source.rows)), "<i8")
                file.write(np.cumulative_sum(sizes, include_initial=True).astype("<i8").tobytes())
            partial.replace(copy)
    return copy, np.fromfile(copy, "<i8", offset=copy.stat().st_size - 8 * (len(source.rows) + 1))


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file} cannot be read as parquet ({error}). Download or write it again.", "root") from None


def _is_binary(kind: pa.DataType) -> bool:
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def open_parquet(spec: DatasetSpec, tests: Sequence[str] = TESTS) -> Listing:
    assert spec.root
    paths = [file.relative_to(spec.root) for file in spec.root.rglob("*.parquet")]
    names = [path.as_posix() for path in paths if not any(part[0] == "." for part in path.parts)]
    if not names:
        raise InputError(f"{spec.root} has no parquet file. Give the folder that holds them.", "root")
    return list_parquet(spec, spec.root, *divide_files(names, spec, tests, spec.root))


def divide_files(
    names: list[str], spec: DatasetSpec, tests: Sequence[str], where: object
) -> tuple[list[str], list[str]]:
    """The training files and the test files. A split is named by its files, or by their folder."""
    named = [name for name in (spec.train, spec.test) if name]
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        path = PurePosixPath(name)
        stem = re.sub(r"(^|[-_.])\d.*", "", path.stem)
        in_folder = not stem or path.parent.name.lower() in TRAINS + TESTS
        place, split = (path.parent.parent, path.parent.name) if in_folder else (path.parent, stem)
        spelled = next((word for word in (name, str(place / split)) if word in named), split or "data")
        groups.setdefault(spelled, []).append(name)
    train, test = (
        (next(iter(groups)), None) if len(groups) == 1 and not named else choose_splits(groups, spec, tests, where)
    )
    for key, split in (("train", train), ("test", test or "")):
        alike = [other for other in groups if other not in (train, test) and _is_more_of(other, split)]
        if alike and not getattr(spec, key):
            raise InputError(
                f"{where} has files that may belong to {split}: {some([groups[other][0] for other in alike])}. "
                f"Name them like the others, as in {groups[split][0]}, or leave them out with `{key}: {split}`.",
                key,
            )
        if len(folders := sorted({str(PurePosixPath(name).parent) for name in groups.get(split, ())})) > 1:
            raise InputError(
                f"{where} has a {split} split in each of {some(folders)}. Name one, as in FOLDER/{split}.", key
            )
    return groups[train], groups[test] if test else []


def _is_more_of(split: str, used: str) -> bool:
    """Whether a split's name begins like one in use, as `train-rest` does."""
    return bool(used) and split.lower() != split_word(split) == split_word(PurePosixPath(used).name)


def list_parquet(
    spec: DatasetSpec, root: Path, train: list[str], test: list[str], origin: Origin | None = None
) -> Listing:
    files = [root / name for name in train + test]
    columns, labels, names = zip(*(_read_labels(file, spec) for file in files), strict=True)
    if differing := [file for file, *form in zip(files, columns, names, strict=True) if form != [columns[0], names[0]]]:
        raise InputError(
            f"these files have other columns or class names than {files[0]}: {some(differing)}. Remove them.", "root"
        )
    ids = [str(label) for label in range(len(names[0]))]
    ids = ids or sorted_ids({word for column in labels for word in column.unique().to_pylist()})
    positions = [pc.index_in(column, pa.array(ids, pa.string())) for column in labels]
    for file, column, found in zip(files, labels, positions, strict=True):
        if found.null_count:
            unknown = column.filter(found.is_null()).unique().to_pylist()
            raise InputError(f"{file} has labels that its schema does not name: {some(unknown)}. Correct them.", "root")

    def split(part: slice) -> Labelled:
        bounds = np.cumsum([0, *map(len, labels[part])])
        source = Parquet(tuple(files[part]), bounds, columns[0], np.arange(bounds[-1]), origin)
        return Labelled(source, np.concatenate([found.to_numpy() for found in positions[part]]))

    tested = split(slice(len(train), None)) if test else None
    return Listing(tuple(ids), tuple(names[0] or ids), split(slice(len(train))), tested)


def _read_labels(file: Path, spec: DatasetSpec) -> tuple[str, pa.ChunkedArray, list[str]]:
    """The image column's name, the labels as text, and the class names if the schema has them."""
    with _reading(file), pq.ParquetFile(file) as reader:
        schema = reader.schema_arrow
        image = find_column(schema.names, spec.image_column, IMAGES, file, "image_column")
        label = find_column(schema.names, spec.label_column, LABELS, file, "label_column")
        kind = schema.field(image).type
        if not (_is_binary(kind) or (pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0)):
            raise InputError(
                f"the column {image} of {file} holds {kind}, not image files' bytes. For paths, use a list file.",
                "image_column",
            )
        if (kind := schema.field(label).type).num_fields or _is_binary(kind):
            raise InputError(f"the column {label} of {file} holds {kind}, not one label a row.", "label_column")
        reading(f"{file.parent}: images are in the column {image}, and labels in {label}.")
        labels = reader.read([label])[label].cast(pa.string())
    if len(rows := np.flatnonzero(pc.is_in(labels, pa.array([None, "", "-1", "nan"], pa.string())).to_numpy())):
        raise InputError(
            f"{file} has no label in rows {some(rows.tolist())}. Remove them, or name a labelled split with `test`.",
            "root",
        )
    with suppress(KeyError, TypeError, ValueError):
        return image, labels, json.loads(schema.metadata[b"huggingface"])["info"]["features"][label]["names"]
    return image, labels, []
