"""What defines `mop`, `tsa` and `tsa_mop`, and what they promise to cost."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax
from scipy.stats import entropy

from raycl.blocks.gaussians import RIDGE, ClassGaussians
from raycl.errors import InputError
from raycl.learning.examples import Batch
from raycl.learning.loading import Crop
from raycl.learning.task import Task
from raycl.methods.families.adapters.tsa_mop.method import certainty
from raycl.methods.families.adapters.tsa_mop.mixture import Mixture, cross_entropy
from raycl.methods.families.adapters.tsa_mop.settings import MopSettings
from raycl.run.measuring.evaluate import evaluating
from tests.methods.returning import taught_in_domains
from tests.support import finish, fresh, learn_next, restored, run_of, state_of

STAGE_ONE = {"epochs": 2, "batch_size": 16, "lr": 0.01}
BOTH = STAGE_ONE | {"mop_epochs": 2, "mop_lr": 0.01, "pseudo_features": 32}
TRAINING_IMAGES, TEST_IMAGES = [80, 80, 40], 100


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("tsa_mop")


def trained(store, name="tsa_mop", **params):
    """The method, and test examples for which no branch's features are remembered."""
    finish(run := run_of(store, name, (STAGE_ONE if name == "tsa" else BOTH) | params))
    method, _, test = restored(run)
    return method.eval().requires_grad_(False), replace(test.pool, memo=None, prefetch=True).take()


def randomised(module):
    generator = torch.Generator().manual_seed(0)
    for parameter in module.requires_grad_(False).parameters():
        parameter.copy_(torch.randn(parameter.shape, generator=generator) / 3)
    return module


def bottleneck(adapter, inputs):
    down, down_bias, up, up_bias = (parameter.numpy() for parameter in adapter.parameters())
    return 0.1 * (np.maximum(np.asarray(inputs) @ down.T + down_bias, 0) @ up.T + up_bias)


def branch_logits(method, test):
    """Of shape (images, branches, classes)."""
    batch, text = Batch(test.pool, test.rows), method.text_features().double().numpy()
    features = np.stack(
        [method.mixture(method.tsa.branches.encode(batch, branch)).double() for branch in range(3)], axis=1
    )
    return method.backbone.scale * features / np.linalg.norm(features, axis=-1, keepdims=True) @ text.T


Z = torch.linspace(-2, 2, 40).reshape(5, 8)


def test_the_mixture_weighs_its_projectors_by_a_softmax_gate():
    mixture = Mixture(8, MopSettings(projector_width=4))
    gate = softmax(Z.numpy() @ randomised(mixture).gate.numpy(), axis=1)
    expected = Z.numpy() + sum(gate[:, [m]] * bottleneck(mixture.projectors[m], Z) for m in range(3))
    np.testing.assert_allclose(mixture(Z), expected, atol=1e-5)


def test_projectors_start_at_kaiming_scale_and_the_first_task_does_not_pass_through_them(tmp_path):
    mixture = Mixture(512, MopSettings())
    spreads = [layer.weight.std().item() for layer in (mixture.projectors[0].down, mixture.projectors[0].up)]
    assert spreads == pytest.approx([(2 / 512) ** 0.5, (2 / 64) ** 0.5], rel=0.02)
    dataset = {"name": "digits", "tasks": 2, "train_per_class": 5, "templates": "the digit {}."}
    mop, zero_shot = (finish(run_of(tmp_path, name, dataset=dataset))[0] for name in ("mop", "zero_shot"))
    assert mop.details == zero_shot.details


def test_a_single_projector_has_no_gate():
    mixture = randomised(Mixture(8, MopSettings(projectors=1, gate_noise=True)))
    assert all(name.startswith("projectors.0.") for name in mixture.state_dict())
    np.testing.assert_allclose(mixture(Z), Z.numpy() + bottleneck(mixture.projectors[0], Z), atol=1e-5)


