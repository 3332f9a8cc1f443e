"""Long-tailed, noisy and blurry streams in one sweep, from its features to its report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from raycl import run_sweep
from raycl.metrics.scenarios import long_tail_figures
from raycl.report.index import ReportFolder
from raycl.report.results.stored import open_sweep
from raycl.run.features import missing_shards
from raycl.tracking.entries import entries
from raycl.tracking.points import step_points
from tests.support import DIGITS, fresh, run_of, sweep_values

CLEAN = DIGITS | {"train_per_class": 120}
TAIL, NOISY = CLEAN | {"imbalance": {"ratio": 0.05}}, CLEAN | {"label_noise": {"rate": 0.4}}
BLURRY = CLEAN | {"scenario": "blurry", "online": {"test_every": 200}}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    draw = ReportFolder.draw
    with pytest.MonkeyPatch.context() as patch:  # the other plots take seconds, and have tests of their own
        patch.setattr(ReportFolder, "draw", lambda report, plot: plot.kind == "anytime" and draw(report, plot))
        keys = {"datasets": [CLEAN, TAIL, NOISY, BLURRY], "methods": ["zero_shot", "ncm"], "seeds": [0, 1]}
        return run_sweep(sweep_values(tmp_path_factory.mktemp("streams"), **keys), ray=False)


def test_zero_shot_is_unmoved_and_each_column_says_how_its_images_arrive(results):
    last = results.summary.query("label == 'zero_shot'").set_index("dataset")["last_mean"]
    assert last.nunique() == 1
    assert list(last.index) == [
        "digits",
        "digits (long-tailed 0.05)",
        "digits (symmetric noise 0.4)",
        "digits (blurry, online test_every=200)",
    ]


@pytest.mark.parametrize("dataset", [TAIL, NOISY, BLURRY], ids=["tail", "noisy", "blurry"])
def test_every_stream_reads_the_features_of_the_ordinary_one(results, dataset):
    run = run_of(Path(results.folder).parent, "ncm", dataset=dataset, seed=5)
    assert not missing_shards([run])
    method, *splits = fresh(run)
    for examples in splits:
        some = examples[::40].batch()
        torch.testing.assert_close(some.features, method.backbone.encode_images(some.images), rtol=1e-4, atol=1e-4)


def test_class_sizes_divide_at_20_and_100():
    figures = long_tail_figures(np.array([19, 20, 100, 100, 101]), np.array([True, False, True, False, False]))
    assert figures == pytest.approx({"few_accuracy": 100, "medium_accuracy": 100 / 3, "many_accuracy": 0})


def test_a_long_tail_has_accuracies_by_class_size(results):
    steps = results.steps.query("label == 'ncm' and seed == 0 and dataset == 'digits (long-tailed 0.05)'")
    sizes = [int(120 * 0.05 ** (rank / 9) + 1e-9) for rank in range(10)]
    assert steps["train_examples"].sum() == sum(sizes)
    groups = steps.iloc[-1][["many_accuracy", "medium_accuracy", "few_accuracy"]].astype(float)
    assert np.average(groups, weights=[1, 5, 4]) == pytest.approx(steps.iloc[-1]["accuracy"])
    assert "Accuracy by class size" in (Path(results.folder) / "table.md").read_text()


def test_auc_is_the_mean_of_the_periodic_tests_everywhere(results):
    folder = Path(results.folder)
    tests = pd.read_csv(folder / "anytime.csv")
    assert list(tests)[:6] == ["label", "dataset", "tasks", "seed", "examples", "accuracy"]
    assert len(tests) == len(results.anytime) == 2 * 2 * 5
    auc = results.summary.dropna(subset="auc_mean").set_index("label")["auc_mean"]
    assert auc.to_dict() == pytest.approx(tests.groupby("label")["accuracy"].mean().to_dict())
    assert f"{auc['ncm']:.2f}" in (folder / "table.md").read_text()
    assert len(list(folder.glob("plots/anytime-*.png"))) == 1

    sweep, own = open_sweep(str(folder)), tests.query("label == 'ncm' and seed == 1")
    run = sweep.cells[-1].runs[1]
    points = [(point.step, point.value) for point in step_points(run.steps, 0) if point.name == "anytime_accuracy"]
    np.testing.assert_allclose(points, own[["examples", "accuracy"]])
    [entry] = [entry for entry in entries(sweep.record) if entry.run == run.record.key]
    assert entry.whole_run(run.steps)["auc"] == pytest.approx(own["accuracy"].mean())
