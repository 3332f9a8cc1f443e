"""Defaults that follow the size of the tasks. Full-size benchmarks keep the published ones."""

from unittest import mock

import numpy as np
import pytest

from raycl.learning.schedules import Position
from raycl.methods.loading.registry import find_method
from tests.support import DIGITS, finish, fresh, plan_of, run_of

FULL_SIZE = {
    "cifar100": ([10] * 10, [5000] * 10),
    "cub200": ([20] * 10, [600] * 10),
    "imagenet_a": ([10] * 20, [150, 450] * 10),
    "aircraft": ([10] * 10, [333] * 10),
}
SMALL = {name: {} for name in ("lda", "fecam", "rda", "layup", "logistic_joint")}
SMALL |= {name: {"width": 300} for name in ("ranpac", "rail")}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("small_tasks")


@pytest.mark.parametrize("images", [1, 5])
@pytest.mark.parametrize("name", SMALL)
def test_closed_form_defaults_keep_up_with_class_means_from_one_image_a_class(store, name, images):
    dataset = {"name": "digits", "tasks": 2, "train_per_class": images, "test_per_class": 20}
    accuracy, means = (
        finish(run_of(store, method, SMALL.get(method), dataset))[-1].metrics["accuracy"] for method in (name, "ncm")
    )
    assert accuracy >= means - 3


@pytest.mark.parametrize(("name", "full_size"), [("lda", {"shrinkage": 0.01}), ("fecam", {"gamma_1": 1})])
def test_five_images_a_class_serve_where_the_full_size_default_fails(tmp_path, name, full_size):
    """The features have as many dimensions as the covariance has degrees of freedom. Three are far noisier."""
    random, deviation = np.random.RandomState(0), np.r_[[3] * 3, [1] * 61]
    means = 0.5 * random.randn(16, 64) + 2 * random.randn(64)
    (tmp_path / "classes.txt").write_text("\n".join("abcdefghijklmnop"))
    for split, images in (("train", 5), ("test", 30)):
        labels = np.arange(16).repeat(images)
        np.savez(tmp_path / split, features=means[labels] + deviation * random.randn(len(labels), 64), labels=labels)

    def accuracy(method, params=None):
        dataset = {"name": "few", "root": str(tmp_path), "tasks": 2}
        return finish(run_of(tmp_path / "out", method, params, dataset))[-1].metrics["accuracy"]

    assert accuracy(name) >= accuracy("ncm") - 3 > accuracy(name, full_size) + 5


@pytest.mark.parametrize("stream", FULL_SIZE)
@pytest.mark.parametrize("name", ["lda", "fecam", "ranpac"])
def test_full_size_benchmarks_keep_the_published_defaults(name, stream):
    method = find_method(name)
    assert not any(method.defaults_for_tasks(method.Settings(), width, *FULL_SIZE[stream]) for width in (512, 1024))


def test_a_large_base_task_does_not_hide_the_few_shot_ones_from_fecam():
    method = find_method("fecam")
    assert method.defaults_for_tasks(method.Settings(), 512, [60] + [5] * 8, [30000] + [25] * 8) == {"gamma_1": 256}


def test_a_given_value_stays_and_only_a_changed_default_changes_the_key(tmp_path):
    few, many = DIGITS | {"train_per_class": 5}, DIGITS | {"train_per_class": 50}
    assert run_of(tmp_path, "lda", {"shrinkage": 0.01}, few).values == {"shrinkage": 0.01}
    assert run_of(tmp_path, "lda", {}, few).key != run_of(tmp_path, "lda", {"shrinkage": 0.01}, few).key
    assert run_of(tmp_path, "lda", {}, many).key == run_of(tmp_path, "lda", {"shrinkage": 0.01}, many).key
    assert run_of(tmp_path, "ranpac", {}, many).values == {"width": 10000, "ridge": None}


@pytest.mark.parametrize("name", ["wise_ft", "moe_adapters"])
@pytest.mark.parametrize(("epochs", "rise"), [(1, 1), (10, 2), (25, 5), (40, 30)])
def test_no_task_ends_during_its_warm_up(store, name, epochs, rise):
    """Each epoch is one update."""
    run = run_of(store, name, {"epochs": epochs}, DIGITS | {"tasks": 5, "train_per_class": 5})
    schedule = fresh(run)[0].schedule(mock.Mock(train=range(10)))
    assert np.argmax([schedule(Position(update, 1, epochs)) for update in range(epochs)]) + 1 == rise
    assert schedule(Position(rise - 1, 1, epochs)) == 1
    assert ("warmup_share" in run.values) == (epochs < 30)


def test_clap_gets_twenty_updates_where_a_task_is_one_batch_unless_epochs_are_given(tmp_path):
    def planned(images, **params):
        dataset = DIGITS | {"tasks": 5, "train_per_class": images}
        plan = plan_of(tmp_path, methods=[{"name": "clap", "params": params}], datasets=[dataset])
        [experiment] = plan.experiments
        return experiment.settings({}).epochs, plan.cautions[experiment]

    assert planned(32) == (20, [])
    assert planned(100) == (5, [])
    assert planned(32, epochs=5) == (5, ["clap makes only 5 updates on its smallest task's own examples."])
