"""A Ray Train `TorchTrainer` whose workers stay from run to run, with their process group, backbone and features."""

import os
import tempfile
import threading
import uuid
from pathlib import Path
from typing import Any

import ray

from raycl.store.runs import Failure
from raycl.sweep.capacity import Demand
from raycl.sweep.on_ray.ticket import Ticket, failure_behind

CLOSE_SECONDS = 60
TRAIN_SETTINGS = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",  # by default it polls every two seconds
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "900",  # or it withdraws its request while a node boots
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one process fewer to start; a preempted run resumes from the store
}


class _Failed(Exception):
    """Carries a worker's failure. Raising it makes Ray Train stop the peers that wait for that worker."""


class StandingTrainer:
    """`fit` runs in a thread until the trainer is closed or a run fails. Tickets and outcomes pass over the board."""

    def __init__(self, demand: Demand, board: Any) -> None:
        self._demand, self._board, self._name = demand, board, f"raycl-train-{uuid.uuid4().hex[:12]}"
        self._thread = threading.Thread(target=self._fit, daemon=True)
        self._thread.start()

    def can_take(self, ticket: Ticket) -> bool:
        return self._thread.is_alive() and ticket.demand == self._demand

    def carry_out(self, ticket: Ticket) -> Failure | None:
        self._send(ticket)
        for _ in range(self._demand.workers):
            if failure := ray.get(self._board.take.remote(self._name)):
                self._thread.join()
                return failure
        return None

    def close(self) -> None:
        if self._thread.is_alive():
            self._send(None)
            self._thread.join(CLOSE_SECONDS)

    def _send(self, ticket: Ticket | None) -> None:
        ray.get([self._board.post.remote(f"{self._name}/{rank}", ticket) for rank in range(self._demand.workers)])

    def _fit(self) -> None:
        try:
            # Checkpoints go to raycl's store, and a lost worker's run resumes from there, so Train keeps nothing.
            with tempfile.TemporaryDirectory(prefix="raycl-train-") as scratch:
                config = {"board": self._board, "name": self._name}
                torch_trainer(_serve, config, self._demand, self._name, scratch).fit()
        except Exception as error:
            causes = list(getattr(error, "worker_failures", {}).values()) or [error]
            failures = [cause.args[0] if isinstance(cause, _Failed) else failure_behind(cause) for cause in causes]
            # Report the error of the worker that failed, and not those of the peers that lost it.
            ray.get(self._board.post.remote(self._name, min(failures, key=lambda failure: failure.transient)))


def torch_trainer(loop: Any, config: dict[str, Any], demand: Demand, name: str, scratch: str) -> Any:
    for variable, value in TRAIN_SETTINGS.items():
        os.environ.setdefault(variable, value)
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    from raycl.sweep.on_ray.process_group import grouped

    nccl = demand.gpus and demand.workers > 1 and os.environ.get("RAYCL_DEVICE") != "cpu"
    loop, torch_config = grouped(loop, demand.workers, "nccl" if nccl else "gloo", Path(scratch))
    return TorchTrainer(
        loop,
        train_loop_config=config,
        scaling_config=ScalingConfig(
            num_workers=demand.workers, use_gpu=demand.gpus > 0, resources_per_worker=demand.resources
        ),
        torch_config=torch_config,
        run_config=RunConfig(name=name, storage_path=scratch),
    )


def _serve(config: dict[str, Any]) -> None:
    """Each worker's training function: carry out tickets until None comes."""
    import ray.train

    board, name, rank = config["board"], config["name"], ray.train.get_context().get_world_rank()
    while ticket := ray.get(board.take.remote(f"{name}/{rank}")):
        if failure := ticket.carry_out():
            raise _Failed(failure)
        board.post.remote(name, None)
