"""The fixed training images of few-shot papers: CEC's `session_1.txt`, `session_2.txt`, …, one for each task."""

from collections.abc import Callable
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from raycl.data.dataset import Source
from raycl.data.files.text import as_number, read_lines
from raycl.data.spec import DatasetSpec
from raycl.data.streams.splits import increments, task_sizes
from raycl.errors import InputError, some

KEY = "shot_lists"


def read_shot_lists(spec: DatasetSpec, source: Source, labels: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The rows of the training split that are listed, and its labels in their order of arrival."""
    if spec.order not in (None, "unshuffled") or spec.subset:
        raise InputError("these lists choose the classes and their order. Remove `order` and `subset`.", KEY)
    folder = spec.file(Path(str(spec.shot_lists), "session_1.txt"), KEY).parent
    files = list(takewhile(Path.is_file, (folder / f"session_{number}.txt" for number in count(1))))
    find = _finder(source, len(labels))
    sessions = [_rows(file, find) for file in files]
    order: list[int] = []
    sizes = []
    for file, rows in zip(files, sessions, strict=True):
        new_labels, counts = np.unique(labels[rows], return_counts=True)
        if set(new_labels.tolist()) & set(order) or (order and set(counts.tolist()) != {spec.shots}):
            raise InputError(
                f"{file} does not list {spec.shots} images of each of some new classes. Correct `shots`. If the "
                "lists hold row numbers, the data must be in its published order.",
                KEY,
            )
        order += new_labels.tolist()
        sizes.append(len(new_labels))
    if lacking := len(np.unique(labels)) - len(order):
        raise InputError(
            f"{files[-1]} is the last list, and {lacking} of the classes are in none. Add their lists.", KEY
        )
    _refuse_other_tasks(spec, tuple(sizes))
    return np.unique(np.concatenate(sessions)), order


def _finder(source: Source, size: int) -> Callable[[str], list[int]]:
    """A line is a row's number, or a path. Lists start their paths elsewhere, so a path is matched from its end."""
    by_name: dict[str, list[int]] = {}
    for row in range(size):
        by_name.setdefault(source.describe(row).rpartition("/")[2], []).append(row)

    def find(line: str) -> list[int]:
        if (number := as_number(line)) is not None:
            return [number] if 0 <= number < size else []
        *folders, name = line.replace("\\", "/").split("/")
        rows = by_name.get(name, [])
        tail = "/".join(["", *folders[-1:], name])
        return rows if len(rows) == 1 else [row for row in rows if source.describe(row).endswith(tail)]

    return find


def _rows(file: Path, find: Callable[[str], list[int]]) -> np.ndarray:
    found = {line: find(line) for line in read_lines(file, KEY)}
    if wrong := [line for line, rows in found.items() if len(rows) != 1]:
        raise InputError(
            f"{file} has lines that name no training image, or several: {some(wrong)}. "
            "Give an image's path, or its row from 0, on each line.",
            KEY,
        )
    return np.unique(np.array([rows[0] for rows in found.values()], np.int64))


def _refuse_other_tasks(spec: DatasetSpec, listed: tuple[int, ...]) -> None:
    classes = min(spec.classes or sum(listed), sum(listed))
    if spec.increment:
        asked = [increments(classes, spec.base, spec.increment)]
    else:
        asked = [spec.task_sizes] if spec.task_sizes else [task_sizes(classes, n, spec.base) for n in spec.tasks]
    if not spec.has_base_task or any(sizes != listed[: len(sizes)] for sizes in asked):
        raise InputError(f"their tasks have {some(listed)} classes. Set `base` and `increment` to those.", KEY)
