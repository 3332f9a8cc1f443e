"""Every method under CUDA's rules, which `tests/pretend_gpu.py` applies on a CPU."""

from dataclasses import dataclass
from functools import cache

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from raycl.backbone.model import Backbone
from raycl.learning.examples import Examples
from raycl.run.loop import execute
from raycl.run.machine import Machine
from raycl.run.measuring.probes import StabilityGap
from tests.methods.contract import CASES
from tests.pretend_gpu import DEVICE, PretendGpu
from tests.support import run_of

TINY = {"name": "digits", "classes": 4, "tasks": 2, "train_per_class": 3, "test_per_class": 2}
CHOOSES_PROMPTS = {"attriclip.py: texts"}
"""Reading a batch's selections spares the text tower those that repeat."""


@dataclass(frozen=True)
class Pretending(Machine):
    @staticmethod
    @cache
    def load(weights, precision):
        return Backbone(weights, DEVICE, precision)


@pytest.fixture
def gpu(monkeypatch):
    """It watches from the first batch of an epoch until the last update ends."""
    mode, shuffled = PretendGpu(), Examples.shuffled

    def watched(*arguments):
        with mode.watching():
            yield from shuffled(*arguments)

    monkeypatch.setattr(Examples, "shuffled", watched)

    def require_fused(optimizer, *_):
        assert optimizer.defaults["fused"]  # any other makes loss scaling wait for the device

    with mode, register_optimizer_step_pre_hook(require_fused):
        yield mode


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("device")


def test_the_pretence_refuses_and_reports_what_cuda_would(gpu):
    here, there = torch.ones(3), torch.ones(3, device=DEVICE)
    assert ((there * 2)[1:].device, there.cpu().device, here.to(there).device) == (DEVICE, here.device, DEVICE)
    for refused in (lambda: here + there, lambda: torch.cat([here, there]), lambda: here[there.long()], there.numpy):
        with pytest.raises((RuntimeError, TypeError)):
            refused()
    for waiting in (there.tolist, there.cpu, lambda: there[there > 0], lambda: here.to(DEVICE)):
        gpu.waits.clear()
        with gpu.watching():
            assert (there[here.long().to(DEVICE, non_blocking=True)] * here.sum()).device == DEVICE
            assert not gpu.waits
            waiting()
        assert gpu.waits


@pytest.mark.parametrize("case", CASES)
def test_resumes_is_probed_and_never_waits_for_the_device_in_an_update(case, store, gpu, monkeypatch):
    monkeypatch.setattr("raycl.run.measuring.probes.WATCHED_UPDATES", 1)
    monkeypatch.setattr("raycl.run.measuring.probes.TIMED_IMAGES", 1)
    monkeypatch.setattr(StabilityGap, "__call__", gpu.watching(False)(StabilityGap.__call__))
    name, params = CASES[case]
    own_augmentation = {key: value for key, value in params.items() if key != "augment"}
    run = run_of(store, name, own_augmentation, TINY, probes=["latency", "stability_gap"])

    def interrupt():
        raise KeyboardInterrupt

    while len(steps := run.output.run(run.key).steps()) < 2:
        with pytest.raises(KeyboardInterrupt):
            execute(run, Pretending(DEVICE), interrupt)
    assert gpu.waits == (CHOOSES_PROMPTS if "attriclip" in name else set())
    assert steps[-1].metrics["latency_ms"] > 0
    watched = run.method.predicts_while_learning and "lr" in run.values
    assert len(steps[-1].details.get("stability_gap", {"loss": []})["loss"]) == watched
