"""What runs inside a Ray Tune trial: the work itself, or a Ray Train trainer whose workers carry it out.

A trainer's controller imports this module too, so torch's heavier companions are imported only where work is done.
"""

import os
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import ray

from raycl.store.runs import Failure
from raycl.sweep.capacity import Demand


@dataclass(frozen=True, repr=False)
class Ticket:
    """Work as Tune's config. Tune copies and logs configs, so data and addresses stay in Ray's object store."""

    work: ray.ObjectRef
    """A function of `shared` and `demand`, which returns a Failure or None."""
    shared: ray.ObjectRef
    """The large part, which many tickets have in common: a dataset's index."""
    demand: Demand

    def __deepcopy__(self, memo: object) -> "Ticket":
        return self

    def attempt(self) -> Failure | None:
        return ray.get(self.work)(_fetch(self.shared), self.demand)


@lru_cache(maxsize=4)
def _fetch(shared: ray.ObjectRef) -> object:
    return ray.get(shared)


def trial_resources(config: dict[str, Any]) -> dict[str, float]:
    """A trial that only waits for a trainer takes no CPU. If it did, two of them on two CPUs would deadlock."""
    ticket: Ticket | None = config["ticket"]
    if ticket and ticket.demand.executor == "trial":
        return {"cpu": ticket.demand.cpus, "gpu": ticket.demand.gpus}
    return {"cpu": 0, "node:__internal_head__": 0.001}


class _Failed(Exception):
    """Raised, not returned, so that Train stops the workers that wait for this one, and Tune does not reuse an
    actor whose device may be in a bad state."""


def trial(config: dict[str, Any]) -> dict[str, bool]:
    if ticket := config["ticket"]:
        _raise(ticket.attempt() if ticket.demand.executor == "trial" else _train(ticket))
    return {"finished": True}  # Tune prints a line for a trial without a result


def _train_worker(config: dict[str, Ticket]) -> None:
    _raise(config["ticket"].attempt())


def _raise(failure: Failure | None) -> None:
    if failure:
        raise _Failed(failure.model_dump_json())


def _train(ticket: Ticket) -> Failure | None:
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.5")  # by default it polls every two seconds
    from ray.train import RunConfig, ScalingConfig, TrainingFailedError
    from ray.train.torch import TorchConfig, TorchTrainer

    demand = ticket.demand
    nccl = demand.gpus and demand.workers > 1 and os.environ.get("RAYCL_DEVICE") != "cpu"
    # Checkpoints go to raycl's store, and a lost worker's run resumes from there, so Train keeps nothing.
    with tempfile.TemporaryDirectory(prefix="raycl-train-") as scratch:
        trainer = TorchTrainer(
            _train_worker,
            train_loop_config={"ticket": ticket},
            scaling_config=ScalingConfig(
                num_workers=demand.workers,
                use_gpu=demand.gpus > 0,
                resources_per_worker={"CPU": demand.cpus, **({"GPU": demand.gpus} if demand.gpus else {})},
            ),
            torch_config=TorchConfig(backend="nccl" if nccl else "gloo"),
            run_config=RunConfig(name=Path(scratch).name, storage_path=scratch),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            failures = [lost(cause) for cause in getattr(error, "worker_failures", {}).values()] or [lost(error)]
            return min(failures, key=lambda failure: failure.transient)  # a worker's own error, before its peers'
    return None


def lost(error: BaseException | None) -> Failure:
    """The failure behind an exception that came through Ray."""
    if isinstance(error, ray.exceptions.RayTaskError):
        error = error.cause
    if isinstance(error, _Failed):
        return Failure.model_validate_json(error.args[0])
    text = str(error)
    if isinstance(error, ray.exceptions.OutOfMemoryError) or "running low on memory" in text:
        remedy = "Raise resources.cpus, so that fewer runs share a node, or lower batch_size."
        return Failure(message=f"Its node ran out of memory. {remedy}", traceback=text, transient=True)
    return Failure(message="Its worker was lost.", traceback=text, transient=True)
