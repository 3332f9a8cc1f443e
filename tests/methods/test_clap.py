"""CLAP against the paper's formulas, written out task by task and draw by draw."""

import copy
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.distributions import Normal, kl_divergence

from raycl.errors import InputError
from raycl.learning import factored
from raycl.learning.examples import Batch
from raycl.learning.task import Task
from raycl.methods.families.heads.clap.objective import objective
from raycl.methods.loading.registry import find_method
from raycl.methods.shared import rehearsal
from raycl.run.learner import teach
from raycl.run.measuring.evaluate import evaluating
from tests.methods.clap_support import (
    BATCH,
    CONCEPTS,
    IMAGES,
    LABELS,
    TASKS,
    TRAIN,
    apart,
    assert_same_with_gradients,
    grown,
    loss_of,
    made,
    plain_decoder,
    teach_next,
)
from tests.support import fresh, run_of

OWNERS = [index for index, task in enumerate(TASKS) for _ in task]
QUICK = {"epochs": 1, "batch_size": 8, "memory": 27, "lr": 0.01}


def written(backbone):
    return [backbone.embed_prompts(concept.prompts) for concept in CONCEPTS[:9]]


def ensemble(backbone):
    return F.normalize(torch.stack([prompts.mean(0) for prompts in written(backbone)]), dim=-1)


def guided(method, context, text=None):
    text = ensemble(method.backbone) if text is None else text
    network, heads = method.network, 8 if method.name in ("clap_coop", "clap_attriclip") else 1
    if len(network.tokens):
        output = plain_decoder(network.vga, heads)(
            torch.stack([*text, *network.tokens]), context, apart([*OWNERS, 0, 1, 2])
        )
        return torch.stack([text[c] + output[c] + output[9 + OWNERS[c]] for c in range(9)])
    return text + plain_decoder(network.vga, heads)(text, context, apart(OWNERS)) if network.vga.layers else text


def normal(method, features):
    """Without variational inference, σ is 0."""
    heads = [method.network.heads[owner if len(method.network.heads) > 1 else 0] for owner in OWNERS]
    mu = torch.stack([head.mu(row) for head, row in zip(heads, features, strict=True)])
    if not method.settings.variational:
        return mu, torch.zeros_like(mu)
    return mu, 0.999 * F.softplus(torch.stack([h.sigma(row) for h, row in zip(heads, features, strict=True)])) + 0.001


def papers_loss(method, noise, learning, consolidating=False, images=IMAGES, labels=BATCH.labels, context=IMAGES):
    settings, prompts, learner = method.settings, written(method.backbone), method.network.prompts
    texts = learner.texts(method.network.prepared)(images)
    text = ensemble(method.backbone) if method.name == "clap" else texts.mean(0)
    hidden = guided(method, context, text)
    mu, sigma = normal(method, hidden)
    draws, alpha = mu + sigma * noise, settings.adapter_weight
    own = (texts * images[:, None]).sum(-1) if method.name == "clap_attriclip" else 0
    logits = [method.backbone.scale * (images @ (hidden + alpha * z).T + own) for z in draws]
    total = sum(F.cross_entropy(drawn, labels) for drawn in logits)
    total = total / len(draws) + sum(learner.penalties(images).values())

    prior = torch.zeros_like(mu), torch.ones_like(mu)
    if settings.prior == "language":
        prior = normal(method, [own.mean(0) for own in prompts])
    if settings.prior == "data" and not consolidating:
        prior = normal(method, guided(method, context[: settings.prior_context], text))
    for task in map(list, learning):
        if settings.variational:
            kl = kl_divergence(Normal(mu[task], sigma[task]), Normal(prior[0][task], prior[1][task]))
            total = total + settings.kl_weight * kl.mean(0).sum()
        scores = [torch.stack([z[task] @ prompt for prompt in prompts[c] for z in draws]) for c in task]
        if getattr(settings, "distillation", "code") == "code":
            rows = torch.stack([own.mean(0) for own in scores])
            total = total + settings.kd_weight * F.cross_entropy(rows, torch.arange(len(task)))
    return total


def same_noise(count):
    """The draws that the next loss will make."""
    torch.manual_seed(1)
    noise = torch.randn(count, 9, 64)
    torch.manual_seed(1)
    return noise


