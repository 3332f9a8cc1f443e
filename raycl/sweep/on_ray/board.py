"""The actor through which the driver, slots and Ray Train workers reach each other while a Tune trial runs."""

import asyncio
import time
from collections import defaultdict
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


class Board:
    def __init__(self) -> None:
        self._messages: dict[str, asyncio.Queue[Any]] = defaultdict(asyncio.Queue)
        self._progress: dict[str, float] = {}
        self._workers: dict[str, dict[int, Any]] = defaultdict(dict)

    async def post(self, address: str, message: object) -> None:
        self._messages[address].put_nowait(message)

    async def take(self, address: str) -> Any:
        """Wait for the next message. An address has one reader."""
        message = await self._messages[address].get()
        if self._messages[address].empty():
            del self._messages[address]
        return message

    async def pulse(self, trial: str, quiet_seconds: float, rank: int, worker: Any) -> None:
        """A worker says how long ago it last made progress on the trial's job."""
        self._progress[trial] = max(self._progress.get(trial, 0), time.time() - quiet_seconds)
        self._workers[trial][rank] = worker

    async def quiet(self, trials: set[str]) -> dict[str, float]:
        """Seconds without progress, for those of `trials` that have reached a worker. All others are forgotten."""
        for trial in set(self._progress) - trials:
            del self._progress[trial], self._workers[trial]
        return {trial: time.time() - moment for trial, moment in self._progress.items()}

    async def kill(self, trials: list[str]) -> None:
        for trial in trials:
            for worker in self._workers.get(trial, {}).values():
                ray.kill(worker)


def start_board() -> Any:
    """Start the board on the driver's node, which no autoscaler removes."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return ray.remote(Board).options(num_cpus=0, scheduling_strategy=here, max_concurrency=100_000).remote()
