"""The terminal, and errors as users should read them."""

import logging
import re
import shlex
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rich
import typer
from rich.console import Console, ConsoleOptions, ConsoleRenderable, RenderHook, RenderResult

from raycl.errors import Damaged, InputError, StorageError, redact

# Without markup or emoji codes, so that users' labels print as they are.
rich.reconfigure(markup=False, emoji=False, highlight=False, soft_wrap=True)
out = rich.get_console()  # the progress bars of downloads use this console too
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def printable(text: str) -> str:
    """`text` without control characters, which could command a terminal. Undecodable bytes become ?."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text).encode(errors="replace").decode()


@dataclass
class _Printable:
    renderable: ConsoleRenderable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for segment in console.render(self.renderable, options):
            yield segment if segment.control else segment._replace(text=printable(segment.text))


class _OnlyPrintable(RenderHook):
    """Applies `printable` to all that a console prints, as labels, class names and errors come from users' files."""

    def process_renderables(self, renderables: list[ConsoleRenderable]) -> list[ConsoleRenderable]:
        return [_Printable(renderable) for renderable in renderables]


out.push_render_hook(_OnlyPrintable())
err.push_render_hook(_OnlyPrintable())


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(f"Warning: {record.getMessage()}", style="yellow")


def show_warnings() -> None:
    logger = logging.getLogger("raycl")
    logger.handlers, logger.propagate = [_Warnings(logging.WARNING)], False


@contextmanager
def explained(file: Path | None = None) -> Iterator[None]:
    """Turn the errors that raycl can explain into a message and an exit status."""
    try:
        yield
    except InputError as error:
        err.print(redact(f"{file}: {error}" if file else str(error)), style="red")
        raise typer.Exit(BAD_INPUT) from None
    except (StorageError, Damaged, OSError) as error:
        err.print(redact(str(error)), style="red")
        raise typer.Exit(FAILED) from None


@contextmanager
def resumable() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, and say how to go on."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    report_unraisable = sys.unraisablehook

    def interrupt_again(unraisable: Any) -> None:
        """Send an interrupt again if it landed inside a `__del__`, where Python drops exceptions."""
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, signal.raise_signal, [signal.SIGTERM]).start()
        else:
            report_unraisable(unraisable)

    sys.unraisablehook = interrupt_again
    try:
        yield
    except KeyboardInterrupt:
        command = redact(shlex.join(sys.orig_argv[1:] if Path(sys.argv[0]).stem == "raycl" else sys.orig_argv))
        err.print(
            f"Stopped. Every finished task step is stored. To resume, submit the same command again:\n  {command}"
        )
        raise typer.Exit(INTERRUPTED) from None
    finally:
        sys.unraisablehook = report_unraisable
        signal.signal(signal.SIGTERM, previous)
