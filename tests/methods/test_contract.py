"""Every built-in method under the checks of `raycl test-method`, and what is asked of built-in methods besides."""

import pytest

from raycl.contract.candidate import Bench, Candidate
from raycl.contract.checks import CHECKS
from raycl.methods.loading.registry import built_in_methods
from tests.methods.contract import CASES, SKIPS, hold_to

MAY_FORGET = SKIPS["remembers_the_first_task"]["may_skip"]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("contract"))


@pytest.fixture(scope="module", params=CASES)
def candidate(request, bench):
    return Candidate(bench, *CASES[request.param])


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_the_contract(candidate, check):
    hold_to(check, candidate)


def test_beats_zero_shot_and_only_the_named_methods_forget(candidate, bench):
    steps, untaught = candidate.steps, Candidate(bench, "zero_shot").steps
    gains = [
        ours.metrics["accuracy"] - theirs.metrics["accuracy"] for ours, theirs in zip(steps, untaught, strict=True)
    ]
    assert candidate.name == "zero_shot" or max(gains) >= 5
    assert candidate.name in MAY_FORGET or steps[-1].details["task_accuracy"][0] >= 25  # chance is 10


def test_leaves_no_hook_on_the_backbone(candidate, bench):
    assert candidate.steps
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in bench.backbone.model.modules())


@pytest.mark.parametrize("name", sorted(built_in_methods()))
def test_describes_itself(name):
    method = built_in_methods()[name]
    fields = method.Settings.model_fields
    assert method.__doc__
    assert all(field.description for field in fields.values())
    if "lr" in fields:
        assert {"epochs", "batch_size"} <= set(fields)
        assert method.space
