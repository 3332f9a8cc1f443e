"""The result of one check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from raycl.errors import InputError, StorageError, redact


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "skipped", "warning", "failed"]
    subject: str
    text: str
    remedy: str = ""


def tried(subject: str, action: Callable[[], str], remedy: str) -> Finding:
    """A finding with the text that `action` returns, or with its error. raycl's own errors need no `remedy`."""
    try:
        return Finding("ok", subject, action())
    except (InputError, StorageError) as error:
        return Finding("failed", subject, redact(str(error)))
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), "")[:300]
        return Finding("failed", subject, redact(f"{type(error).__name__}: {cause}"), remedy)
