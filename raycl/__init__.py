"""Continual learning on pretrained backbones: one YAML file in, a paper's comparison tables out.

The names here are the public Python API. Each is imported on first use, so that commands start quickly.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Torch 2.14 otherwise sends some CUDA matrix products to Triton, which needs a C compiler on every node.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")

if TYPE_CHECKING:
    from raycl.api import Results as Results
    from raycl.api import read_results as read_results
    from raycl.api import run_sweep as run_sweep
    from raycl.backbone.tower import Edit as Edit
    from raycl.blocks.gaussians import ClassGaussians as ClassGaussians
    from raycl.blocks.head import GrowingHead as GrowingHead
    from raycl.blocks.lora import LoRA as LoRA
    from raycl.blocks.memory import Memory as Memory
    from raycl.blocks.reservoir import Reservoir as Reservoir
    from raycl.errors import InputError as InputError
    from raycl.export.model import load as load
    from raycl.learning.examples import Batch as Batch
    from raycl.learning.loading import Crop as Crop
    from raycl.learning.schedules import cosine as cosine
    from raycl.learning.schedules import drop_after as drop_after
    from raycl.learning.task import Task as Task
    from raycl.methods.base import Method as Method
    from raycl.methods.base import Needs as Needs
    from raycl.methods.base import Predictor as Predictor
    from raycl.methods.replay import ReplayMethod as ReplayMethod
    from raycl.methods.settings import MemorySettings as MemorySettings
    from raycl.methods.settings import MethodSettings as MethodSettings
    from raycl.methods.settings import ReplaySettings as ReplaySettings
    from raycl.methods.settings import TrainingSettings as TrainingSettings

_MODULES = {
    "api": ("Results", "read_results", "run_sweep"),
    "backbone.tower": ("Edit",),
    "errors": ("InputError",),
    "export.model": ("load",),
    "learning.examples": ("Batch",),
    "blocks.gaussians": ("ClassGaussians",),
    "blocks.head": ("GrowingHead",),
    "learning.loading": ("Crop",),
    "blocks.lora": ("LoRA",),
    "blocks.memory": ("Memory",),
    "blocks.reservoir": ("Reservoir",),
    "learning.schedules": ("cosine", "drop_after"),
    "learning.task": ("Task",),
    "methods.base": ("Method", "Needs", "Predictor"),
    "methods.replay": ("ReplayMethod",),
    "methods.settings": ("MemorySettings", "MethodSettings", "ReplaySettings", "TrainingSettings"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"raycl.{module}"), name)
    raise AttributeError(f"module 'raycl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for names in _MODULES.values() for name in names]
