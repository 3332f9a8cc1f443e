"""`ncm`, `lda`, `ranpac` and `logistic_joint` against scikit-learn and plain formulas."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import NearestCentroid

from raycl.methods.families.closed_form.ranpac import RIDGES, held_out_errors
from raycl.run.learner import restore
from tests.methods.returning import taught_in_domains
from tests.support import DIGITS, finish, fresh, learn_next, restored, run_of, state_of

either_stream = pytest.mark.parametrize("domains", [False, True], ids=["new classes", "classes that return"])


@pytest.fixture(autouse=True)
def several_bands(monkeypatch):
    monkeypatch.setattr("raycl.methods.families.closed_form.ridge.BAND", 128)


def outcome(folder, name, params=None, dataset=DIGITS, domains=False):
    """The trained method, its training features and labels, the test features, and its logits for them."""
    run = run_of(folder, name, params, dataset)
    method, train, test = taught_in_domains(run) if domains else finish(run) and restored(run)
    arrays = (train.features.double(), train.labels, test.features.double(), test.map(method.predictor()))
    return method, *(array.numpy() for array in arrays)


@either_stream
def test_ncm_scores_the_cosine_to_each_centroid(tmp_path, backbone, domains):
    _, features, labels, test, logits = outcome(tmp_path, "ncm", domains=domains)
    centroids = NearestCentroid().fit(features, labels).centroids_
    np.testing.assert_allclose(logits, backbone.scale * (1 - cdist(test, centroids, "cosine")), atol=1e-4)


@either_stream
def test_lda_learned_task_by_task_equals_scikit_learn_on_all_classes_at_once(tmp_path, domains):
    class Shrunk:
        def fit(self, features):
            covariance = np.cov(features.T, bias=True)
            self.covariance_ = covariance + 0.05 * covariance.diagonal().mean() * np.eye(len(covariance))

    _, features, labels, test, logits = outcome(tmp_path, "lda", {"shrinkage": 0.05}, domains=domains)
    reference = LinearDiscriminantAnalysis("lsqr", covariance_estimator=Shrunk()).fit(features, labels)
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), reference.predict_proba(test), atol=1e-4)


def test_lda_with_one_image_a_class_takes_the_nearest(tmp_path):
    _, features, _, test, logits = outcome(tmp_path, "lda", dataset=DIGITS | {"train_per_class": 1})
    assert np.array_equal(logits.argmax(1), cdist(test, features).argmin(1))


@either_stream
def test_ranpac_learned_task_by_task_equals_ridge_regression_on_all_classes_at_once(tmp_path, backbone, domains):
    method, features, labels, test, logits = outcome(tmp_path, "ranpac", {"width": 300, "ridge": 100}, domains=domains)
    projection = method.projection_DM.numpy()
    reference = Ridge(100, fit_intercept=False).fit(np.maximum(features @ projection, 0), np.eye(10)[labels])
    np.testing.assert_allclose(logits / backbone.scale, reference.predict(np.maximum(test @ projection, 0)), atol=1e-3)


@pytest.mark.parametrize("width", [150, 260], ids=["more examples", "more features"])
def test_held_out_errors_are_those_of_each_ridge_regression(width):
    random = np.random.RandomState(0)
    hidden, target, ridges = random.rand(250, width), np.eye(3)[random.randint(3, size=250)], RIDGES[5:12]
    fits = [Ridge(ridge, fit_intercept=False).fit(hidden[:200], target[:200]) for ridge in ridges]
    expected = [np.mean((fit.predict(hidden[200:]) - target[200:]) ** 2) for fit in fits]
    np.testing.assert_allclose(held_out_errors(torch.tensor(hidden), torch.tensor(target), 200, ridges), expected)


@pytest.mark.parametrize("ridge", [None, 1e-8])
def test_ranpac_fits_a_task_of_one_image_whatever_the_ridge(tmp_path, ridge):
    dataset = DIGITS | {"train_per_class": 1, "tasks": 10}
    method, features, labels, _, _ = outcome(tmp_path, "ranpac", {"width": 300, "ridge": ridge}, dataset)
    assert np.array_equal((method.hidden(torch.tensor(features)) @ method.weight_MC).argmax(1), labels)


@pytest.mark.parametrize(("c", "domains"), [(0.1, False), (100, False), (10, True)])
def test_logistic_joint_equals_scikit_learn_on_all_classes_at_once(tmp_path, awkward_digits, c, domains):
    _, features, labels, test, logits = outcome(
        tmp_path, "logistic_joint", {"c": c}, DIGITS if domains else awkward_digits, domains
    )
    reference = LogisticRegression(C=c / features.var(0).sum(), solver="newton-cg", tol=1e-10).fit(features, labels)
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), reference.predict_proba(test), atol=2e-3)


@pytest.mark.parametrize("name", ["ncm", "lda", "ranpac"])
def test_a_checkpoint_without_counts_or_with_the_whole_gram_matrix_resumes_to_the_same_logits(tmp_path, name):
    finish(run := run_of(tmp_path, name, {"width": 300} if name == "ranpac" else {}))
    method, train, test = fresh(run)
    state = {key: value for key, value in state_of(run, 1).items() if not key.startswith(("count_C", "gram_"))}
    if name == "ranpac":
        hidden = method.hidden(train.of_classes(range(8)).features)
        state["gram_MM"] = sum((part.T @ part).float() for part in hidden.split(80))
    restore(method, run.inputs.concepts_by_task[:2], state)
    learn_next(method, run, train)
    torch.testing.assert_close(test.map(method.predictor()), test.map(restored(run)[0].predictor()), atol=1e-3, rtol=0)
