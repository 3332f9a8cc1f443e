"""Rules that divide classes into tasks, and examples into parts."""

import math
from collections.abc import Iterable

import numpy as np

from raycl.data.dataset import Split
from raycl.errors import InputError
from raycl.store.keys import seed_of


def class_order(classes: int, seed: int) -> list[int]:
    """The field's convention. NumPy's newer generators give another order."""
    return np.random.RandomState(seed).permutation(classes).tolist()


def some_classes(classes: int, places: slice, choice_seed: int, order_seed: int) -> list[int]:
    """The classes at these places of one seed's order, as another seed orders them."""
    chosen = set(class_order(classes, choice_seed)[places])
    return [label for label in class_order(classes, order_seed) if label in chosen]


def increments(classes: int, base: int, increment: int) -> tuple[int, ...]:
    """B-m Inc-n: a first task of `base` classes unless that is 0, then equal tasks, but for a smaller last one."""
    if (base or increment) > classes:
        raise InputError(f"there are only {classes} classes. Use at most that.", "base" if base else "increment")
    whole, rest = divmod(classes - base, increment)
    return tuple(size for size in (base, *[increment] * whole, rest) if size)


def task_sizes(classes: int, tasks: int, base: int = 0) -> tuple[int, ...]:
    """The increments that make so many tasks, the base included: 196 classes in 10 tasks are 9 × 20 + 16."""
    first = int(base > 0)
    if first and (tasks == 1 or base >= classes):
        raise InputError(f"a base needs later tasks. Use 2 tasks or more, and a base under {classes}.", "base")
    left, later = classes - base, tasks - first
    counted = f"{classes} classes" + f" with a base of {base}" * first
    if later > left:
        raise InputError(f"{counted} are too few for {tasks} tasks. Use at most {left + first}.", "tasks")
    size = math.ceil(left / later)
    if math.ceil(left / size) != later:
        fewer, more = first + math.ceil(left / size), first + math.ceil(left / (size - 1))
        raise InputError(
            f"{counted} do not make {tasks} equal tasks, even with a smaller last one. "
            f"Use {fewer} tasks (of {size} classes) or {more} (of {size - 1}).",
            "tasks",
        )
    return increments(classes, base, size)


def draw_shots(split: Split, members: np.ndarray, shots: int, seed: int) -> np.ndarray:
    """`shots` of one class's `members`. Fewer shots are a subset of more, under any file order."""
    members = members[np.argsort(split.digests[members], kind="stable")]
    generator = np.random.RandomState(seed_of("shots", seed, split.digests[members].tolist()))
    return np.sort(generator.permutation(members)[:shots])


def hold_out(
    split: Split, strata: Iterable[np.ndarray], share: float, purpose: str, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the examples that stay, and of a share of each stratum that is held out.

    A stratum is the positions of one class, or of one class in one domain. Examples of one group, which by default
    are the split's, stay or go together, and a group that reaches beyond its stratum stays. A stratum keeps at least
    one group, and gives at least one if it has two. The draw is seeded by the examples' content, so it is the same
    under any class order, file order or slice of classes.
    """
    _, group_N, size_G = np.unique(split.groups if groups is None else groups, return_inverse=True, return_counts=True)
    held_G = np.zeros(len(size_G), bool)
    for members in strata:
        members = members[np.argsort(split.digests[members], kind="stable")]
        drawn = np.random.RandomState(seed_of(purpose, split.digests[members].tolist())).permutation(members)
        present, first, counts = np.unique(group_N[drawn], return_index=True, return_counts=True)
        candidates = group_N[drawn[np.sort(first[counts == size_G[present]])]][: len(present) - 1]
        if len(candidates):
            wanted = max(round(share * len(members)), 1)
            held_G[candidates[: np.abs(size_G[candidates].cumsum() - wanted).argmin() + 1]] = True
    return np.flatnonzero(~held_G[group_N]), np.flatnonzero(held_G[group_N])
