"""Run a sweep's jobs as the trials of one Ray Tune experiment.

Tune drives the loop. It asks `Dispatcher.suggest` for trials, and `_Events` passes on what becomes of them.
"""

import logging
import os
import tempfile
import time
import uuid
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import ray
from ray import tune
from ray.tune.search import Searcher

from raycl.errors import Stalled
from raycl.run.failures import NotStarted, Raised
from raycl.store.runs import Failure
from raycl.sweep.capacity import Capacity, Demand
from raycl.sweep.coordinator import Coordinator
from raycl.sweep.jobs import EncodeJob, Job, RunJob
from raycl.sweep.on_ray.board import start_board
from raycl.sweep.on_ray.cluster import NoWorker, wait_limit
from raycl.sweep.on_ray.slot import Slot
from raycl.sweep.on_ray.ticket import Ticket, failure_behind, pack

IDLE_SECONDS = 30
"""How long a slot waits for another job, as between the waves of a search, before it frees its resources."""

TUNE_SETTINGS = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # a sweep resumes from the store, never from Tune's snapshots
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the capacity is the limit; pending trials drive autoscaling
    "RAY_AIR_NEW_OUTPUT": "0",
}


@dataclass(eq=False)
class _Trial:
    """The state of one Tune trial, which carries one job."""

    demand: Demand
    job: Job | None
    """While it is busy, its job. When it is closing, the job that is to take over its actor, if any."""
    state: Literal["busy", "idle", "closing"] = "busy"
    inherits: bool = False
    """Whether it is to take over the actor of a trial that has just closed."""
    wants_actor: bool = True
    """True until it has an actor, or one is being passed to it."""
    stalled: bool = False
    """Whether its workers were killed for making no progress."""
    idle_since: float = 0


