"""Updates, training FLOPs and bytes kept, against counts by hand."""

import torch

from raycl.backbone.flops import counting
from raycl.learning.examples import Examples
from raycl.learning.task import Task
from tests.support import finish, run_of


def test_a_fits_sampled_flops_equal_those_of_all_its_updates():
    layer, examples = torch.nn.Linear(7, 3), Examples.from_features(torch.ones(50, 7), torch.zeros(50).long())
    task, optimizer = Task(0, range(3), examples), torch.optim.SGD(layer.parameters(), 0.01)
    with counting() as tally:
        torch.ones(4, 5) @ torch.ones(5, 6)
        task.fit(examples, lambda batch: layer(batch.features).mean(), optimizer, epochs=3, batch_size=8)
        torch.linalg.cholesky(torch.eye(6))
    forward_and_weight_gradient = 2 * (2 * 50 * 7 * 3)
    assert (task.updates, tally.total) == (21, 2 * 4 * 5 * 6 + 3 * forward_and_weight_gradient + 6**3 // 3)


def test_counting_leaves_autograd_grad_working():
    layer, inputs = torch.nn.Linear(2, 1), torch.ones(1, 2, requires_grad=True)
    with counting():
        [gradient] = torch.autograd.grad(layer(inputs).sum(), inputs)
    assert torch.equal(gradient, layer.weight)


def test_stored_features_count_one_pass_of_the_tower_for_each_image(tmp_path):
    *_, last = steps = finish(run_of(tmp_path, "ncm"))
    tower = last.metrics["flops_per_image"] - 2 * 10 * 64
    assert sum(step.metrics["train_flops"] for step in steps) == 200 * tower
    assert (last.metrics["updates"], last.metrics["kept_mb"] * 2**20) == (0, 10 * 64 * 4 + 10 * 8)
