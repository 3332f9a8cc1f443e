"""The one retry policy, for every kind of job and executor."""

import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import TypeVar

from raycl.errors import StorageError
from raycl.run.failures import NotStarted, OutOfGpuMemory
from raycl.store.runs import Failure

T = TypeVar("T")

ATTEMPTS = 4
"""How often in a row a job may be cut short without storing a step."""
STORE_PAUSES = (0.1, 1.0, 3.0)
"""Seconds that the driver waits before each further try at the store."""


class Verdict(Enum):
    DONE = auto()
    RETRY = auto()
    """An accident, such as a lost node. The job goes on from its last stored step."""
    RETRY_ALONE = auto()
    """Out of memory on a shared GPU. The job goes on with a whole one, as another run may have taken the memory."""
    FAIL = auto()
    """The job's own fault. A search is told that this trial failed."""
    PAUSE = auto()
    """The job cannot be finished now, through no fault of its own. A search is told nothing, and waits for the next
    submission: an answer would change every later trial."""


def judge(failure: Failure | None, accidents: int, shared_gpu: bool) -> Verdict:
    """What to do after an attempt. `accidents` counts the earlier ones cut short since the job last stored a step."""
    if failure is None:
        return Verdict.DONE
    if isinstance(failure, NotStarted):
        return Verdict.PAUSE
    may_retry = accidents + 1 < ATTEMPTS
    if isinstance(failure, OutOfGpuMemory) and shared_gpu:
        return Verdict.RETRY_ALONE if may_retry else Verdict.PAUSE
    if failure.transient:
        return Verdict.RETRY if may_retry else Verdict.PAUSE
    return Verdict.FAIL


def patiently(use_store: Callable[[], T]) -> T:
    """Repeat a read or write that the driver cannot do without, so that one failed request does not end the sweep."""
    for seconds in STORE_PAUSES:
        with suppress(OSError, StorageError):
            return use_store()
        time.sleep(seconds)
    return use_store()