@pytest.mark.parametrize("training", [True, False])
def test_gate_noise_has_a_learned_spread_and_acts_only_in_training(training):
    mixture, draw = randomised(Mixture(8, MopSettings(gate_noise=True))).train(training), np.array([1.0, -2.0, 0.5])
    spread = np.log1p(np.exp(Z.numpy() @ mixture.noise.numpy())) + 0.01
    gate = softmax(Z.numpy() @ mixture.gate.numpy() + training * draw * spread, axis=1)
    expected = Z.numpy() + sum(gate[:, [m]] * bottleneck(mixture.projectors[m], Z) for m in range(3))
    with mock.patch.object(torch, "randn_like", lambda like: torch.tensor(draw).to(like)):
        np.testing.assert_allclose(mixture(Z), expected, atol=1e-5)


@pytest.mark.parametrize(("switch", "gap"), [(False, np.log(3)), (True, 0.75 - 0.25)])
def test_the_loss_reads_logits_or_probabilities(switch, gap):
    logits, settings = torch.tensor([[3.0, 1.0]]).log(), MopSettings(loss_on_probabilities=switch)
    assert cross_entropy(logits, torch.tensor([0]), settings).item() == pytest.approx(np.log1p(np.exp(-gap)))


@pytest.mark.parametrize("rows", [slice(30), slice(3), [0], [0, 0, 0]], ids=["many", "singular", "one", "identical"])
def test_pseudo_features_have_their_class_mean_and_covariance(rows):
    generator = torch.Generator().manual_seed(0)
    every = torch.randn(30, 4, generator=generator) @ torch.randn(4, 4, generator=generator) + 5
    features, gaussians = every[rows], ClassGaussians()
    gaussians.grow()
    gaussians.fit([every, features])
    drawn = gaussians.sample(20_000, generator)
    draws = drawn.features[drawn.labels == 1].numpy()
    expected = (np.cov(features.T) if len(features) > 1 else 0) + RIDGE * np.eye(4)
    np.testing.assert_allclose(draws.mean(0), features.mean(0), atol=0.05 * np.sqrt(expected.max()))
    np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.05 * expected.max())


def test_mop_trains_from_the_second_task_on_fresh_pseudo_features_of_every_seen_class(store):
    run = run_of(store, "mop", {"pseudo_features": 7})
    method, train, _ = fresh(run)
    with mock.patch.object(Task, "fit") as fit:
        for _ in range(2):
            learn_next(method, run, train)
    [call], generator = fit.call_args_list, torch.Generator()
    first, second = (call.args[0](generator) for _ in range(2))
    assert first.labels.bincount().tolist() == [7] * 8
    assert call.kwargs["batch_size"] == 7
    assert not torch.equal(first.features, second.features)


@pytest.mark.parametrize("placement", ["output", "mlp"])
def test_an_adapter_sits_on_each_blocks_output_or_beside_its_mlp(store, backbone, placement):
    run = run_of(store, "tsa", STAGE_ONE | {"placement": placement})
    method, _, test = fresh(run)
    method.add_task(run.inputs.concepts[:4])
    batch, tower = Batch(test.pool, test.rows[:5]), backbone.model.visual
    torch.testing.assert_close(method.eval().branches.encode(batch, 0), backbone.model.encode_image(batch.images))

    tokens = tower._embeds(batch.images)
    for block, adapter in zip(tower.transformer.resblocks, randomised(method.branches[0]).adapters, strict=True):
        attended = tokens + block.attention(block.ln_1(tokens))
        tokens = attended + block.mlp(block.ln_2(attended))
        tokens = tokens + torch.tensor(bottleneck(adapter, attended if placement == "mlp" else tokens))
    expected = tower.ln_post(tokens[:, 0]) @ tower.proj
    torch.testing.assert_close(method.branches.encode(batch, 0), expected, rtol=1e-4, atol=1e-4)