@pytest.mark.parametrize("consolidating", [False, True])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("clap", {}),
        ("clap", {"prior": "language", "head_layers": 2, "vga_layers": 2}),
        ("clap", {"prior": "data", "prior_context": 4, "kl_weight": 100}),
        ("clap", {"task_heads": False, "vga_layers": 0, "adapter_weight": 0.3}),
        ("clap_no_vi", {}),
        ("clap_coop", {}),
        ("clap_attriclip", {"prompt_length": 2}),
    ],
)
def test_the_loss_is_the_papers(backbone, name, settings, consolidating):
    base = {"noise": "latent", "mc_samples": 3, "dropout": 0.0, "kl_weight": 0.3, "language_init": False}
    method = grown(name, backbone, **base | settings)
    expected = papers_loss(method, same_noise(3), TASKS if consolidating else TASKS[-1:], consolidating)
    torch.manual_seed(1)
    assert_same_with_gradients(loss_of(method, BATCH, consolidating), expected, method.parameters(), 1e-3)


def test_the_papers_distillation_reaches_past_tasks_in_consolidation_alone(backbone):
    method = grown("clap", backbone, distillation="paper", noise="latent", mc_samples=3, dropout=0.0)
    torch.manual_seed(1)
    noise, *own_noise = torch.randn(3, 9, 64), torch.randn(3, 4, 64), torch.randn(3, 3, 64)
    mu, sigma = normal(method, guided(method, IMAGES))
    kd = 0
    for task, own in zip(map(list, TASKS), own_noise, strict=False):
        for position, label in enumerate(task):
            draws, prompts = mu[task] + sigma[task] * own, written(backbone)[label]
            chance = torch.stack([(z @ prompt).softmax(0)[position] for z in draws for prompt in prompts]).mean()
            kd = kd - chance.log() / len(task)
    for consolidating, expected in (
        (False, papers_loss(method, noise, TASKS[-1:])),
        (True, papers_loss(method, noise, TASKS) + 15 * kd),
    ):
        torch.manual_seed(1)
        torch.testing.assert_close(loss_of(method, BATCH, consolidating), expected)


@pytest.mark.parametrize(("draws", "kd_weight", "alpha"), [(20, 0, 0.5), (2, 300, 1)])
def test_noise_in_the_logits_gives_the_latent_expected_loss(backbone, draws, kd_weight, alpha):
    losses, settings = {}, {"mc_samples": draws, "kd_weight": kd_weight, "adapter_weight": alpha, "vga_layers": 0}
    for noise in ("latent", "logits"):
        method = grown("clap", backbone, noise=noise, **settings)
        with torch.no_grad():
            losses[noise] = np.array([loss_of(method, BATCH, True).item() for _ in range(600)])
    error = np.sqrt(sum(own.var() / len(own) for own in losses.values()))
    assert abs(losses["latent"].mean() - losses["logits"].mean()) < 3 * error < 0.03 * losses["latent"].mean()


def test_a_new_head_starts_from_the_prompts_of_all_seen_classes(backbone):
    heads, prompts = grown("clap", backbone).network.heads, [own.numpy() for own in written(backbone)]
    for head, task in zip(heads, TASKS, strict=True):
        mean = np.stack([own.mean(0) for own in prompts[: task.stop]])
        variance = np.stack([own.var(0, ddof=1) if len(own) > 1 else np.zeros(64) for own in prompts[: task.stop]])
        np.testing.assert_allclose(head.mu[0].weight.detach(), mean.T @ mean / 64, atol=1e-8)
        np.testing.assert_allclose(head.sigma[0].weight.detach(), variance.T @ variance / 64, atol=1e-12)
    plain = grown("clap", backbone, language_init=False).network.heads[0].mu[0].weight
    assert plain.std().item() == pytest.approx((3 * 64) ** -0.5, rel=0.05)


@pytest.mark.parametrize(
    ("name", "settings", "first", "then"),
    [
        ("clap", {}, {"vga.layers", "heads.1"}, {"heads.0", "heads.1"}),
        ("clap", {"task_heads": False, "consolidation_epochs": 0}, {"vga.layers", "heads.0"}, None),
        (
            "clap_coop",
            {},
            {"prompts.context_LW", "vga.layers", "heads.1"},
            {"prompts.context_LW", "heads.0", "heads.1"},
        ),
        (
            "clap_attriclip",
            {"prompt_length": 1},
            {"prompts.keys_PD", "prompts.pool_PLW", "vga.layers", "heads.1", "tokens.1"},
            {"prompts.keys_PD", "prompts.pool_PLW", "heads.0", "heads.1", "tokens.0", "tokens.1"},
        ),
    ],
)
def test_what_learns_in_each_phase(backbone, name, settings, first, then):
    method, states = made(name, backbone, **QUICK, **settings), []
    teach_next(method)
    network = method.network

    def record():
        for layer in network.modules():
            if isinstance(layer, factored.Linear):
                layer.settle()
        states.append((network.vga.training, copy.deepcopy(dict(network.named_parameters()))))

    teach_next(method, record)
    updates = [
        (dropout, {".".join(key.split(".")[:2]) for key in after if not torch.equal(before[key], after[key])})
        for (_, before), (dropout, after) in pairwise(states)
    ]
    # 18 new examples and 24 exemplars make 6 batches; then 21 exemplars make 3, twice.
    assert updates == [(True, first)] * 5 + [(False, then)] * (6 if then else 0)


