"""A job as it travels to a worker, and what the worker does with it.

Slots that only keep a trainer import this module too, so the methods and backbones are imported where work is done.
"""

import io
import pickle
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import ray

from raycl.errors import redact
from raycl.run.failures import NotStarted
from raycl.store.runs import Failure
from raycl.sweep.capacity import Demand

PULSE_SECONDS = 2.0
_LOST = r"(actor|worker|node)( \w+)? (died|has died|is dead|is unavailable|is not schedulable)|worker health check"
"""How Ray words the death of a process or a node."""


@dataclass(frozen=True, repr=False)
class Ticket:
    """A job in a Tune trial's config. Tune copies and logs that, so data and addresses stay in Ray's object store."""

    trial: str
    work: ray.ObjectRef
    """A Run or an Encoding, from `pack`."""
    shared: ray.ObjectRef
    """The large part of the work, which many tickets have in common: a dataset's index."""
    demand: Demand
    patience: float
    board: Any

    def __deepcopy__(self, memo: object) -> "Ticket":
        return self

    def carry_out(self) -> Failure | None:
        """Do the job on this worker. Both executors call this, on each of the job's workers."""
        try:
            from raycl.learning import pulse, workers
            from raycl.run.attempt import attempt, describe_failure
            from raycl.run.machine import Machine
            from raycl.sweep.jobs import Encoding

            work = _unpack(ray.get(self.work), _fetch(self.shared))
        except Exception as error:
            return failure_behind(error)
        demand, rank, actor = self.demand, workers.rank(), ray.get_runtime_context().current_actor

        def send_pulse() -> None:
            self.board.pulse.remote(self.trial, pulse.quiet_seconds(), rank, actor)

        pulse.beat()
        send_pulse()
        with pulse.repeating(send_pulse, min(PULSE_SECONDS, self.patience / 2)):
            if not isinstance(work, Encoding):
                return attempt(work, demand.cpus, demand.gpus, demand.compiled, patience=self.patience)
            try:
                sum(work.encode(Machine.claim(demand.cpus, demand.gpus, demand.compiled)))
            except Exception as error:
                return describe_failure(error)
        return None


def pack(work: object, shared: object) -> bytes:
    """Pickle `work` with a placeholder wherever it refers to `shared`."""

    class Packer(pickle.Pickler):
        def persistent_id(self, part: object) -> str | None:
            return "shared" if part is shared else None

    Packer(file := io.BytesIO()).dump(work)
    return file.getvalue()


def _unpack(data: bytes, shared: object) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, placeholder: object) -> object:
            return shared

    return Unpacker(io.BytesIO(data)).load()


@lru_cache(maxsize=4)
def _fetch(shared: ray.ObjectRef) -> object:
    return ray.get(shared)


def failure_behind(error: BaseException | str) -> Failure:
    """Describe what went wrong around a job rather than in it. Tune and Train pass some errors on only as text."""
    text = redact(str(error)).strip()
    if "running low on memory" in text:
        remedy = "Raise resources.cpus, so that fewer runs share a node, or lower batch_size."
        return Failure(message=f"Its node ran out of memory. {remedy}", traceback=text, transient=True)
    if not text or (re.search(_LOST, text) and "raised in its creation task" not in text):
        return Failure(message="Its worker was lost.", traceback=text, transient=True)
    cause = text.rpartition("\n")[2].strip()
    if isinstance(error, BaseException) and "\n" not in text:
        cause = f"{type(error).__name__}: {cause}"
    return NotStarted(message=f"Its worker could not start it. {cause}", traceback=text)
