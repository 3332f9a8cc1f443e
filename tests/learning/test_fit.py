"""What `task.fit` records, its hook, and its micro-batches."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from raycl import Reservoir
from raycl.contract.toys import TINY
from raycl.errors import Diverged, InputError
from raycl.learning.examples import Examples
from raycl.learning.randomness import seeded
from raycl.learning.task import Task
from tests.pretend_gpu import DEVICE, PretendGpu
from tests.support import run_of

CPU = torch.device("cpu")
FEATURES = torch.randn(23, 5, generator=torch.Generator().manual_seed(0))
LABELS = torch.arange(23) % 3


def task_of(**options):
    return Task(0, range(3), Examples.from_features(FEATURES, LABELS), **options)


def curves(task):
    names = dict.fromkeys(name for _, name, _ in task.history.rows)
    return {name: {epoch: value for epoch, own, value in task.history.rows if own == name} for name in names}


def test_terms_rates_and_logged_values_are_means_over_each_epochs_examples():
    task, weight, other = task_of(), torch.zeros(1, requires_grad=True), torch.zeros(1, requires_grad=True)

    def loss(batch):
        task.log(first_label=batch.labels == 0, never=torch.nan)
        return {"data": batch.features[:, 0].mean(), "pull": 2 * weight + 0 * other, "off": 0}

    task.log(before=7)
    optimizer = torch.optim.SGD([{"params": [weight]}, {"params": [other], "lr": 1.0}], 0.5)
    task.fit(task.train, loss, optimizer, epochs=2, batch_size=20, schedule=lambda at: 1 / (1 + at.update // 2))
    task.fit(task.train, lambda _: 0 * other, torch.optim.SGD([other], 0.1), epochs=1, batch_size=23)
    task.log(after=torch.tensor(1.0))

    # Batches of 20 and 3 meet the weight at 0 and -1, and then, at half the rate, at -2 and -2.5.
    pull, data = {1: 2 * -3 / 23, 2: 2 * (-2 * 20 - 2.5 * 3) / 23}, float(FEATURES[:, 0].mean())
    expected = {
        "before": {0: 7},
        "loss": {1: data + pull[1], 2: data + pull[2], 3: 0},
        "lr": {1: 0.5, 2: 0.25, 3: 0.1},
        "lr_2": {1: 1, 2: 0.5},
        "data": {1: data, 2: data},
        "pull": pull,
        "off": {1: 0, 2: 0},
        "first_label": {1: 8 / 23, 2: 8 / 23},
        "after": {3: 1},
    }
    assert curves(task) == {name: pytest.approx(values, abs=1e-6) for name, values in expected.items()}


def test_recording_waits_for_the_device_only_when_an_epoch_ends():
    with PretendGpu() as gpu:
        task = Task(0, range(3), Examples.from_features(FEATURES.to(DEVICE), LABELS))
        weight = torch.zeros(5, device=DEVICE, requires_grad=True)

        def loss(batch):
            task.log(norm=weight.norm())
            return {"fit": (batch.features @ weight).mean(), "none": 0.0}

        with gpu.watching():
            task.fit(task.train, loss, torch.optim.SGD([weight], 0.1, fused=True), epochs=1, batch_size=5)
    assert gpu.waits == {"task.py: fit", "history.py: _weighted_sum"}


def test_a_term_with_a_value_for_each_example_is_named():
    task, weight = task_of(), torch.zeros(5, requires_grad=True)
    with pytest.raises(ValueError, match=r"`each` has shape \(4,\)"):
        task.fit(task.train, lambda b: {"each": b.features @ weight}, torch.optim.SGD([weight]), epochs=1, batch_size=4)


@pytest.mark.parametrize("options", [{}, {"scale_loss": True}, {"micro_batch": 4}])
def test_before_step_sees_the_whole_unscaled_gradient_and_may_change_it(options):
    task, weight, seen = task_of(**options), torch.zeros(5, requires_grad=True), []

    def clip(parameters):
        seen.append(parameters[0].grad.clone())
        nn.utils.clip_grad_norm_(parameters, 0.01)

    optimizer = torch.optim.SGD([weight], 1.0)
    task.fit(task.train, lambda b: (b.features @ weight).mean(), optimizer, epochs=1, batch_size=23, before_step=clip)
    torch.testing.assert_close(seen, [FEATURES.mean(0)])
    torch.testing.assert_close(weight.detach(), -0.01 * F.normalize(FEATURES.mean(0), dim=0))


def separate(net, batch):
    return {"cross_entropy": F.cross_entropy(net(batch.features), batch.labels), "decay": net[0].weight.square().sum()}


def contrastive(net, batch):
    own = net(batch.features)
    same = batch.labels[:, None] == batch.gather(batch.labels)
    return F.cross_entropy(own @ batch.gather(own).T, same / same.sum(1, keepdim=True))


def normalised_twice(net, batch):
    hidden = net[0](batch.features)
    logits = net[1:](hidden - batch.gather(hidden).mean(0))
    return F.cross_entropy(logits / batch.gather(logits).std(0), batch.labels)


def trained(loss, dropout=0.0, **options):
    sizes = []
    with seeded(0, CPU):
        task, net = task_of(**options), nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Dropout(dropout), nn.Linear(8, 3))
        net[0].register_forward_hook(lambda _, inputs, __: sizes.append(len(inputs[0])))
        task.fit(task.train, lambda b: loss(net, b), torch.optim.SGD(net.parameters(), 0.3), epochs=2, batch_size=13)
    return net.state_dict(), curves(task), max(sizes)


@pytest.mark.parametrize("scale_loss", [False, True])
@pytest.mark.parametrize("loss", [separate, contrastive, normalised_twice])
def test_micro_batches_learn_what_the_whole_batch_does(loss, scale_loss):
    whole, divided = trained(loss), trained(loss, micro_batch=4, scale_loss=scale_loss)
    torch.testing.assert_close(divided[:2], whole[:2], rtol=1e-4, atol=1e-5)
    assert (whole[2], divided[2]) == (13, 4)


def test_every_pass_over_a_micro_batch_draws_the_same_noise():
    task, weight, masks = task_of(micro_batch=12), torch.ones(5, requires_grad=True), {}

    def loss(batch):
        noisy = F.dropout(batch.features, 0.5)
        if torch.is_grad_enabled():
            masks.setdefault(batch.span, []).append(noisy)
        return batch.gather(noisy @ weight).logsumexp(0)

    task.fit(task.train, loss, torch.optim.SGD([weight], 1.0), epochs=1, batch_size=23)
    assert all(len(own) == 3 and all(torch.equal(own[0], other) for other in own) for own in masks.values())
    noisy = torch.cat([own[0] for own in masks.values()])
    torch.testing.assert_close(weight.detach(), 1 - noisy.sum(1).softmax(0) @ noisy)


def test_noise_is_not_taken_for_coupling():
    assert trained(separate, dropout=0.5, micro_batch=4)[2] == 4


@pytest.mark.parametrize(
    "loss",
    [
        lambda net, batch: F.cross_entropy((own := net(batch.features)) @ own.T, torch.arange(len(batch))),
        lambda net, batch: F.cross_entropy(F.batch_norm(net(batch.features), None, None, training=True), batch.labels),
    ],
)
def test_a_loss_that_couples_its_batch_without_gather_is_refused(loss):
    with pytest.raises(InputError, match=r"resources\.micro_batch: this method's loss couples"):
        trained(loss, micro_batch=4)


@pytest.mark.parametrize("micro_batch", [None, 4])
def test_a_batch_that_overflows_fp16_is_repeated_at_a_lower_scale_and_counted_once(micro_batch):
    task, weight = task_of(scale_loss=True, micro_batch=micro_batch), torch.zeros(5, requires_grad=True)
    reservoir, steps = Reservoir(100), []

    def loss(batch):
        reservoir.offer(batch)
        return 100 * (batch.features @ weight).half().float().mean()  # 100 / 23 · 65,536 is too large for fp16

    optimizer = torch.optim.SGD([weight], 0.01)
    task.fit(task.train, loss, optimizer, epochs=1, batch_size=23, before_step=steps.append)
    torch.testing.assert_close(weight.detach(), -FEATURES.mean(0), rtol=1e-3, atol=1e-4)
    assert (task.updates, len(steps), int(reservoir.offered)) == (1, 1, 23)


def test_gradients_that_overflow_at_every_scale_stop_the_run():
    task, weight = task_of(scale_loss=True), torch.zeros(1, requires_grad=True)
    with pytest.raises(Diverged, match="not finite at any loss scale"):
        task.fit(task.train, lambda _: weight.sqrt(), torch.optim.SGD([weight]), epochs=1, batch_size=23)


def test_fp16_renews_the_keys_only_of_runs_that_descend(tmp_path):
    def renewed(name, precision):
        return "repeats_overflows" in run_of(tmp_path, name, dataset=TINY, precision=precision).spec.model_dump()

    assert (renewed("er", "fp16"), renewed("er", "bf16"), renewed("ncm", "fp16")) == (True, False, False)
