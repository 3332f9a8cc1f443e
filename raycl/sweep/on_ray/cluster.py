"""Connect to Ray, learn what the cluster can grow to, and check that its nodes can do the sweep's work."""

import logging
import os
import re
import secrets
import signal
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO

import psutil
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raycl.backbone.weights import local_paths
from raycl.errors import InputError, redact
from raycl.plan.schema import SweepFile
from raycl.run.spec import Run
from raycl.store.output import Output
from raycl.sweep.capacity import Capacity, Demand, Nodes, most_at_once
from raycl.sweep.coordinator import Coordinator, Observer
from raycl.sweep.gpus import probe_gpu, without_gpus
from raycl.sweep.jobs import Encoding
from raycl.sweep.memory import refuse_oversized
from raycl.sweep.on_ray import CLUSTERS_VARIABLE, LOOPBACK
from raycl.sweep.on_ray.autoscaler import EXAMPLE, VARIABLE, stated_nodes
from raycl.sweep.on_ray.reaper import reaping

FIRST_WORKER_MINUTES = 20
ASSUMED_WORKERS = 4
"""The number of workers that is assumed for an autoscaling cluster that does not state its largest size."""
IMPORTED_EARLIER = (
    "this program imported Ray before the sweep did, so a Ray started now would listen on the network. "
    f"Set {CLUSTERS_VARIABLE}=0 before that import, or call ray.init() yourself."
)


@contextmanager
def connected(note: Callable[[str], None]) -> Iterator[None]:
    """Use the cluster of the job or of RAY_ADDRESS, or else start one on this machine for as long as needed."""
    if ray.is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS", "")
    tokens = {"RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ)
    if not tokens and not Path("~/.ray/auth_token").expanduser().exists():
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)  # or Ray would make one, and print a line of its log
    logger = logging.getLogger("ray")
    handlers, logger.handlers, logger.propagate = logger.handlers, [logging.NullHandler()], False
    on_terminate = signal.getsignal(signal.SIGTERM)
    earlier = set(psutil.Process().children(recursive=True))
    with redirect_stdout(_Relay(sys.stdout, note)), ExitStack() as after_shutdown:
        try:
            try:
                # Ray may start a node here only if that node would listen on loopback alone.
                may_start = address not in ("", "local") or ray.util.get_node_ip_address() in LOOPBACK
                where = None if may_start else "auto"
                ray.init(where, log_to_driver=False, configure_logging=False, include_dashboard=False)
            except ConnectionError as error:
                if not may_start:
                    raise InputError(IMPORTED_EARLIER) from None
                raise InputError(
                    f"cannot reach Ray: {redact(str(error))} Unset RAY_ADDRESS to run on this machine."
                ) from None
            except Exception as error:  # Ray raises a bare Exception when its node is slow to start
                raise OSError(f"Ray did not start or connect: {redact(str(error))}") from error
            after_shutdown.enter_context(reaping(set(psutil.Process().children(recursive=True)) - earlier))
            if callable(on_terminate):
                signal.signal(signal.SIGTERM, on_terminate)  # undo the handler that Ray installs
            yield
        finally:
            ray.shutdown()
            logger.handlers = handlers


def prepare(coordinator: Coordinator) -> Capacity:
    """Size the sweep to the cluster and add its encoding. Refuses whatever the cluster can never do."""
    schedule, plan = coordinator.schedule, coordinator.schedule.plan
    file, nodes = plan.file, node_kinds(coordinator)
    parallel = most_at_once(plan)
    capacity, runs = Capacity(nodes, file, parallel), schedule.runs_to_come()
    demands = [capacity.demand(run) for run in runs]
    for source in schedule.studies:
        capacity.demand(source.trial(source.defaults))
    gpu_bytes = None
    if capacity.on_gpu:
        coordinator.phase("Waiting for a GPU, to check that PyTorch can use it")
        probe = ray.remote(probe_gpu).options(num_cpus=0, num_gpus=demands[0].gpus).remote()
        [(problem, gpu_bytes)] = _answers([probe], wait_limit(file))
        if problem:
            capacity = Capacity(without_gpus(nodes, file, problem, coordinator.note), file, parallel)
            demands = [capacity.demand(run) for run in runs]
    schedule.add_encoding(capacity.on_gpu)
    if sum(kind.count for kind in nodes) > 1:
        coordinator.phase("Waiting for a worker, to check that it sees the data and the output")
        _check_paths(plan.output, runs, [job.encoding for job in schedule.encoding], demands[0], wait_limit(file))
    if gpu_bytes:
        refuse_oversized(schedule, gpu_bytes, "a GPU", file.resources.workers)
    elif sizes := [node["Resources"]["memory"] for node in alive() if node["Resources"].get("CPU")]:
        refuse_oversized(schedule, max(sizes), "the largest node", file.resources.workers)
    return capacity


