"""Whether a GPU that is counted can also be used. Ray and `torch.cuda.device_count` only ask the driver for a list."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch

from raycl.errors import InputError
from raycl.plan.schema import SweepFile
from raycl.sweep.capacity import Nodes

REMEDY = "Install a PyTorch built for this driver's CUDA, or update the driver."


def cuda_problem() -> str | None:
    """Why this process cannot compute on its GPU, if it cannot."""
    if os.environ.get("RAYCL_DEVICE") == "cpu":
        return None
    try:
        (torch.ones(2, device="cuda") * 2).sum().item()
    except (AssertionError, RuntimeError) as error:  # a build without CUDA raises the first
        return str(error).strip().splitlines()[0].split(". ")[0].rstrip(".")
    return None


def probe_gpu() -> tuple[str | None, int | None]:
    """Why this process cannot use its GPU, or else the bytes of that GPU's memory."""
    if (problem := cuda_problem()) or os.environ.get("RAYCL_DEVICE") == "cpu":
        return problem, None
    return None, torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory


def without_gpus(nodes: Sequence[Nodes], file: SweepFile, problem: str, note: Callable[[str], None]) -> list[Nodes]:
    """Go on with the CPUs of a single machine. Refuse if GPUs were asked for, or if a cluster's are being paid for."""
    cause = f"PyTorch cannot use the GPU: {problem}. {REMEDY}"
    if file.resources.gpus != "auto" or sum(kind.count for kind in nodes) > 1:
        raise InputError(f"{cause} To run on CPUs, use `gpus: 0`.", "resources.gpus")
    note(f"{cause} This sweep runs on CPUs.")
    return [replace(kind, gpus=0) for kind in nodes]
