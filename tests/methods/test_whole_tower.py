"""Fine-tuning, iCaRL and SLCA."""

import pytest
import torch
import torch.nn.functional as F

from raycl.blocks.memory import herd
from raycl.learning.schedules import Position, drop_after
from raycl.methods.loading.registry import find_method
from tests.methods.towers import assert_close, changed, cross_entropy, linear, some, taught


def features_of(method, examples):
    return examples.map(lambda batch: method.tower(batch.images))


def test_finetune_trains_everything_on_the_new_task_against_all_classes(tmp_path):
    state = taught(tmp_path, "finetune", 2)
    method, [fit], batch = state.method, state.fits, some(state.task.train)
    logits = linear(method.head.layers, method.tower(batch.images))
    assert_close(fit.loss(batch), cross_entropy(logits, batch.labels))
    assert_close(method.predictor()(batch), logits)
    assert set(fit.data.labels.tolist()) == {4, 5, 6, 7}
    assert changed(*state.after) == set(dict(state.after[0].named_parameters()))


def test_icarl_replays_distils_and_predicts_the_nearest_mean_of_exemplars(tmp_path):
    state = taught(tmp_path, "icarl", 2, {"memory": 24, "lr": 0.02})
    method, [fit], teacher = state.method, state.fits, state.after[0]
    assert fit.data.labels.bincount().tolist() == [6] * 4 + [20] * 4

    batch = some(fit.data)
    logits, old = (linear(model.head.layers, model.tower(batch.images)) for model in (method, teacher))
    distillation = -((old / 2).softmax(1) * (logits[:, :4] / 2).log_softmax(1)).sum() / len(batch)
    assert_close(fit.loss(batch), cross_entropy(logits, batch.labels) + distillation)
    assert {name.split(".")[0] for name in method.state_dict()} == {"tower", "head", "memory", "mean_CD"}
    assert len([name for name in method.state_dict() if name.endswith("conv1.weight")]) == 1  # no teacher

    exemplars, newest = method.memory.examples(state.task), state.train.of_classes(range(7, 8))
    assert torch.equal(exemplars.rows[-3:], newest.rows[herd(features_of(method, newest), 3)])
    means = F.normalize(F.normalize(features_of(method, exemplars), dim=1).view(8, 3, -1).mean(1), dim=1)
    batch = some(state.test)
    distances = torch.cdist(F.normalize(method.tower(batch.images), dim=1), means)
    assert_close(method.predictor()(batch), method.backbone.scale * (1 - distances**2 / 2))


def test_icarl_can_keep_the_examples_that_its_head_is_least_sure_of(tmp_path):
    state = taught(tmp_path, "icarl", 1, {"memory_per_class": 2, "selector": "entropy"})
    method, first = state.method, state.train.of_classes(range(1))
    p = linear(method.head.layers, features_of(method, first)).double().softmax(1)
    assert torch.equal(method.memory.rows[:2], first.rows[(-p * p.log()).sum(1).topk(2).indices])


def test_slca_learns_slowly_then_aligns_a_copy_of_its_heads(tmp_path):
    state = taught(tmp_path, "slca", 2, {"pseudo_features": 2000, "alignment_epochs": 1})
    method, (slow, alignment), batch = state.method, state.fits, some(state.task.train)
    features = method.tower(batch.images)
    assert_close(slow.loss(batch), cross_entropy(linear(method.head.layers, features)[:, 4:], batch.labels - 4))
    assert [group["lr"] for group in slow.optimizer.param_groups] == [1e-4, 1e-2]
    moved = {name.split(".")[0] for name in changed(*state.after)}
    assert moved == {"tower", "aligned"}  # the first task's own head is neither trained nor aligned
    assert_close(method.predictor()(batch), linear(method.aligned.layers, features))

    # Each task's means are those of the tower that learned it, shrunk by age.
    tasks = zip(state.after, method.tasks, (0.95, 1.0), strict=True)
    means = [
        share * features_of(then, state.train.of_classes(own)).view(4, 20, -1).mean(1) for then, own, share in tasks
    ]
    assert_close(method.gaussians.mean_CD + method.shift(), torch.cat(means))
    drawn = alignment.data(torch.Generator().manual_seed(0))
    by_class = drawn.features.view(8, 2000, -1)
    assert ((by_class.mean(1) - torch.cat(means)).abs() < 5 * by_class.std(1) / 2000**0.5).all()

    batch = some(drawn)
    logits = linear(method.aligned.layers, batch.features)
    scaled = [row / (0.1 * (row[:4].norm() + row[4:].norm()) / 2) for row in logits]
    assert_close(alignment.loss(batch), cross_entropy(scaled, batch.labels))


@pytest.mark.parametrize(("share", "epochs", "drop"), [(0.9, 20, 18), (0.8, 50, 40), (0.9, 1, 1), (0.1, 2, 1)])
def test_slcas_rate_falls_tenfold_at_the_papers_epochs_and_never_in_the_first(share, epochs, drop):
    factors = [drop_after(share)(Position(update, 3, epochs)) for update in range(3 * epochs)]
    assert factors == [1.0] * 3 * drop + [0.1] * 3 * (epochs - drop)


def test_icarl_and_finetune_share_their_defaults():
    icarl, finetune = (find_method(name).Settings().model_dump() for name in ("icarl", "finetune"))
    assert finetune == {"epochs": 20, "batch_size": 128, "lr": 1e-3, "head_lr": 1e-3, "augment": "crop"}
    assert finetune.items() <= icarl.items()