def test_tsa_scores_each_class_by_its_own_branch_which_no_later_task_changes(store):
    method, test = trained(store, "tsa")
    batch, text = Batch(test.pool, test.rows), method.text_features()
    cosines = [
        torch.cosine_similarity(method.branches.encode(batch, label // 4), text[label, None]) for label in range(10)
    ]
    torch.testing.assert_close(method.predictor()(batch), method.backbone.scale * torch.stack(cosines, dim=1))
    run = run_of(store, "tsa", STAGE_ONE)
    first, last = state_of(run, 0), state_of(run)
    assert all(torch.equal(first[name], last[name]) for name in first)


def test_the_gaussians_are_fitted_under_their_own_tasks_branch(store):
    finish(run := run_of(store, "tsa", STAGE_ONE))
    method, train, _ = restored(run)
    with evaluating(method):
        means = [
            method.branches.encode(Batch(train.pool, train.rows[train.labels == c]), c // 4).mean(0) for c in range(10)
        ]
    torch.testing.assert_close(method.gaussians.mean_CD, torch.stack(means))


RULES = {
    "entropy": lambda logits: entropy(softmax(logits, axis=-1), axis=-1).argmin(1),
    "max": lambda logits: softmax(logits, axis=-1).max(-1).argmax(1),
    "energy": lambda logits: logsumexp(logits, axis=-1).argmax(1),
}


@pytest.mark.parametrize("rule", RULES)
def test_the_branch_that_the_rule_selects_predicts(store, rule):
    method, test = trained(store, selection=rule)
    logits = branch_logits(method, test)
    assert len({tuple(select(logits)) for select in RULES.values()}) == 3  # the data tells the rules apart
    np.testing.assert_allclose(test.map(method.predictor()), logits[range(len(test)), RULES[rule](logits)], atol=1e-4)


@pytest.mark.parametrize("rule", ["entropy", "max"])
def test_branches_that_are_both_very_sure_do_not_tie(rule):
    assert certainty(torch.tensor([[25.0, 0.0], [30.0, 0.0]]), rule).argmax() == 1


@pytest.mark.parametrize("count", [1, 2])
def test_only_the_branches_of_the_likeliest_tasks_run(store, backbone, count):
    method, test = trained(store, branches=count)
    probability = softmax(test.map(method.router.predictor()).double().numpy(), axis=1)
    mass = np.add.reduceat(probability, [0, 4, 8], axis=1)
    logits = branch_logits(method, test)
    doubt = np.where(mass >= np.sort(mass)[:, [-count]], entropy(softmax(logits, axis=-1), axis=-1), np.inf)
    before = backbone.image_passes
    np.testing.assert_allclose(test.map(method.predictor()), logits[range(len(test)), doubt.argmin(1)], atol=1e-4)
    assert backbone.image_passes - before == count * len(test)


@pytest.mark.parametrize("count", [3, 9])
def test_a_shortlist_of_every_task_changes_nothing(store, count):
    (routed, test), (plain, _) = trained(store, branches=count), trained(store)
    assert torch.equal(test.map(routed.predictor()), test.map(plain.predictor()))


def test_each_branch_encodes_a_test_image_once_in_a_run(store):
    run = run_of(store, "tsa_mop", BOTH)
    assert [step.metrics["image_passes"] for step in finish(run)] == [0, 0, 0]
    # Two epochs and the Gaussians read the task's images, and the new branch alone reads the test set.
    expected = [3 * images + TEST_IMAGES for images in TRAINING_IMAGES]
    assert [step.metrics["image_passes"] for step in finish(run.stage)] == expected


def test_runs_that_differ_in_stage_two_share_stage_one_and_equal_learning_it_in_place(store, backbone):
    finish(first := run_of(store, "tsa_mop", BOTH))
    second = run_of(store, "tsa_mop", BOTH | {"projectors": 2, "pseudo_features": 16, "gate_noise": True})
    assert first.stage.key == second.stage.key == run_of(store, "tsa", STAGE_ONE).key
    before = backbone.image_passes
    finish(second)
    assert backbone.image_passes == before

    method, train, _ = fresh(second)
    train = replace(train.pool, prefetch=True).take()
    for _ in range(3):
        learn_next(method, second, train)
    torch.testing.assert_close(dict(method.state_dict()), state_of(second), rtol=0, atol=0)


@pytest.mark.parametrize("switch", [False, True])
def test_the_mixture_learns_in_the_first_task_only_if_it_is_part_of_stage_one(store, switch):
    finish(run := run_of(store, "tsa_mop", BOTH | {"mop_in_stage_one": switch}))
    assert (run.stage is None) == switch
    assert bool(state_of(run, 0)["mixture.projectors.0.up.bias"].any()) == switch


@pytest.mark.parametrize("name", ["mop", "tsa_mop"])
def test_classes_that_were_never_learned_are_scored_by_name(store, name):
    steps = finish(run_of(store, name, BOTH if name == "tsa_mop" else {"epochs": 1}))
    assert steps[0].metrics["transfer"] > 100 * (1 / 4 + 1 / 2) / 2  # chance in tasks of four and two classes
    assert 0 < steps[-1].metrics["rotation_angle"] < 90


@pytest.mark.parametrize("placement", ["output", "mlp"])
def test_parallel_branches_give_the_same_logits_in_one_pass_of_the_tower(store, backbone, placement):
    logits, passes = [], []
    for parallel in ({}, {"parallel_branches": True}):
        run = run_of(store, "tsa_mop", {"placement": placement} | parallel)
        method, _, test = fresh(run)
        for concepts in run.inputs.concepts_by_task:
            method.stage.add_task(concepts)
            method.add_task(concepts)
        batch = Batch(replace(test.pool, memo=None), test.rows[:50])
        with mock.patch.object(backbone, "encode_images", wraps=backbone.encode_images) as encode:
            logits.append(randomised(method).eval().predictor()(batch))
            encode.reset_mock()
            method.predictor()(batch[torch.tensor([0])])
        passes.append(encode.call_count)
    torch.testing.assert_close(*logits, atol=1e-3, rtol=1e-3)
    assert passes == [3, 1]


def test_the_authors_settings_reach_both_stages_and_leave_the_key_alone_at_their_defaults(store):
    authors = {"weight_decay": 1e-5, "crop_area": 0.2, "brightness": 0.4, "contrast": 0.3, "saturation": 0.2}
    authors |= {"hue": 0.1, "jitter_probability": 0.8}
    assert not set(run_of(store, "tsa_mop").values) & {*authors, "parallel_branches"}
    method, train, _ = fresh(run := run_of(store, "tsa_mop", authors | {"augment": "crop"}))
    with mock.patch.object(Task, "fit") as fit:
        for _ in range(2):
            learn_next(method, run, train)
    assert [call.args[2].defaults["weight_decay"] for call in fit.call_args_list] == [1e-5] * 3
    expected = Crop((0.2, 1.0), 0.4, contrast=0.3, saturation=0.2, hue=0.1, jitter_probability=0.8)
    assert fit.call_args_list[0].kwargs["augment"].crop == expected


def test_a_class_that_returns_takes_its_highest_score_among_the_branches_that_learned_it(store):
    method, _, test = taught_in_domains(run_of(store, "tsa_mop", BOTH | {"augment": "none"}))
    tsa, batch = method.tsa, Batch(test.pool, test.rows)
    scores = [tsa.cosine_logits(tsa.branches.encode(batch, k), tsa.text_features()) for k in range(3)]
    expected = [
        scores[0][:, :4].maximum(scores[1][:, :4]),
        scores[0][:, 4:6].maximum(scores[2][:, 4:6]),
        scores[2][:, 6:],
    ]
    torch.testing.assert_close(tsa.predictor()(batch), torch.cat(expected, dim=1))
    assert method.predictor()(batch).shape == (len(test), 10)
    with pytest.raises(InputError, match="says nothing of its domain"):
        method.check(method.Settings(branches=1), method.backbone.weights, [6, 0, 4])
