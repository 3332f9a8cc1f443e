"""What `learn` may leave behind, and what a resumed run would lose."""

import random
from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from raycl.learning.randomness import seeded_everywhere
from raycl.methods.base import Method
from raycl.methods.state import watching_state
from raycl.run.learner import restore


class Holder(Method):
    def setup(self):
        self.head, self.count, self.buffer, self.rng = nn.Linear(2, 2), 0, [], np.random.default_rng(0)
        self.plain, self.aliases, self.teacher = torch.zeros(2), [self.head, self.head.weight], None
        self.experts = nn.ModuleList()
        self.register_buffer("kept", None)
        self.register_buffer("skipped", torch.zeros(2), persistent=False)


@pytest.mark.parametrize(
    ("code", "lost"),
    [
        ("self.count += 1", ["count"]),
        ("self.buffer.append(torch.ones(1)); self.plain += 1", ["buffer", "plain"]),
        ("self.rng.random(); self.skipped += 1", ["rng", "skipped"]),
        ("self.head.steps = 1", ["head.steps"]),
        ("self.teacher = torch.nn.Sequential(torch.nn.Linear(2, 2))", ["teacher"]),
        ("self.head.weight.data += 1; self.kept = torch.ones(3); self.register_buffer('new', torch.ones(1))", []),
        ("self.head = torch.nn.Linear(2, 3)", ["aliases", "head.bias", "head.out_features", "head.weight"]),
        ("self.teacher = deepcopy(self.head); self.teacher.temperature = 2", ["teacher"]),
        ("self.teacher = deepcopy(self.head); self.head.weight.data += 1", []),
        ("self.teacher = deepcopy(self); self.head.weight.data += 1; self.teacher = deepcopy(self)", []),
        ("self.experts.extend([deepcopy(self.head), deepcopy(self.head)]); self.head.bias.data += 1", []),
    ],
)
def test_state_outside_parameters_and_buffers_is_named(code, lost, backbone):
    method = Holder(None, backbone, 1)
    with watching_state(method) as named:
        exec(code, {"self": method, "torch": torch, "deepcopy": deepcopy})
    assert sorted(named) == lost
    if not lost:
        restore(resumed := Holder(None, backbone, 1), [], method.state_dict())
        torch.testing.assert_close(resumed.state_dict(), method.state_dict())


def test_python_and_numpy_draw_from_the_runs_seed_and_go_on_undisturbed():
    def draws(seed):
        with seeded_everywhere(seed, torch.device("cpu")):
            return random.random(), np.random.rand()

    before = random.getstate()
    assert draws(1) == draws(1) != draws(2)
    assert random.getstate() == before
