"""What a reader should know about how a dataset was opened. Whatever could make a figure wrong is refused instead."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

log = logging.getLogger(__name__)


@dataclass
class Notes:
    cautions: list[str] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)


_notes: ContextVar[Notes] = ContextVar("notes")


def caution(text: str, *, logged: bool = True) -> None:
    """A fact for the report, such as a held-out split. `logged` is false for what the user asked for."""
    cautions = _notes.get(Notes()).cautions
    if text not in cautions:
        cautions.append(text)
        if logged:
            log.warning("%s", text)


def reading(text: str) -> None:
    """A choice that the files made and no key stated, such as a list's columns. `raycl check` prints these."""
    _notes.get(Notes()).readings.append(text)


@contextmanager
def collecting() -> Iterator[Notes]:
    """Yields an object that receives each caution and reading given inside."""
    token = _notes.set(notes := Notes())
    try:
        yield notes
    finally:
        _notes.reset(token)