def test_factored_updates_equal_plain_sgd(backbone, monkeypatch):
    states = []
    for _ in range(2):
        # Batches of 3 are fewer than the classes, and the data prior uses each matrix twice in a step.
        method = made("clap", backbone, **QUICK | {"batch_size": 3, "lr": 1e-3}, prior="data", prior_context=2)
        teach_next(method), teach_next(method)
        states.append(method.state_dict())
        monkeypatch.setattr(rehearsal, "plain_sgd", lambda own, lr, factored: nullcontext(torch.optim.SGD(own, lr)))
    torch.testing.assert_close(*states, rtol=1e-4, atol=1e-6)


def taught(name, backbone, **settings):
    method = made(name, backbone, **QUICK | settings)
    for _ in TASKS:
        teach_next(method)
    return method


def class_means(examples):
    unit = F.normalize(examples.features, dim=-1)
    return F.normalize(torch.stack([unit[examples.labels == label].mean(0) for label in range(9)]), dim=-1)


@pytest.mark.parametrize("name", ["clap", "clap_attriclip"])
@pytest.mark.parametrize("context", ["memory", "image", "published"])
def test_each_test_context(backbone, name, context):
    settings = {"per_image": False} if context == "published" else {"test_context": context}
    method = taught(name, backbone, **settings, **({} if name == "clap" else {"prompt_length": 1}))
    with evaluating(method):
        texts, expected = method.network.prompts.texts(method.network.prepared), []
        for image in IMAGES:
            own = {"memory": class_means(TRAIN[method.memory.rows]), "image": image[None], "published": IMAGES}[context]
            hidden = guided(method, own, texts(own).mean(0))
            classifier = hidden + normal(method, hidden)[0] + (0 if name == "clap" else texts(image[None])[0])
            expected.append(backbone.scale * classifier @ image)
        torch.testing.assert_close(method.predictor()(BATCH), torch.stack(expected), rtol=1e-4, atol=1e-3)
        if (name, context) == ("clap", "memory"):
            torch.testing.assert_close(method.text_norms(), classifier.norm(dim=-1))
        else:
            assert method.text_norms() is None


def test_sampled_inference_and_the_selectors_draws_have_the_spread_of_the_latent_noise(backbone):
    method = taught("clap", backbone, inference="sampled", mc_samples=4)
    memory = TRAIN[method.memory.rows]
    with evaluating(method):
        hidden = guided(method, class_means(memory))
        mu, sigma = normal(method, hidden)
        latent = backbone.scale * IMAGES @ (hidden + mu + sigma * torch.randn(2000, 4, 9, 64)).mT
        predicted, drawn = [], []
        for _ in range(200):
            method.network.settle(memory)
            predicted.append(method.predictor()(BATCH))
            drawn += method.logit_draws()(BATCH).unbind(1)
    for ours, theirs in ((torch.stack(predicted), latent.mean(1)), (torch.stack(drawn), latent.flatten(0, 1))):
        standard = (ours - theirs.mean(0)) / theirs.std(0)
        assert standard.mean(0).abs().max() < 0.3
        assert standard.std().item() == pytest.approx(1, abs=0.04)


