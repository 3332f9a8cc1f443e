import numpy as np
import pytest
import torch

import raycl
from raycl.run.measuring.cost import MB, flops_per_image, holdings
from tests.support import finish, fresh, learn_next, run_of

TINY = {"name": "digits", "classes": 4, "tasks": 1, "train_per_class": 6, "test_per_class": 1}
WIDTH, TOKENS, PIXELS = 64, 17, 3 * 16 * 16


def taught(folder, name, **params):
    method, train, _ = fresh(run := run_of(folder, name, params, TINY))
    return method, learn_next(method, run, train).train


def test_buffers_count_as_state(tmp_path):
    assert holdings(*taught(tmp_path, "ncm")) == {
        "added_parameters": 4 * WIDTH,
        "state_mb": 4 * (WIDTH * 4 + 8) / MB,  # each class has a mean and a count
        "kept_mb": 4 * (WIDTH * 4 + 8) / MB,
        "exemplars": 0,
        "exemplar_mb": 0,
    }
    assert holdings(*taught(tmp_path, "lda"))["added_parameters"] >= 4 * WIDTH + WIDTH**2


@pytest.mark.parametrize(("augment", "size"), [("none", 4 * WIDTH), ("flip", 8 * WIDTH), ("crop", PIXELS)])
def test_exemplars_count_in_the_form_that_the_method_reads(tmp_path, augment, size):
    figures = holdings(*taught(tmp_path, "pr_clip", epochs=1, memory_per_class=5, augment=augment))
    assert (figures["exemplars"], figures["exemplar_mb"] * MB) == (20, 20 * size)
    assert figures["added_parameters"] == WIDTH**2 + WIDTH


def test_a_users_own_buffer_is_never_reported_as_no_exemplars(tmp_path, backbone):
    class Silent(raycl.Method):
        def setup(self):
            self.register_buffer("exemplars", torch.zeros(200, WIDTH))

    class Declaring(Silent):
        def count_exemplars(self):
            return len(self.exemplars)

    _, train = taught(tmp_path, "ncm")
    silent, declaring = (holdings(kind(None, backbone, 1), train) for kind in (Silent, Declaring))
    assert ("exemplars" in silent, declaring["exemplars"], silent["state_mb"] * MB) == (False, 200, 200 * WIDTH * 4)


def test_flops_are_those_of_the_tower_and_the_head(tmp_path):
    block = TOKENS * 12 * WIDTH**2 + 2 * TOKENS**2 * WIDTH
    tower = PIXELS * WIDTH + 2 * block + WIDTH**2
    assert flops_per_image(*taught(tmp_path, "ncm")) == 2 * (tower + 4 * WIDTH)

    (tmp_path / "classes.txt").write_text("a\nb\nc\nd")
    for seed, split in enumerate(("train", "test")):
        np.savez(tmp_path / split, features=np.random.RandomState(seed).randn(4, WIDTH), labels=range(4))
    features = {"name": "stored", "root": str(tmp_path), "tasks": 1}
    [named], [unnamed] = (
        finish(run_of(tmp_path, "ncm", {}, features, backbone=name)) for name in ("demo-digits", "none")
    )
    assert named.metrics["flops_per_image"] == 2 * (tower + 4 * WIDTH)
    assert "flops_per_image" not in unnamed.metrics
