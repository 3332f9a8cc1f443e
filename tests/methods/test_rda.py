"""`rda` against dense formulas, and what it promises."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.special import log_softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score

from raycl.methods.families.closed_form.calibration import Temperature, held_out
from raycl.methods.families.closed_form.rda.gaussians import Densities, Gaussians
from raycl.methods.families.closed_form.rda.settings import DEFAULTS, RdaSettings
from tests.methods.returning import taught_in_domains
from tests.support import DIGITS, finish, fresh, learn_next, restored, run_of


def clouds(counts, width=6):
    random = np.random.RandomState(0)
    parts = [random.randn(count, width) @ random.randn(width, width) / 3 + 2 * random.randn(width) for count in counts]
    return torch.tensor(np.concatenate(parts)).float(), torch.arange(len(counts)).repeat_interleave(
        torch.tensor(counts)
    )


def fitted(features, labels, rank, parts=1):
    gaussians = Gaussians(features.shape[1], rank)
    gaussians.grow(int(labels.max()) + 1)
    for start in range(parts):
        gaussians.add(features[start::parts], labels[start::parts])
    return gaussians


def dense(features, labels, shrinkage):
    """Each class's mean and scatter, and the shared covariance."""
    unit, width = F.normalize(features.double(), dim=1).numpy(), features.shape[1]
    classes = [unit[labels == label] for label in labels.unique()]
    scatters = [len(own) * np.cov(own.T, bias=True) if len(own) > 1 else np.zeros((width, width)) for own in classes]
    freedom = len(unit) - len(classes)
    shared, extra = sum(scatters) / freedom, shrinkage + width / freedom
    return (
        [own.mean(0) for own in classes],
        scatters,
        (shared + extra * np.trace(shared) / width * np.eye(width)) / (1 + extra),
    )


@pytest.mark.parametrize("parts", [1, 3], ids=["at once", "in parts"])
def test_log_densities_are_those_of_the_dense_covariances(parts):
    counts, settings = [40, 40, 9, 2, 1], RdaSettings(shrinkage=0.2, covariance_images=10)
    features, labels = clouds(counts)
    densities = Densities(fitted(features, labels, 6, parts), settings)
    means, scatters, shared = dense(features, labels, 0.2)
    unit, expected = F.normalize(features, dim=1).numpy(), []
    for mean, scatter, count in zip(means, scatters, counts, strict=True):
        gaussian = multivariate_normal(np.zeros(6), shared + scatter / (count - 1 + 10))
        expected.append(gaussian.logpdf((unit - mean) / np.sqrt(1 + 1 / count)))
    constant = multivariate_normal(np.zeros(6), shared).logpdf(np.zeros(6))
    actual = densities.log_densities(densities.distances(features))
    np.testing.assert_allclose(actual + constant, np.stack(expected, axis=1), rtol=1e-3, atol=1e-3)


