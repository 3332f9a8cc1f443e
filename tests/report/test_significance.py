"""Tests over test images, means over class orders, and rows under other labels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from raycl.report.results.significance import sign_flip_test
from tests.support import DIGITS, raycl, write_sweep


@pytest.mark.parametrize("differences", [[3, -1, 2, 2, 0, 1, 3, -2], [1, -1], [0, 0], [-2, -2, -1]])
def test_the_sign_flip_test_equals_enumerating_every_sign(differences):
    sums = [np.dot(signs, differences) for signs in itertools.product([-1, 1], repeat=len(differences))]
    assert sign_flip_test(np.array(differences)) == pytest.approx(np.mean(np.abs(sums) >= abs(sum(differences))))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    datasets = [DIGITS | {"order_seed": [1, 2]}]
    file = write_sweep(folder, methods=["zero_shot", "ncm", "lda"], datasets=datasets, predictions=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("raycl.report.write.list_plots", lambda results: [])
        assert raycl("run", file).exit_code == 0
        yield folder / "out/test"


def test_one_seed_gets_mcnemars_test_with_holms_correction(swept):
    answers = pd.read_csv(swept / "predictions.csv").assign(right=lambda frame: frame["class"] == frame.predicted)
    right = answers[answers.dataset == answers.dataset[0]].pivot(index="image", columns="label", values="right")
    raw = {
        label: stats.binomtest(
            int((right[label] > right.zero_shot).sum()), int((right[label] != right.zero_shot).sum())
        )
        for label in ("ncm", "lda")
    }
    table = pd.read_csv(swept / "tables/baseline.csv").set_index("Method")
    corrected, uncorrected = (table[name] for name in table.filter(like="p Images").columns[:2])
    assert uncorrected.to_dict() == pytest.approx({label: test.pvalue for label, test in raw.items()})
    assert corrected.min() == pytest.approx(2 * uncorrected.min())
    assert "t test" not in (swept / "tables/baseline.md").read_text()


def test_class_orders_get_their_mean(swept):
    avg = pd.read_csv(swept / "summary.csv").groupby("label").avg_mean
    table = pd.read_csv(swept / "tables/accuracy.csv").set_index("Method")
    mean, deviation = (table[name] for name in table.filter(like="mean of 2 orders: Avg").columns[:2])
    assert (mean.to_dict(), deviation.to_dict()) == (pytest.approx(dict(avg.mean())), pytest.approx(dict(avg.std())))


def test_orders_that_choose_other_classes_get_no_mean(tmp_path, monkeypatch):
    monkeypatch.setattr("raycl.report.write.list_plots", lambda results: [])
    assert raycl("run", write_sweep(tmp_path, datasets=[DIGITS | {"order_seed": [1, 2], "classes": 6}])).exit_code == 0
    assert "orders" not in (tmp_path / "out/test/tables/accuracy.md").read_text()


def test_a_report_shows_rows_under_other_labels(swept, tmp_path):
    assert raycl("report", swept, "--label", "LDA=Ours (λ=0.01)", "--baseline", "lda", "--to", tmp_path).exit_code == 0
    assert set(pd.read_csv(tmp_path / "summary.csv").label) == {"zero_shot", "ncm", "Ours (λ=0.01)"}
    assert "Difference from Ours" in (tmp_path / "tables/baseline.md").read_text()
    assert "same label" in raycl("report", swept, "--label", "lda=ncm", "--to", tmp_path).output
    assert "--to" in raycl("report", swept, "--label", "lda=Ours").output
