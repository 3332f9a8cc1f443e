"""The checks that a worker makes of its own node. Nothing here imports Ray."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from raycl.backbone.spec import BackboneInfo, Precision
from raycl.backbone.weights import fetch
from raycl.data.dataset import FeatureSource, Split
from raycl.errors import InputError
from raycl.run.machine import Machine
from raycl.store.folder import Folder, cache_folder
from raycl.sweep.doctor.findings import Finding, tried
from raycl.sweep.gpus import REMEDY, cuda_problem
from raycl.sweep.memory import GIB

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
LOW_DISK, NO_DISK = 10 * GIB, GIB


@dataclass(frozen=True)
class Needed:
    """What each node must be able to use."""

    output: Folder
    token: str
    """A file that the driver has written to the output."""
    precision: Precision
    backbones: list[BackboneInfo]
    samples: dict[str, list[Split]]
    """By dataset: a few of its training and test examples."""


def check_node(needed: Needed, has_gpu: bool) -> tuple[list[Finding], int | None]:
    """The findings, and the bytes of the node's GPU if it can be used."""
    has_gpu = has_gpu and os.environ.get("RAYCL_DEVICE") != "cpu"
    problem = cuda_problem() if has_gpu else None
    machine, gpu_bytes = Machine.claim(1, 1 if has_gpu and not problem else 0), None
    if problem:
        cuda = Finding("failed", "CUDA", f"PyTorch {torch.__version__} cannot use the GPU: {problem}.", REMEDY)
    elif machine.gpus:
        gpu = torch.cuda.get_device_properties(machine.device)
        gpu_bytes = gpu.total_memory
        cuda = Finding("ok", "CUDA", f"{gpu.name}, {gpu_bytes / GIB:.1f} GiB, CUDA {torch.version.cuda}")
    else:
        cuda = Finding("skipped", "CUDA", "there is no GPU, so runs here use CPUs")
    return [cuda, *_precisions(needed, machine), *_access(needed, machine), *free_disk(needed.output)], gpu_bytes


def free_disk(output: Folder) -> Iterator[Finding]:
    places: dict[str, tuple[str | Path, str]] = {
        "the cache": (cache_folder(), "RAYCL_CACHE"),
        "temporary files": (os.environ.get("RAY_TMPDIR") or tempfile.gettempdir(), "TMPDIR and RAY_TMPDIR"),
    }
    if output.path and output.path.is_dir():
        places["the output"] = (output.path, "`output`")
    for name, (path, setting) in places.items():
        free = shutil.disk_usage(path).free
        found = Finding("ok", f"disk for {name}", f"{free / GIB:,.1f} GiB free in {path}")
        if free < LOW_DISK:
            remedy = f"Free some space, or point {setting} to a larger disk."
            found = replace(found, level="failed" if free < NO_DISK else "warning", remedy=remedy)
        yield found


def _precisions(needed: Needed, machine: Machine) -> Iterator[Finding]:
    """Check each precision. A failure in one that the sweep does not use is only a warning."""
    for name, dtype in DTYPES.items():
        remedy = REMEDY if name == "fp32" else "Use another `precision` on this kind of node."
        found = tried(name, partial(_compare, machine.device, dtype), remedy)
        unused = name not in ("fp32", needed.precision)
        yield replace(found, level="warning") if found.level == "failed" and unused else found


def _compare(device: torch.device, dtype: torch.dtype) -> str:
    """Run the operations of a vision Transformer, and compare their result and gradient with double precision."""
    generator = torch.Generator().manual_seed(0)
    images, kernel = torch.randn(2, 3, 16, 16, generator=generator), torch.randn(32, 3, 4, 4, generator=generator) / 7

    def compute(device: torch.device, mixed: bool, base: torch.dtype) -> torch.Tensor:
        weight = kernel.to(device, base, copy=True).requires_grad_()
        with torch.autocast(device.type, dtype if mixed else None, enabled=mixed):
            tokens = torch.nn.functional.conv2d(images.to(device, base), weight, stride=4).flatten(2).mT[:, None]
            attended = torch.nn.functional.scaled_dot_product_attention(tokens, tokens, tokens)
        [gradient] = torch.autograd.grad(attended.to(base).square().sum(), weight)
        return gradient.cpu().double()

    exact = compute(torch.device("cpu"), False, torch.float64)
    error = float((compute(device, dtype != torch.float32, torch.float32) - exact).norm() / exact.norm())
    if not error < max(10 * torch.finfo(dtype).eps, 1e-4):
        raise ArithmeticError(f"a gradient is wrong by {error:.1e} of its length")
    return f"a gradient on {device.type} is right to {error:.0e} of its length"


def _access(needed: Needed, machine: Machine) -> Iterator[Finding]:
    yield tried("output", partial(_use_output, needed), "Give this node access to the output.")
    for label, splits in needed.samples.items():
        yield tried(f"data of {label}", partial(_read, splits), "Mount or copy the data to this node, at that path.")
    for backbone in needed.backbones:
        remedy = "Let this node download the weights, or put them at a path that it sees."
        yield tried(f"weights of {backbone.label}", partial(_load, backbone, needed.precision, machine), remedy)


def _use_output(needed: Needed) -> str:
    try:
        needed.output.read(needed.token)
    except FileNotFoundError:
        raise InputError(f"this node does not share {needed.output}. Give s3://…, gs://… or a shared mount.") from None
    needed.output.write(name := f".probe-{uuid.uuid4().hex}", b"")
    needed.output.delete(name)
    return "shared with the driver, and writable"


def _read(splits: list[Split]) -> str:
    for split in splits:
        if isinstance(split.source, FeatureSource):
            split.source.features(split.rows)
        else:
            for index in range(len(split)):
                split.image(index)
    return f"read {sum(map(len, splits))} examples"


def _load(backbone: BackboneInfo, precision: Precision, machine: Machine) -> str:
    fetch(backbone)
    machine.load(backbone, precision)
    return f"loaded on {machine.device.type}"
