"""The process group of workers that share one machine. Ray Train's would open a port on every network interface."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch.distributed as dist
from ray.train.backend import Backend
from ray.train.torch import TorchConfig

from raycl.sweep.on_ray import LOOPBACK

Loop = Callable[[dict[str, Any]], None]


class _NoGroup(Backend):
    share_cuda_visible_devices = True


class _WithoutGroup(TorchConfig):
    """Gives each worker its GPU, as TorchConfig does, and starts no process group."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoGroup


def grouped(loop: Loop, workers: int, backend: str, scratch: Path) -> tuple[Loop, TorchConfig]:
    """The training function and the configuration for a `TorchTrainer`. `scratch` is a private, empty folder."""
    if workers == 1:
        return loop, _WithoutGroup(backend=backend)
    nodes = [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]]
    if len(nodes) > 1 or nodes[0] not in LOOPBACK:
        return loop, TorchConfig(backend=backend)

    def loop_on_loopback(config: dict[str, Any]) -> None:
        os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = (
            "lo0" if sys.platform == "darwin" else "lo"
        )
        rank = ray.train.get_context().get_world_rank()
        dist.init_process_group(backend, store=dist.FileStore(str(scratch / "group")), rank=rank, world_size=workers)
        loop(config)
        dist.destroy_process_group()

    return loop_on_loopback, _WithoutGroup(backend=backend)
