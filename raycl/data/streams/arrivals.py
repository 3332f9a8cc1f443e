"""The order in which an online stream's images arrive: for each task, their positions in the training split."""

import math
from collections.abc import Iterable

import numpy as np

from raycl.data.dataset import Split
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError
from raycl.store.keys import seed_of

DRAWS = 1000
"""Attempts at a blurry stream in which no task is empty."""


def shuffled_tasks(train: Split, tasks: Iterable[range], seed: int) -> list[np.ndarray]:
    generator = np.random.RandomState(seed_of("online", seed))
    return [generator.permutation(task.start + np.argsort(train.digests[task], kind="stable")) for task in tasks]


def blurry_tasks(train: Split, classes: int, tasks: int, spec: DatasetSpec, seed: int) -> list[np.ndarray]:
    """Si-Blurry (Moon et al., ICCV 2023), or with equal counts i-Blurry (Koh et al., ICLR 2022)."""
    generator = np.random.RandomState(seed_of("blurry", seed))
    by_content = np.argsort(train.digests, kind="stable")  # so that the order of the files does not matter
    for _ in range(DRAWS if spec.counts == "random" else 1):
        drawn = _draw(train.labels[by_content], classes, tasks, spec, generator)
        if all(map(len, drawn)):
            return [by_content[positions] for positions in drawn]
    raise InputError(f"{classes} classes leave some of {tasks} blurry tasks without an image. Use fewer.", "tasks")


def _draw(
    labels: np.ndarray, classes: int, tasks: int, spec: DatasetSpec, generator: np.random.RandomState
) -> list[np.ndarray]:
    def shares(total: int) -> np.ndarray:
        """`total` divided among the tasks, of which some may get none."""
        equal = spec.counts == "equal" or not total
        cuts = np.arange(1, tasks) * total // tasks if equal else np.sort(generator.randint(total, size=tasks - 1))
        return np.diff([0, *cuts, total])

    # The first classes of the order are disjoint: all their images stay in their own task.
    place = (np.arange(classes) if spec.chooses_order else generator.permutation(classes))[labels]
    disjoint = _share_of(classes, spec.disjoint)
    home = np.concatenate([np.repeat(np.arange(tasks), shares(count)) for count in (disjoint, classes - disjoint)])
    task_of, is_blurry = home[place], place >= disjoint

    # Each task gives some of its blurry images to a pool, which is shuffled and dealt out again.
    movable = [generator.permutation(np.flatnonzero(is_blurry & (task_of == task))) for task in range(tasks)]
    if spec.counts == "equal":
        given = np.array([_share_of(len(images), spec.blur) for images in movable])
        dealt = shares(given.sum())
    else:
        given = dealt = shares(_share_of(is_blurry.sum(), spec.blur))
    pool = np.concatenate([images[:count] for images, count in zip(movable, given, strict=True)])
    task_of[generator.permutation(pool)] = np.repeat(np.arange(tasks), dealt)[: len(pool)]
    return [generator.permutation(np.flatnonzero(task_of == task)) for task in range(tasks)]


def _share_of(total: int, share: float) -> int:
    """Rounded down. The margin keeps 100 × 0.29 from becoming 28."""
    return math.floor(total * share + 1e-9)
