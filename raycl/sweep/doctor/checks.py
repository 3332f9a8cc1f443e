"""The checks that the driver makes, and those that it sends to the cluster."""

import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import ray
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raycl.errors import InputError
from raycl.learning import workers
from raycl.plan.plan import Plan
from raycl.run.machine import Machine
from raycl.store.output import Output
from raycl.sweep.capacity import Demand, Nodes
from raycl.sweep.coordinator import Observer
from raycl.sweep.doctor.findings import Finding, tried
from raycl.sweep.doctor.fit import fit_of
from raycl.sweep.doctor.node import Needed, check_node, free_disk
from raycl.sweep.on_ray import cluster
from raycl.sweep.on_ray.trainer import torch_trainer
from raycl.tracking.address import Address

NODE_SECONDS = 60 * cluster.FIRST_WORKER_MINUTES
"""How long a node may take to answer. It may first have to start, and to download the data and the weights."""
NO_NODE = "See `ray status`: the cluster may be busy, or unable to get such a node (quota, spot capacity)."


def examine(output: Output, plan: Plan | None, observer: Observer) -> Iterator[Finding]:
    """Make all checks, and yield each finding as soon as it is known."""
    token = f".probe-{uuid.uuid4().hex}"

    def write_token() -> str:
        output.root.write(token, b"")
        return f"{output.root} is writable"

    def open_mlflow() -> str:
        (address := Address.from_file(output, plan.file.tracking if plan else None)).client()
        return f"{address} answers"

    yield (written := tried("output", write_token, "Check the address and your access."))
    if written.level == "failed":
        return
    try:
        remedy = "Start the server, or correct `tracking` or MLFLOW_TRACKING_URI. Sweeps run without it."
        yield tried("MLflow", open_mlflow, remedy)
        observer.phase("Connecting to Ray")
        with cluster.connected(observer.note):
            yield from _on_cluster(_needed(output, token, plan), plan, observer)
    except InputError as error:
        yield Finding("failed", "Ray", str(error))
    finally:
        output.root.delete(token)


def _needed(output: Output, token: str, plan: Plan | None) -> Needed:
    if plan is None:
        return Needed(output.root, token, "fp32", [], {})
    streams = {each.column.label: each.column.stream(plan.file.seeds[0]) for each in plan.all_experiments}
    samples = {
        label: [split.take(np.array([0, -1])) for split in (stream.train, stream.test)]
        for label, stream in streams.items()
    }
    backbones = {each.weights.label: each.weights for each in plan.experiments}
    return Needed(output.root, token, plan.file.precision, list(backbones.values()), samples)


def _on_cluster(needed: Needed, plan: Plan | None, observer: Observer) -> Iterator[Finding]:
    nodes = cluster.node_kinds(observer)
    kinds = list(dict.fromkeys(replace(kind, count=1) for kind in nodes if kind.cpus and kind.count))
    cpus, gpus = sum(kind.cpus * kind.count for kind in nodes), sum(kind.gpus * kind.count for kind in nodes)
    if not kinds:
        yield Finding("failed", "Ray", "no node offers a CPU for runs.", "Add a worker node.")
        return
    yield Finding("ok", "Ray", f"version {ray.__version__}, with up to {cpus:g} CPUs and {gpus:g} GPUs")
    several = sum(kind.count for kind in nodes) > 1
    if several:
        yield from (replace(found, subject=f"driver: {found.subject}") for found in free_disk(needed.output))

    observer.phase("Checking each kind of node")
    gpu_sizes = []
    for kind, answer in [(kind, _start_check(kind, needed)) for kind in kinds]:
        name = f"node with {kind.cpus:g} CPUs and {kind.gpus:g} GPUs"
        try:
            findings, gpu_bytes = ray.get(answer, timeout=NODE_SECONDS)
        except ray.exceptions.RayError as error:
            yield Finding("failed", name, _cause(error), f"Install the driver's raycl on every node. {NO_NODE}")
            continue
        gpu_sizes += [gpu_bytes] if gpu_bytes else []
        yield from (replace(found, subject=f"{name}: {found.subject}") if several else found for found in findings)

    observer.phase("Checking an all-reduce between two workers")
    yield _all_reduce(cpus, gpus if gpu_sizes else 0)
    if plan:
        yield from fit_of(plan, nodes, min(gpu_sizes, default=None))


def _start_check(kind: Nodes, needed: Needed) -> ray.ObjectRef:
    """Start `check_node` on a node of this kind. If there is none, the request makes the autoscaler start one."""
    task = ray.remote(check_node)
    for node in cluster.alive():
        if (node["Resources"].get("CPU", 0), node["Resources"].get("GPU", 0)) == (kind.cpus, kind.gpus):
            place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            options = {"num_cpus": 0, "num_gpus": min(kind.gpus, 1), "scheduling_strategy": place}
            return task.options(**options).remote(needed, kind.gpus > 0)
    return task.options(num_cpus=kind.cpus, num_gpus=kind.gpus).remote(needed, kind.gpus > 0)


def _all_reduce(cpus: float, gpus: float) -> Finding:
    if cpus < 2:
        return Finding("skipped", "all-reduce", "two workers need two CPUs")
    demand = Demand("train", 2, 1, 1 if gpus >= 2 else 0)
    # In a task, because `fit` has no time limit, and a collective that cannot connect may hang.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    task = ray.remote(_train_two).options(num_cpus=0, scheduling_strategy=here).remote(demand)
    try:
        ray.get(task, timeout=NODE_SECONDS)
    except ray.exceptions.RayError as error:
        ray.cancel(task, force=True)
        remedy = (
            "Only `workers` above 1 needs it. Let the nodes reach each other on all ports, and unset any NCCL_* "
            f"variable that is meant for other hardware; NCCL_DEBUG=WARN says more. {NO_NODE}"
        )
        return Finding("failed", "all-reduce", _cause(error), remedy)
    return Finding("ok", "all-reduce", f"two Ray Train workers agree, over {'NCCL' if demand.gpus else 'Gloo'}")


def _train_two(demand: Demand) -> None:
    with tempfile.TemporaryDirectory(prefix="raycl-train-") as scratch:
        torch_trainer(_sum_ranks, {"gpus": demand.gpus}, demand, f"doctor-{uuid.uuid4().hex[:8]}", scratch).fit()


def _sum_ranks(config: dict[str, Any]) -> None:
    total = workers.total(torch.tensor([workers.rank() + 1.0], device=Machine.claim(1, config["gpus"]).device)).item()
    if total != 3:
        raise ArithmeticError(f"the workers' 1 and 2 were summed to {total}")


def _cause(error: Exception) -> str:
    if isinstance(error, ray.exceptions.GetTimeoutError):
        return f"no answer in {cluster.FIRST_WORKER_MINUTES} minutes."
    return str(error).strip().rpartition("\n")[2].strip()
