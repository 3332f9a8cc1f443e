"""Carry out a run with its log, and describe its failure if it fails."""

import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path

import torch

from raycl.errors import Damaged, Diverged, DownloadFailed, InputError, Stalled, StorageError, redact
from raycl.learning import pulse
from raycl.learning.workers import PeerLost
from raycl.run.failures import OutOfGpuMemory, Raised
from raycl.run.log import logged
from raycl.run.loop import execute
from raycl.run.machine import Machine
from raycl.run.spec import Run
from raycl.store.runs import Failure

_EXPLAINED = (Damaged, Diverged, InputError, Stalled, StorageError)
_TRANSIENT = (Damaged, DownloadFailed, Stalled, StorageError, PeerLost, OSError)


def attempt(
    run: Run,
    cpus: int,
    gpus: float,
    compiled: bool = False,
    *,
    patience: float = pulse.PATIENCE,
    on_error: Callable[[Exception], None] | None = None,
) -> Failure | None:
    """After `patience` seconds without progress, the log gets the run's stack. `on_error` is for a debugger."""
    pulse.beat()
    try:
        with logged(run.output.run(run.key), patience):
            execute(run, Machine.claim(cpus, gpus, compiled), pulse.beat)
    except Exception as error:
        if on_error:
            on_error(error)
        return describe_failure(error)
    finally:
        torch.cuda.empty_cache()  # for the runs that share this GPU
    return None


def describe_failure(error: BaseException) -> Failure:
    first_line = redact(next(iter(str(error).strip().splitlines()), ""))
    trace = redact("".join(traceback.format_exception(error)))
    transient = isinstance(error, _TRANSIENT)
    if isinstance(error, _EXPLAINED):
        return Failure(message=first_line, traceback=trace, transient=transient, diverged=isinstance(error, Diverged))
    if isinstance(error, MemoryError):  # which has no message
        first_line = f"{first_line or 'this machine ran out of memory'}. Lower the method's sizes or its batch_size."
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(Path(frame.filename))]
    return (OutOfGpuMemory if isinstance(error, torch.OutOfMemoryError) else Raised)(
        message=f"{type(error).__name__}: {first_line}",
        traceback=trace,
        transient=transient,
        user_frames=redact("".join(traceback.format_list(frames))),
    )


def _is_users(file: Path) -> bool:
    """Whether the file is the user's: not raycl, the standard library, an installed package or generated code."""
    libraries = (Path(__file__).parents[1], Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return file.is_absolute() and not installed and not any(map(file.is_relative_to, libraries))