def test_the_directions_kept_are_those_in_which_a_class_most_exceeds_the_shared_covariance():
    features, labels = clouds([40, 5])
    gaussians = fitted(features, labels, 2)
    _, scatters, shared = dense(features, labels, DEFAULTS.shrinkage)
    for label, scatter in enumerate(scatters):
        factor = gaussians.factor(label).double().numpy()
        whole, kept = (
            np.sort(np.linalg.eigvals(np.linalg.solve(shared, s)).real) for s in (scatter, factor.T @ factor)
        )
        np.testing.assert_allclose(kept, [0, 0, 0, 0, *whole[-2:]], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("counts", [[1], [1, 1, 1]])
@pytest.mark.parametrize("copies", [1, 4])
def test_without_any_variance_the_nearest_image_wins(counts, copies):
    features, labels = clouds(counts)
    densities = Densities(fitted(features.repeat(copies, 1), labels.repeat(copies), 3), DEFAULTS)
    others = F.normalize(clouds([20])[0], dim=1)
    distances = densities.distances(others)
    assert distances.isfinite().all()
    assert torch.equal(distances.argmin(1), torch.cdist(others, F.normalize(features, dim=1)).argmin(1))


def test_a_class_takes_under_100_kb_at_width_512():
    state = fitted(torch.randn(200, 512), torch.arange(200) % 2, DEFAULTS.rank).state_dict()
    assert sum(tensor.nbytes for name, tensor in state.items() if name != "scatter_DD") / 2 < 100_000


@pytest.mark.parametrize("factor", [0.05, 1.0, 4.0])
def test_a_temperature_finds_the_factor_that_the_labels_were_drawn_with(factor):
    generator, temperature = torch.Generator().manual_seed(0), Temperature(0.5)
    for classes in (3, 8):
        logits = 2 * torch.randn(1000, classes, generator=generator)
        temperature.observe(logits / factor, logits.softmax(1).multinomial(1, generator=generator)[:, 0])
    assert temperature(torch.ones(())).item() == pytest.approx(factor, rel=0.1)


def test_every_class_keeps_examples_and_a_large_task_gives_only_enough():
    labels = torch.arange(5).repeat_interleave(torch.tensor([1, 2, 3, 50, 5000]))
    assert labels[held_out(labels)].bincount().tolist() == [0, 0, 1, 10, 40]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("rda")


@pytest.mark.parametrize("text_images", [0, 3])
def test_a_name_counts_as_so_many_images(store, awkward_digits, text_images):
    finish(run := run_of(store, "rda", {"text_images": text_images}, awkward_digits))
    method, train, test = restored(run)
    densities = Densities(method.gaussians, method.settings)
    image = log_softmax(method.image_temperature(densities.log_densities(densities.distances(test.features))), axis=1)
    named = log_softmax(method.name_temperature(test.map(method.by_name(method.concepts))), axis=1)
    count = train.labels.bincount().numpy()
    pooled = torch.tensor((count * image + text_images * named) / (count + text_images)).float()
    expected = method.pooled_temperature(pooled) if text_images else pooled
    torch.testing.assert_close(test.map(method.predictor()).softmax(1), expected.softmax(1), atol=1e-4, rtol=1e-3)


def test_classes_that_return_end_as_if_all_their_images_had_come_at_once(store):
    finish(run := run_of(store, "rda", {"rank": 64}))
    (at_once, _, test), (returning, *_) = restored(run), taught_in_domains(run)
    distances = [Densities(method.gaussians, DEFAULTS).distances(test.features) for method in (at_once, returning)]
    torch.testing.assert_close(*distances, rtol=1e-3, atol=1e-2)


def test_the_logsumexp_tells_unknown_classes_and_names_decide_their_share(store):
    method, train, test = fresh(run := run_of(store, "rda"))
    learn_next(method, run, train)
    seen = test.map(method.predictor())
    assert roc_auc_score(test.labels < 4, seen.logsumexp(1)) > 0.75
    every = test.map(method.among_all(run.inputs.concepts[4:])).softmax(1)
    named = test.map(method.by_name(run.inputs.concepts)).softmax(1)
    torch.testing.assert_close(every, torch.cat([seen.softmax(1) * named[:, :4].sum(1, True), named[:, 4:]], dim=1))


@pytest.mark.parametrize("name", ["rda", "lda"])
def test_a_searchs_trials_learn_once_and_end_as_they_would_alone(tmp_path, name):
    def trial(shrinkage, seed=0, **dataset):
        run = run_of(tmp_path, name, {"shrinkage": shrinkage}, DIGITS | dataset, seed)
        return replace(run, scored_on="validation")

    method = trial(1).method
    with mock.patch.object(method, "learn", autospec=True, side_effect=method.learn) as learn:
        with mock.patch.dict("raycl.run.reuse._states", clear=True):
            finish(trial(1))
            reused = finish(trial(2))
            assert learn.call_count == 3
            finish(trial(2, train_per_class=19))
            finish(run_of(tmp_path, name))
            assert learn.call_count == 9
        with mock.patch.dict("raycl.run.reuse._states", clear=True), mock.patch("raycl.run.reuse.LIMIT", 0):
            finish(trial(1, seed=1))
            alone = finish(trial(2, seed=1))
            assert learn.call_count == 15
    assert [(s.checkpoint.tensors, s.details) for s in reused] == [(s.checkpoint.tensors, s.details) for s in alone]


@pytest.mark.parametrize("own_branches", [False, True])
def test_tsa_rda_takes_the_task_from_the_first_branch_and_the_class_from_its_own(store, backbone, own_branches):
    stage = {"epochs": 1, "lr": 0.01}
    finish(run := run_of(store, "tsa_rda", stage | {"own_branches": own_branches, "text_images": 0, "rank": 64}))
    assert run.stage.key == run_of(store, "tsa_mop", stage).stage.key
    method, train, test = restored(run)
    method.eval()
    learned, scored = (
        [examples.map(lambda batch, k=k: method.tsa.branches.encode(batch, k)) for k in range(3)]
        for examples in (train, test)
    )
    own_features = torch.stack(learned)[train.labels // 4, torch.arange(len(train))]
    first, own = (Densities(fitted(features, train.labels, 64), DEFAULTS) for features in (learned[0], own_features))
    in_first = first.log_densities(first.distances(scored[0]))
    in_own = torch.stack([own.log_densities(own.distances(scored[c // 4]))[:, c] for c in range(10)], dim=1)
    expected, within = (method.image_temperature(scores).double().softmax(1) for scores in (in_first, in_own))
    if own_branches:
        same_task = (torch.arange(10)[:, None] // 4 == torch.arange(10) // 4).double()
        expected = (expected @ same_task) * within / (within @ same_task)
    before = backbone.image_passes
    torch.testing.assert_close(test.map(method.predictor()).softmax(1), expected.float(), atol=2e-3, rtol=0)
    assert backbone.image_passes - before == (3 if own_branches else 1) * len(test)
