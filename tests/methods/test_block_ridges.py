"""`layup` and `vis` against scikit-learn, and `layup` against the numbers of its authors' code."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from raycl.backbone.outputs import Layout, Outputs
from raycl.errors import InputError
from raycl.learning.examples import Pool
from raycl.methods.base import ClassText
from raycl.methods.families.closed_form.layup import LayUp
from raycl.methods.families.closed_form.vis import Vis
from raycl.run.learner import build, next_task, teach
from tests.support import finish, restored, run_of, state_of

LAYUP_SCORES = [[0.141065, 0.628123, -0.204508], [0.098529, 0.285201, -0.117683, -0.080206, -0.083619, 0.042507]]
"""The first test example's scores after each task, from the code that benchmarks/evidence/layup.yaml names."""


def made_up_tokens(per_class, seed):
    """Six overlapping classes, with features and two blocks' tokens of width 64."""
    labels = torch.arange(6).repeat_interleave(per_class)
    means = 0.2 * np.random.RandomState(0).randn(6, 192)
    outputs = torch.tensor(means[labels] + np.random.RandomState(seed).randn(len(labels), 192)).float()
    return Pool(labels, torch.device("cpu"), outputs[None], layout=Layout(Outputs(blocks=(1, 2)), 64, 0, 64)).take()


def layup_scores(backbone):
    method = build(LayUp, LayUp.Settings(blocks=(1, 2)), backbone, 0, 2, True)
    for _ in range(2):
        teach(method, [ClassText("any", ())] * 3, next_task(method, 3, made_up_tokens(30, 1)), 0)
        yield made_up_tokens(2, 2).map(method.predictor()) / backbone.scale


def test_layup_chooses_the_ridges_and_gives_the_scores_of_its_authors_code(backbone):
    for ours, theirs in zip(layup_scores(backbone), LAYUP_SCORES, strict=True):
        np.testing.assert_allclose(ours[0], theirs, atol=1e-5)


def test_layup_equals_ridge_regression_on_the_joined_tokens_of_all_tasks(tmp_path, backbone):
    finish(run := run_of(tmp_path, "layup", {"ridge": 3.0}))
    method, train, test = restored(run)
    assert method.settings.blocks == (1, 2)
    reference = Ridge(3.0, fit_intercept=False).fit(train.blocks.flatten(1).double(), np.eye(10)[train.labels])
    expected = reference.predict(test.blocks.flatten(1).double())
    np.testing.assert_allclose(test.map(method.predictor()) / backbone.scale, expected, atol=1e-5)


def test_vis_predicts_as_a_least_squares_svm_on_its_corrected_token(tmp_path):
    finish(run := run_of(tmp_path, "vis", {"width": 150, "ridge": 1000.0, "lr": 0.05, "batch_size": 16}))
    method, train, test = restored(run)
    first, last = (layer for layer in method.mixer if isinstance(layer, torch.nn.Linear))

    @torch.no_grad()
    def features(examples):
        fused = examples.blocks[:, -1] + last(torch.nn.functional.gelu(first(examples.blocks.flatten(1))))
        return np.c_[(fused @ method.projection_WM).clamp(min=0).double(), np.ones(len(fused))]

    svm = Ridge(1000.0, fit_intercept=False).fit(features(train), 2 * np.eye(10)[train.labels] - 1)
    theirs, ours = svm.predict(features(test)), 2 * test.map(method.predictor()).numpy() / method.backbone.scale
    np.testing.assert_allclose(ours - ours.mean(1)[:, None], theirs - theirs.mean(1)[:, None], atol=2e-3)


def test_vis_fixes_its_mixer_and_its_ridge_on_the_first_task(tmp_path):
    finish(run := run_of(tmp_path, "vis", {"width": 50, "batch_size": 16}, checkpoints="all"))
    first, last = state_of(run, 0), state_of(run)
    assert first["ridge"] > 0 and first["mixer.3.weight"].abs().max() > 0
    assert all(torch.equal(first[name], last[name]) for name in first if name.startswith(("mixer", "ridge")))


def test_the_default_blocks_are_the_papers_on_a_tower_of_twelve():
    assert LayUp.defaults_for_tower(12) == {"blocks": (7, 8, 9, 10, 11, 12)}
    assert Vis.defaults_for_tower(12) == {"blocks": (6, 8, 10, 12)}


@pytest.mark.parametrize("name", ["layup", "vis"])
def test_stored_features_are_refused(tmp_path, name):
    for split in ("train", "test"):
        features = np.random.RandomState(len(split)).randn(40, 64).astype("float32")
        np.savez(tmp_path / f"{split}.npz", features=features, labels=np.arange(40) % 4)
    (tmp_path / "classes.txt").write_text("ant\nbee\ncat\ndog\n")
    with pytest.raises(InputError, match="inner outputs"):
        run_of(tmp_path / "out", name, dataset={"name": "stored", "root": str(tmp_path), "tasks": 2})
