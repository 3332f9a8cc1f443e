"""The optimiser's step, and the sum of the workers' gradients before it."""

import pytest
import torch

from raycl.learning import workers
from raycl.learning.sgd import momentum_sgd
from tests.pretend_gpu import DEVICE, PretendGpu


@pytest.mark.parametrize("overflows", [0, 1])
def test_momentum_starts_from_zero_even_if_loss_scaling_skips_the_first_update(overflows, monkeypatch):
    monkeypatch.setattr(torch, "empty_like", lambda like: torch.full_like(like, 7))  # as reused memory may be
    weight, scaler = torch.ones(3, requires_grad=True), torch.amp.GradScaler("cpu")
    optimizer = momentum_sgd([weight], lr=0.1, weight_decay=0.5)
    for slope in [torch.inf] * overflows + [2, 3]:
        optimizer.zero_grad()
        scaler.scale(slope * weight.sum()).backward()
        scaler.step(optimizer)
        scaler.update()
    first = 2 + 0.5 * 1
    second = 0.9 * first + 3 + 0.5 * (1 - 0.1 * first)
    assert weight.tolist() == pytest.approx([1 - 0.1 * (first + second)] * 3)


@pytest.mark.parametrize("all_used", [True, False])
def test_summing_gradients_waits_for_the_device_only_to_ask_about_an_unused_parameter(all_used, monkeypatch):
    monkeypatch.setattr(workers, "count", lambda: 2)
    monkeypatch.setattr(workers, "total", lambda tensor: 2 * tensor)  # the other worker has the same
    with PretendGpu() as gpu:
        first, second = (torch.ones(2, device=DEVICE, requires_grad=True) for _ in range(2))
        (first + second if all_used else first).sum().backward()
        with gpu.watching():
            workers.sum_gradients([first, second])
    assert bool(gpu.waits) != all_used
    assert first.grad.tolist() == [2, 2]
    assert (second.grad is not None) == all_used