class Dispatcher(Searcher):
    """Gives Tune each ready job that fits into the cluster.

    When a trial ends, Tune gives its actor to a waiting trial with the same resources. If no trial of any kind is
    waiting, it keeps the actor for the next. Otherwise it stops the actor. So a trial stays open and idle after its
    job, and is closed only at a moment when its actor will be taken over.
    """

    def __init__(self, coordinator: Coordinator, capacity: Capacity) -> None:
        super().__init__()
        self._coordinator, self._capacity, self._board = coordinator, capacity, start_board()
        self._queues: dict[Demand, deque[Job]] = defaultdict(deque)
        self._to_start: deque[_Trial] = deque()
        self._open: dict[str, _Trial] = {}
        self._shared: dict[object, ray.ObjectRef] = {}
        self._wait_limit, self._last_worked = wait_limit(coordinator.schedule.plan.file), time.monotonic()
        [node] = [node for node in ray.nodes() if node["NodeID"] == ray.get_runtime_context().get_node_id()]
        # A slot that only keeps a trainer takes no CPU. If it did, two of them on two CPUs would deadlock.
        self._beside_driver = {f"node:{node['NodeManagerAddress']}": 0.001}

    def suggest(self, trial_id: str) -> Any:
        self._place_jobs()
        handing_over = any(trial.state == "closing" and trial.job for trial in self._open.values())
        if not self._to_start:
            self._close_idle()
            return None if self._open else Searcher.FINISHED
        if handing_over and not self._to_start[0].inherits:
            return None  # a waiting trial would make Tune stop the actor that is being handed over
        trial = self._open[trial_id] = self._to_start.popleft()
        assert trial.job
        self._coordinator.start(trial.job)
        resources = trial.demand.resources if trial.demand.executor == "trial" else self._beside_driver
        return {"ticket": self._ticket(trial_id, trial.job, trial.demand), "resources": resources}

    def started(self, trial_id: str) -> None:
        self._open[trial_id].wants_actor = False

    def finished(self, trial_id: str, failure: Failure | None) -> None:
        """The trial's job has ended, and its actor is alive."""
        trial = self._open[trial_id]
        self._finish(trial, failure)
        spoiled = trial.stalled or isinstance(failure, Raised | NotStarted)
        if spoiled and trial.demand.executor == "trial":  # a trainer has already stopped its workers
            self._close(trial_id, keep_actor=False)

    def closed(self, trial_id: str, error: str | None = None) -> None:
        trial = self._open.pop(trial_id)
        if trial.state == "busy":
            self._finish(trial, failure_behind(error or ""))
        elif trial.job:
            self._to_start.appendleft(_Trial(trial.demand, trial.job, inherits=True))

    def poll(self) -> None:
        if not self._coordinator.poll_is_due:
            return
        busy = {name: trial.job for name, trial in self._open.items() if trial.state == "busy" and trial.job}
        quiet = ray.get(self._board.quiet.remote(set(busy)))
        if quiet:  # some job is on a worker
            self._last_worked = time.monotonic()
        elif self._wait_limit and time.monotonic() - self._last_worked > self._wait_limit:
            raise NoWorker(self._wait_limit)
        overdue = self._coordinator.poll({busy[name]: seconds for name, seconds in quiet.items()})
        for name, job in busy.items():
            if job in overdue and not self._open[name].stalled:
                self._open[name].stalled = True
                self._board.kill.remote([name])

    def stop(self) -> None:
        """After an interruption, stop the workers even if this process stays connected to Ray."""
        with suppress(ray.exceptions.RayError):
            ray.get(self._board.kill.remote(list(self._open)), timeout=5)
        ray.kill(self._board)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """Nothing to do: `_Events` gets the same event, with the error's text."""

    def save(self, checkpoint_path: str) -> None:
        """Nothing to save: the store holds all that a later sweep needs."""

    def _place_jobs(self) -> None:
        """Give each ready job that fits to an idle actor, or else to a new one."""
        for job in self._coordinator.schedule.take_ready():
            if isinstance(job, RunJob):
                queue = self._queues[self._capacity.demand(job.run, job.whole_gpu)]
            else:
                queue = self._queues[self._capacity.encoding()]
            (queue.appendleft if job.accidents else queue.append)(job)
        taken = self._taken()
        wanted = {trial.demand for trial in self._open.values() if trial.wants_actor}
        for name, trial in self._idle():
            if wanted - {trial.demand}:
                continue  # its job gets a new trial first, to which `_close_idle` then passes the actor
            if (queue := self._queues[trial.demand]) and self._capacity.fits([*taken, trial.demand]):
                self._close(name, keep_actor=True, successor=queue.popleft())
                taken.append(trial.demand)
        for demand, queue in self._queues.items():
            while queue and self._capacity.fits([*taken, demand]):
                self._to_start.append(_Trial(demand, queue.popleft()))
                taken.append(demand)

    def _close_idle(self) -> None:
        """Pass an idle actor to a trial that still waits for one. Stop it if it is in the way or no longer needed."""
        taken = self._taken()
        for name, trial in self._idle():
            waiting = (other for other in self._open.values() if other.wants_actor and other.demand == trial.demand)
            if heir := next(waiting, None):
                heir.wants_actor = False
                self._close(name, keep_actor=True)
            elif taken and time.monotonic() - trial.idle_since < IDLE_SECONDS and self._has_room(taken):
                continue
            else:
                self._close(name, keep_actor=False)

    def _has_room(self, taken: list[Demand]) -> bool:
        return self._capacity.fits([*taken, *(trial.demand for _, trial in self._idle())])

    def _taken(self) -> list[Demand]:
        return [trial.demand for trial in [*self._open.values(), *self._to_start] if trial.job]

    def _idle(self) -> list[tuple[str, _Trial]]:
        return [(name, trial) for name, trial in self._open.items() if trial.state == "idle"]

    def _close(self, name: str, keep_actor: bool, successor: Job | None = None) -> None:
        self._open[name].state, self._open[name].job = "closing", successor
        self._board.post.remote(name, keep_actor)

    def _finish(self, trial: _Trial, failure: Failure | None) -> None:
        assert trial.job
        self._last_worked = time.monotonic()
        if trial.stalled:
            failure = Failure(message=str(Stalled()), transient=True)
        self._coordinator.finish(trial.job, failure, shared_gpu=0 < trial.demand.gpus < 1)
        trial.state, trial.job, trial.idle_since = "idle", None, time.monotonic()

    def _ticket(self, trial_id: str, job: Job, demand: Demand) -> Ticket:
        work: object
        shared: object
        if isinstance(job, RunJob):
            work, shared = replace(job.run), job.run.inputs  # a copy has no cached key, so the worker computes it
        else:
            assert isinstance(job, EncodeJob)
            work, shared = job.encoding, job.encoding.shards[0].images.source
        if shared not in self._shared:
            self._shared[shared] = ray.put(shared)
        packed = ray.put(pack(work, shared))
        return Ticket(trial_id, packed, self._shared[shared], demand, self._coordinator.patience, self._board)


class _Events(tune.Callback):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._dispatcher.started(trial.trial_id)

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: Any, **info: Any) -> None:
        if "failure" in result:
            self._dispatcher.finished(trial.trial_id, result["failure"])

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._dispatcher.closed(trial.trial_id)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        text = Path(trial.error_file).read_text(errors="replace") if trial.error_file else None
        self._dispatcher.closed(trial.trial_id, text)

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        self._dispatcher.poll()


def run_all(coordinator: Coordinator, capacity: Capacity) -> None:
    os.environ.update(TUNE_SETTINGS)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # failures are reported from the trials' results
    dispatcher = Dispatcher(coordinator, capacity)
    name = f"raycl-{uuid.uuid4().hex[:8]}"  # experiments on one cluster collide if their trainables share a name
    tune.register_trainable(name, Slot)
    with tempfile.TemporaryDirectory(prefix="raycl-tune-", ignore_cleanup_errors=True) as scratch:
        try:
            tune.run(
                name,
                name=name,
                search_alg=dispatcher,
                num_samples=-1,
                reuse_actors=True,
                callbacks=[_Events(dispatcher)],
                storage_path=scratch,
                trial_dirname_creator=lambda trial: trial.trial_id,
                raise_on_failed_trial=False,
                verbose=0,
            )
        finally:
            dispatcher.stop()