def wait_limit(file: SweepFile) -> float | None:
    """Seconds that a sweep waits while none of its jobs has a worker. A waiting cluster's head costs money too."""
    minutes = file.resources.stall_minutes
    return 60 * max(minutes, FIRST_WORKER_MINUTES) if minutes else None


class NoWorker(TimeoutError):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"No worker came in {seconds / 60:g} minutes. See `ray status`: the cluster may be busy, or may get no "
            "node (quota, spot capacity). Submit the same command again; to wait longer, raise resources.stall_minutes."
        )


def _answers(tasks: list[ray.ObjectRef], seconds: float | None) -> list[Any]:
    try:
        return ray.get(tasks, timeout=seconds)
    except ray.exceptions.GetTimeoutError:
        assert seconds
        for task in tasks:
            ray.cancel(task)  # or an autoscaler would go on asking for a node
        raise NoWorker(seconds) from None


def node_kinds(observer: Observer | Coordinator) -> list[Nodes]:
    """An autoscaler's node groups at their largest; otherwise the nodes that are there."""
    if groups := stated_nodes():
        # The head counts too: paths must be checked wherever it is not the only node.
        return groups if any(not group.cpus for group in groups) else [*groups, Nodes(0, 0, 1)]
    if any(kind.cpus for kind in _present()):
        return _present()
    observer.phase(f"No node offers a CPU. Waiting up to {FIRST_WORKER_MINUTES} minutes for one to join")
    with suppress(ray.exceptions.GetTimeoutError):
        ray.get(ray.remote(lambda: None).options(num_cpus=1).remote(), timeout=60 * FIRST_WORKER_MINUTES)
        worker = next(kind for kind in _present() if kind.cpus)
        observer.note(
            f"This cluster does not state its largest size, so {ASSUMED_WORKERS} workers like the first are assumed. "
            f"To state it, set {VARIABLE} on the head, as in {EXAMPLE}."
        )
        return [Nodes(worker.cpus, worker.gpus, ASSUMED_WORKERS)]
    return []


def alive() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _present() -> list[Nodes]:
    return [Nodes(node["Resources"].get("CPU", 0), node["Resources"].get("GPU", 0), 1) for node in alive()]


def _check_paths(
    output: Output, runs: Sequence[Run], encodings: Sequence[Encoding], demand: Demand, seconds: float | None
) -> None:
    """Refuse paths that one of the nodes cannot see."""
    keys = {path: "datasets" for encoding in encodings for path in encoding.shards[0].images.source.paths()}
    for run in runs:
        stream = run.inputs.stream
        keys |= dict.fromkeys(local_paths(run.inputs.weights), "backbone")
        keys |= dict.fromkeys(map(Path, run.supplied.values()), "methods")
        if stream.feature_width or run.reads_images:
            keys |= dict.fromkeys([*stream.train.source.paths(), *stream.test.source.paths()], "datasets")
        if run.reads_images:
            keys |= {path: "retention" for each in run.retention for path in each.test.source.paths()}
    token = f".probe-{uuid.uuid4().hex}"
    if output.root.path:
        output.root.write(token, b"")
        keys = {output.root.path / token: "output", **keys}
    if not keys:
        return
    names = list(map(str, keys))
    look = ray.remote(lambda: (ray.util.get_node_ip_address(), [name for name in names if not Path(name).exists()]))
    pinned = [
        NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in alive() if node["Resources"].get("CPU")
    ]
    try:
        # The last task makes an autoscaler start a worker if there is none yet. The sweep is about to need it.
        tasks = [look.options(num_cpus=0, scheduling_strategy=strategy).remote() for strategy in pinned]
        answers = _answers([*tasks, look.options(num_cpus=demand.cpus, num_gpus=demand.gpus).remote()], seconds)
    finally:
        if output.root.path:
            output.root.delete(token)
    for address, unseen in answers:
        for path in map(Path, unseen):
            if keys[path] == "output":
                raise InputError(
                    f"the node at {address} does not share {output.root}. Give s3://…, gs://… or a shared mount.",
                    "output",
                )
            raise InputError(
                f"the node at {address} cannot see {path}. Mount or copy it there, at that path.", keys[path]
            )


class _Relay:
    """Stands in for stdout. Ray prints a cluster's errors there, with pages of a lost node's log, and has no setting
    for it. Each becomes a note of one sentence. Other text passes."""

    def __init__(self, stream: TextIO, note: Callable[[str], None]) -> None:
        self._stream, self._note, self._line_end_follows = stream, note, False

    def write(self, text: str) -> int:
        found = re.match(r"(?:\x1b\[\d+m)?\(raylet\)(?:\x1b\[0m)? +(.*?)(?:\. |\n|$)", text)
        swallowed, self._line_end_follows = found or (self._line_end_follows and text == "\n"), bool(found)
        if found and "worker processes have been started" not in text:  # each trainer has several idle helpers
            self._note("Ray: " + redact(found[1])[:200])
            self._line_end_follows = True
        return len(text) if swallowed else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
