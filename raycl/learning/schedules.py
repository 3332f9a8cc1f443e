"""Learning-rate schedules: the factor on the rate at each update."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Position(NamedTuple):
    update: int
    """The update's number within the fit, from 0."""
    per_epoch: int
    epochs: int


Schedule = Callable[[Position], float]


def constant(at: Position) -> float:
    return 1.0


def drop_after(share: float, *later: float) -> Schedule:
    """A tenth of the rate, once this share of the epochs has passed; and a tenth of that after each `later` share."""
    return lambda at: (
        0.1 ** sum(at.update // at.per_epoch >= max(round(when * at.epochs), 1) for when in (share, *later))
    )


def by_epoch(schedule: Schedule) -> Schedule:
    """Each epoch keeps the rate that it starts with."""
    return lambda at: schedule(at._replace(update=at.update - at.update % at.per_epoch))


def quarter_cosine(at: Position) -> float:
    """CODA-Prompt's schedule. As in its code, two epochs have the full rate, which then falls once an epoch."""
    steps = max(at.update // at.per_epoch - 1, 0)
    return math.cos(99 * math.pi * steps / (200 * max(at.epochs - 1, 1)))


def cosine(warmup_epochs: float = 0.0, floor: float = 0.0) -> Schedule:
    """A linear rise, then half a cosine down to `floor` times the rate."""

    def factor(at: Position) -> float:
        total = at.epochs * at.per_epoch
        warmup = min(round(warmup_epochs * at.per_epoch), total)
        if at.update < warmup:
            return (at.update + 1) / warmup
        return floor + (1 - floor) * (1 + math.cos(math.pi * (at.update - warmup) / (total - warmup))) / 2

    return factor
