"""The executor of `raycl run`: one job after another, in this process."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import psutil
import torch

from raycl.errors import DownloadFailed, InputError, Stalled
from raycl.learning import pulse
from raycl.run.attempt import attempt, describe_failure
from raycl.run.machine import Machine
from raycl.store.runs import Failure
from raycl.sweep.capacity import Capacity, Demand, Nodes
from raycl.sweep.coordinator import Coordinator
from raycl.sweep.gpus import probe_gpu, without_gpus
from raycl.sweep.jobs import EncodeJob, Job, RunJob
from raycl.sweep.memory import refuse_oversized
from raycl.sweep.schedule import Schedule

Debugger = Callable[[Exception], None]


def demand_here(schedule: Schedule, note: Callable[[str], None]) -> Demand:
    """Each job's resources: one GPU and all cores, or else `resources.cpus`. Refuses runs that cannot fit in memory."""
    file = schedule.plan.file
    here = Nodes(min(torch.get_num_threads(), os.cpu_count() or 1), min(torch.cuda.device_count(), 1), 1)
    problem, gpu_bytes = probe_gpu() if here.gpus and file.resources.gpus != 0 else (None, None)
    if problem:
        [here] = without_gpus([here], file, problem, note)
    refuse_oversized(schedule, gpu_bytes or psutil.virtual_memory().total, "the GPU" if gpu_bytes else "this machine")
    alone = file.resources.model_copy(update={"workers": 1})
    capacity = Capacity([here], file.model_copy(update={"resources": alone}), parallel=1)
    demand = capacity.demand(schedule.unfinished[0].run)
    return Demand("trial", 1, int(here.cpus), 1, demand.compiled) if demand.gpus else demand


def run_all(coordinator: Coordinator, demand: Demand, debugger: Debugger | None = None) -> None:
    """Carry out every job. With a `debugger` no job is watched for stalls, as it may wait at a breakpoint."""
    queue: deque[Job] = deque()
    while True:
        for job in coordinator.schedule.take_ready():
            (queue.appendleft if job.accidents else queue.append)(job)
        if not queue:
            return
        coordinator.start(job := queue.popleft())
        if debugger:
            failure = _carry_out(job, demand, float("inf"), debugger)
        else:
            with _watched(job, coordinator):
                failure = _carry_out(job, demand, coordinator.patience)
        coordinator.finish(job, failure)
        if coordinator.poll_is_due:  # short jobs end before their watcher's first poll
            coordinator.poll({})


def _carry_out(job: Job, demand: Demand, patience: float, debugger: Debugger | None = None) -> Failure | None:
    if isinstance(job, RunJob):
        return attempt(job.run, demand.cpus, demand.gpus, demand.compiled, patience=patience, on_error=debugger)
    assert isinstance(job, EncodeJob)
    try:
        for images in job.encoding.encode(Machine.claim(demand.cpus, demand.gpus, demand.compiled)):
            job.stored += images
    except Exception as error:
        if isinstance(error, InputError) and not isinstance(error, DownloadFailed):
            raise  # such as a damaged image, which the user can correct before anything is trained
        return describe_failure(error)
    return None


@contextmanager
def _watched(job: Job, coordinator: Coordinator) -> Iterator[None]:
    """Poll from a thread while the job runs, and interrupt the job with a signal if it stalls for too long."""
    # Only the main thread can take a signal, and Windows has none to spare.
    can_interrupt = threading.current_thread() is threading.main_thread() and hasattr(signal, "SIGUSR2")
    thread = threading.get_ident()

    def interrupt(number: int, frame: object) -> NoReturn:
        raise Stalled

    def poll() -> None:
        if coordinator.poll({job: pulse.quiet_seconds()}) and can_interrupt:
            pulse.beat()
            signal.pthread_kill(thread, signal.SIGUSR2)

    pulse.beat()
    previous = signal.signal(signal.SIGUSR2, interrupt) if can_interrupt else None
    try:
        with pulse.repeating(poll, coordinator.poll_seconds):
            try:
                yield
            finally:
                if can_interrupt:
                    signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # a last poll must not interrupt the driver
    finally:
        if can_interrupt:
            signal.signal(signal.SIGUSR2, previous)
