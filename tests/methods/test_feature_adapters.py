"""What defines `clip_adapter` and `pr_clip`."""

from unittest import mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.spatial.distance import cdist

from raycl.learning.task import Task
from raycl.methods.families.heads import pr_clip
from tests.support import finish, fresh, learn_next, restored, run_of, state_of

QUICK = {"epochs": 1, "lr": 0.01}


def test_clip_adapter_blends_a_twice_rectified_bottleneck_into_the_unnormalised_feature(tmp_path, backbone):
    finish(run := run_of(tmp_path, "clip_adapter", QUICK))
    method, _, test = restored(run)
    down, up = (weight.detach().numpy() for weight in method.adapter.parameters())
    features = test.features.numpy()
    adapted = 0.2 * np.maximum(np.maximum(features @ down.T, 0) @ up.T, 0) + 0.8 * features
    expected = backbone.scale * (1 - cdist(adapted, method.text_features(), "cosine"))
    assert down.shape == (16, 64)
    np.testing.assert_allclose(test.map(method.predictor()), expected, atol=1e-4)


@pytest.mark.parametrize("reinitialise", [True, False])
def test_clip_adapter_starts_each_task_afresh_unless_told_otherwise(tmp_path, reinitialise):
    run = run_of(tmp_path, "clip_adapter", QUICK | {"reinitialise": reinitialise})
    method, train, _ = fresh(run)
    learn_next(method, run, train)
    learned = method.adapter[0].weight.clone()
    method.add_task(run.inputs.concepts_by_task[1])
    assert torch.equal(method.adapter[0].weight, learned) != reinitialise


def test_clip_adapter_replays_and_then_consolidates_on_the_balanced_memory(tmp_path):
    run = run_of(tmp_path, "clip_adapter", QUICK | {"memory": 24})
    with mock.patch.object(Task, "fit") as fit:
        method, train, _ = fresh(run)
        for _ in range(2):
            learn_next(method, run, train)
    calls = [(call.args[0].labels.bincount().tolist(), call.args[2].defaults["lr"]) for call in fit.call_args_list]
    assert calls == [([20] * 4, 0.01), ([6] * 4 + [20] * 4, 0.01), ([3] * 8, 0.001)]


def test_retention_keeps_the_largest_changes_of_either_sign():
    previous, trained = torch.tensor([[1.0, 9.0], [5.0, 0.0]]), torch.tensor([[3.0, 8.0], [2.0, 0.5]])
    assert pr_clip.retain(previous, trained, 0.5).tolist() == [[3, 9], [2, 0]]
    assert torch.equal(pr_clip.retain(previous, trained, 0), previous)
    assert torch.equal(pr_clip.retain(previous, trained, 1), trained)


def test_pr_clip_changes_a_fifth_of_its_weights_and_of_its_biases_in_a_later_task(tmp_path):
    finish(run := run_of(tmp_path, "pr_clip", QUICK))
    first, second = state_of(run, 0), state_of(run, 1)
    assert (first["adapter.weight"] != second["adapter.weight"]).sum() == 820  # a fifth of 64 × 64, rounded up
    assert (first["adapter.bias"] != second["adapter.bias"]).sum() == 13


def test_pr_clip_starts_as_torch_does_and_descends_on_a_cosine_from_its_first_task(tmp_path, backbone):
    params = {"weight_decay": 0.01, "epochs": 2, "batch_size": 80}
    method, train, _ = fresh(run := run_of(tmp_path, "pr_clip", params))
    weight, bias = (parameter.detach().clone().requires_grad_() for parameter in method.adapter.parameters())
    assert weight.abs().max() <= 64**-0.5
    task = learn_next(method, run, train)
    assert method.concepts[0].prompts == (f"a photo of a {method.concepts[0].name}.",)
    for rate in (0.1, 0.05):
        logits = backbone.scale * F.normalize(task.train.features @ weight.T + bias) @ method.text_features().T
        gradients = torch.autograd.grad(F.cross_entropy(logits, task.train.labels), (weight, bias))
        weight, bias = (old - rate * (own + 0.01 * old) for old, own in zip((weight, bias), gradients, strict=True))
    torch.testing.assert_close(list(method.adapter.parameters()), [weight, bias])
