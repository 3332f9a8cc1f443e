"""What a task step cost, and what the method holds after it."""

import resource
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from raycl.backbone.flops import counting
from raycl.backbone.model import Backbone
from raycl.blocks.memory import KeptExamples
from raycl.learning import workers
from raycl.learning.examples import Batch, Examples
from raycl.learning.task import Task
from raycl.methods.base import Method
from raycl.methods.copies import teachers
from raycl.methods.loading.registry import is_built_in
from raycl.run.machine import Machine
from raycl.run.measuring.evaluate import evaluating

ADDITIVE = ("train_seconds", "test_seconds", "gpu_hours", "trainable_parameters", "updates", "train_flops")
"""A run's figures include these of its first stage, even though that is computed once for many runs."""
MB = 2**20


class Meter:
    def __init__(self, method: Method, machine: Machine) -> None:
        self._method, self._machine = method, machine
        self._passes = method.backbone.image_passes
        self._seconds: dict[str, float] = {}
        self._flops: int | None = None
        if machine.gpus:
            torch.cuda.reset_peak_memory_stats(machine.device)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self._machine.gpus:
            torch.cuda.synchronize(self._machine.device)
        self._seconds[f"{name}_seconds"] = time.perf_counter() - start

    def move_to_testing(self, seconds: float) -> None:
        """Book the time of tests that took place during training."""
        self._seconds["train_seconds"] -= seconds
        self._seconds["test_seconds"] += seconds

    @contextmanager
    def counting_flops(self, wanted: bool) -> Iterator[None]:
        with counting() if wanted else nullcontext() as tally:
            yield
        self._flops = tally.total if tally else None

    def figures(
        self, task: Task, stage: dict[str, float], flops: bool = False, watching: float = 0
    ) -> dict[str, float]:
        """`watching` is the seconds of training that probes took."""
        machine, method = self._machine, self._method
        figures = {
            **self._seconds,
            "gpu_hours": sum(self._seconds.values()) * machine.gpus * workers.count() / 3600,
            "trainable_parameters": sum(parameter.numel() for parameter in task.trained),
            "image_passes": sum(workers.from_all(method.backbone.image_passes - self._passes)),
            "peak_memory_mb": self._peak_bytes() / MB,
            "updates": task.updates,
            "train_examples": len(task.train),
            **holdings(method, task.train),
        }
        figures["train_seconds"] -= watching
        if task.updates:
            figures["update_seconds"] = figures["train_seconds"] / task.updates
        if self._flops is not None:
            figures["train_flops"] = sum(workers.from_all(self._flops)) + _encoding_flops(method, task.train, stage)
        if flops and method.backbone.has_image_tower:  # under `backbone: none`, the tower's share is unknown
            figures["flops_per_image"] = flops_per_image(method, task.train)
        return {name: value + (stage.get(name, 0) if name in ADDITIVE else 0) for name, value in figures.items()}

    def _peak_bytes(self) -> int:
        """The peak memory of this step on a GPU, and of the whole process so far on a CPU."""
        if self._machine.gpus:
            return torch.cuda.max_memory_allocated(self._machine.device)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def holdings(method: Method, train: Examples) -> dict[str, float]:
    """The size of the method's state, buffers included, and of the exemplars in its memories.

    An exemplar counts as its pixels at the tower's input size, a byte each, if the method reads images, and else as
    the features that it reads. A buffer of examples that a method keeps for itself counts as state.
    """
    memories = [module for module in method.modules() if isinstance(module, KeptExamples)]
    remembered = {id(tensor): tensor for memory in memories for tensor in memory.buffers()}
    state = [tensor for tensor in (*method.parameters(), *method.buffers()) if id(tensor) not in remembered]
    taught_by = {id(tensor) for teacher in teachers(method) for tensor in (*teacher.parameters(), *teacher.buffers())}
    model = [tensor for tensor in state if tensor.is_floating_point() and id(tensor) not in taught_by]
    figures = {
        "added_parameters": sum(tensor.numel() for tensor in model),
        "state_mb": _bytes(state) / MB,
    }
    declared = memories or type(method).count_exemplars is not Method.count_exemplars
    if declared or is_built_in(type(method)):  # a user's method may hold examples in any buffer
        extras = _bytes(tensor for memory in memories for part in memory.children() for tensor in part.buffers())
        figures["exemplars"] = method.count_exemplars()
        figures["exemplar_mb"] = (sum(memory.size for memory in memories) * _example_bytes(method, train) + extras) / MB
    figures["kept_mb"] = figures["state_mb"] + figures.get("exemplar_mb", 0)
    return figures


def _encoding_flops(method: Method, train: Examples, stage: dict[str, float]) -> int:
    """What the stored features of these examples cost, so that methods which read them compare with the others.

    A first stage that reads them too has counted them already.
    """
    stored_VND, backbone = train.pool.features_VND, method.backbone
    counted = stage and method.stage and method.stage.needs(method.stage.settings).features
    if stored_VND is None or counted or not backbone.has_image_tower:
        return 0
    return len(train) * len(stored_VND) * _tower_flops(backbone)


@lru_cache(maxsize=1)
def _tower_flops(backbone: Backbone) -> int:
    image = torch.zeros(1, 3, *backbone.image_size, device=backbone.device)
    with torch.no_grad(), _countable(), FlopCounterMode(display=False) as counter:
        backbone.image.encode(image)
    return counter.get_total_flops()


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def _example_bytes(method: Method, train: Examples) -> int:
    pool = train.pool
    if pool.features_VND is not None and not pool.prefetch and not method.augmentation.crop:
        return _bytes([pool.features_VND[:, 0]])
    height, width = method.backbone.image_size
    return 3 * height * width


def flops_per_image(method: Method, train: Examples) -> int:
    """The FLOPs of the matrix products and convolutions that label one image. A multiply-add counts as two.

    The frozen tower is included even if its features are stored, or the dataset has only features. Work that
    `predictor` does once for all images is not.
    """
    pool, backbone, image = replace(train.pool, memo=None), method.backbone, None
    if pool.loader:
        pool = replace(pool, features_VND=None)
        image = torch.zeros(1, 3, *backbone.image_size, device=pool.device)
    passes = backbone.image_passes
    with evaluating(method):
        predictor = method.predictor()
        with _countable(), FlopCounterMode(display=False) as counter:
            predictor(Batch(pool, train.rows[:1], loaded=image))
    backbone.image_passes = passes
    return counter.get_total_flops() + (0 if pool.loader else _tower_flops(backbone))


@contextmanager
def _countable() -> Iterator[None]:
    """Switch off the fused and compiled kernels, some of which torch's counter does not know."""
    fast = torch.backends.mha.get_fastpath_enabled()
    onednn, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, False  # type: ignore[assignment]
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH), torch.compiler.set_stance("force_eager"):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast)
        torch.backends.mkldnn.enabled = onednn