def test_the_probes_read_the_classifier_and_the_latents_of_past_and_new_heads(backbone):
    method = taught("clap", backbone, adapter_weight=0.3)
    with evaluating(method):
        hidden = guided(method, class_means(TRAIN[method.memory.rows]))
        mu, sigma = normal(method, hidden)
        torch.testing.assert_close(method.adapted_texts(), hidden + 0.3 * mu, rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(method.latent_means(), mu, rtol=1e-4, atol=1e-4)
        parts = {"mu_past": mu[:7], "mu_new": mu[7:], "sigma_past": sigma[:7], "sigma_new": sigma[7:]}
        torch.testing.assert_close(method.watched(), {name: own.norm(dim=1).mean() for name, own in parts.items()})


def test_watching_every_update_from_the_first_task_on_changes_nothing(backbone):
    plain = taught("clap", backbone, inference="sampled")
    method, seen = made("clap", backbone, **QUICK, inference="sampled"), []

    def watch():
        with evaluating(method):
            seen.append(set(method.watched()))

    for _ in TASKS:
        teach_next(method, watch)
    assert (seen[0], seen[-1]) == ({"mu_new", "sigma_new"}, {"mu_new", "sigma_new", "mu_past", "sigma_past"})
    torch.testing.assert_close(method.state_dict(), plain.state_dict(), rtol=0, atol=0)


def test_a_task_that_brings_old_classes_back_trains_their_heads_and_adds_none(backbone):
    method = made("clap", backbone, **QUICK, consolidation_epochs=0)
    teach_next(method), teach_next(method), teach_next(method)
    task = Task(3, range(9, 9), TRAIN[LABELS >= 5])
    teach(method, [], task, 0)
    heads = method.network.heads
    assert [set(head.parameters()) <= task.trained for head in heads] == [False, True, True]


@pytest.mark.parametrize("name", ["clap", "clap_joint"])
def test_predicts_between_the_updates_of_a_later_task(backbone, name):
    method, logits = made(name, backbone, epochs=1, inference="sampled"), []

    def probe():
        with evaluating(method):
            logits.append(method.predictor()(BATCH))

    teach_next(method), teach_next(method, probe)
    assert logits[0].shape == (len(BATCH), 7)
    assert logits[0].isfinite().all()


def test_unlearned_classes_are_scored_without_a_head(backbone):
    method = taught("clap", backbone)
    with evaluating(method):
        text = method.text_features(CONCEPTS[8:])
        hidden = text + plain_decoder(method.network.vga)(text, class_means(TRAIN[method.memory.rows]), None)
        torch.testing.assert_close(
            method.by_name(CONCEPTS[8:])(BATCH), backbone.scale * IMAGES @ hidden.T, rtol=1e-4, atol=1e-3
        )


def test_with_patches_each_image_attends_to_its_own(backbone, tmp_path, monkeypatch):
    method = grown("clap", backbone, context="patches", variational=False, dropout=0.0)
    _, train, _ = fresh(run_of(tmp_path, "clap", {"context": "patches", "augment": "none"}))
    batch = Batch(train.pool, train.of_classes(range(9)).rows[::60])
    with monkeypatch.context() as patch:
        patch.setattr(backbone.model.visual, "output_tokens", True)
        features, tokens = backbone.model.visual(batch.images)
    images, patches = F.normalize(features, dim=-1), F.normalize(tokens @ backbone.model.visual.proj, dim=-1)
    alone = [
        papers_loss(method, torch.zeros(1, 9, 64), TASKS[-1:], False, image[None], label[None], own)
        for image, label, own in zip(images, batch.labels, patches, strict=True)
    ]
    assert_same_with_gradients(loss_of(method, batch, False), torch.stack(alone).mean(), method.parameters(), 1e-3)
    with evaluating(method):
        hidden = guided(method, patches[1])
        expected = backbone.scale * (hidden + normal(method, hidden)[0]) @ images[1]
        torch.testing.assert_close(method.predictor()(batch)[1], expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(("name", "heads"), [("clap_joint", 3), ("clap_joint_shared", 1)])
def test_joint_training_starts_afresh_on_all_data(backbone, monkeypatch, name, heads):
    states, seen = [], []

    def spy(network, batch, first):
        seen.extend(batch.rows.tolist())
        return objective(network, batch, first)

    monkeypatch.setattr("raycl.methods.families.heads.clap.joint.objective", spy)
    for spoil in (False, True):
        method = made(name, backbone, epochs=1)
        teach_next(method), teach_next(method)
        for parameter in method.parameters() if spoil else ():
            parameter.data.zero_()
        seen.clear()
        task = teach_next(method)
        assert sorted(seen) == list(range(len(LABELS)))
        assert task.trained == set(method.parameters())
        states.append(method.state_dict())
    torch.testing.assert_close(*states, rtol=0, atol=0)
    assert len(method.network.heads) == heads
    assert method.network.apart.any() == (heads > 1)


@pytest.mark.parametrize(
    ("name", "params", "words"),
    [
        ("clap_no_vi", {"selector": "variance"}, "selector: variance"),
        ("clap", {"variational": False, "selector": "variance"}, "selector: variance"),
        ("clap", {"prior": "data", "batch_size": 32}, "Lower prior_context"),
        ("clap", {"prior": "data", "vga_layers": 0}, "vga_layers: 1"),
        ("clap", {"context": "patches", "vga_layers": 0}, "vga_layers is 0"),
        ("clap_maple", {"context": "patches"}, "not allowed"),
        ("clap_joint", {"memory": 100}, "unknown key"),
    ],
)
def test_settings_that_cannot_work_are_refused(name, params, words):
    with pytest.raises(InputError, match=words):
        find_method(name).Settings.parse(params)
