"""The process that carries a run out: recorded with each step, and no part of any key."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import torch

from raycl.backbone.model import Backbone, load_backbone
from raycl.backbone.spec import BackboneInfo, Precision
from raycl.learning import workers
from raycl.store.keys import digest, key_of


@dataclass(frozen=True)
class Machine:
    device: torch.device
    cpus: int = 1
    gpus: float = 0
    """This worker's share of a GPU."""
    compiled: bool = False
    """Whether the image tower goes through `torch.compile`."""

    @classmethod
    def claim(cls, cpus: int, gpus: float, compiled: bool = False) -> "Machine":
        """Set this process up to use these resources and no more."""
        if os.environ.get("RAYCL_DEVICE") == "cpu":  # to rehearse on a cluster whose GPUs are only declared
            gpus = 0
        torch.set_num_threads(1 if gpus else cpus)
        # By default cuDNN rounds a convolution's inputs to 10 bits, and `fp32` features would differ from a CPU's.
        torch.backends.cudnn.allow_tf32 = False
        device = torch.device("cuda", torch.cuda.current_device()) if gpus else torch.device("cpu")
        return cls(device, cpus, gpus, compiled)

    def load(self, weights: BackboneInfo, precision: Precision) -> Backbone:
        return load_backbone(weights, self.device, precision, self.compiled)

    @property
    def loaders(self) -> int:
        """Processes that decode images. On a CPU the tower needs all the cores itself."""
        return self.cpus - 1 if self.gpus else 0

    def describe(self) -> dict[str, str | int | float]:
        return {
            "code": code_version(),
            "torch": str(torch.__version__),
            "device": torch.cuda.get_device_name(self.device) if self.gpus else "cpu",
            "workers": workers.count(),
            "cpus": self.cpus,
            "gpus": self.gpus,
            "compiled": int(self.compiled),
        }


@cache
def code_version() -> str:
    """The release and a hash of the source, which tells edited copies apart; in a checkout, also the commit."""
    package = Path(__file__).parents[1]
    source = key_of([digest(file.read_bytes()) for file in sorted(package.rglob("*.py"))])[:8]
    commit = ""
    if (package.parent / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(package), "rev-parse", "--short", "HEAD"]
        commit = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    release = next((each.version for each in distributions(name="raycl")), "uninstalled")  # as in `make test-gpu`
    return f"{release}+{source}" + (f" (commit {commit})" if commit else "")
