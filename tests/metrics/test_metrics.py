"""Every figure of a step, against scikit-learn or a worked example."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from raycl.metrics.transfer import backward_transfer, forgetting
from raycl.metrics.uncertainty import calibration_error, novelty_detection, reliability
from tests.support import finish, fresh, learn_next, run_of


def test_transfer_and_forgetting_by_hand():
    matrix = [[80.0], [90.0, 70.0], [60.0, 75.0, 99.0]]
    assert backward_transfer(matrix) == pytest.approx(((60 - 80) + (75 - 70)) / 2)
    assert forgetting(matrix) == pytest.approx(((90 - 60) + (70 - 75)) / 2)
    assert backward_transfer(matrix[:1]) is None
    assert forgetting([[None], [None, 50.0], [None, 40.0, 10.0]]) == 10


def test_calibration_error_by_hand():
    confidence, correct = np.array([1.0, 0.95, 0.5, 0.52, 0.1]), np.array([True, False, True, True, False])
    # Bins: (14/15, 1] holds two, (7/15, 8/15] two, (1/15, 2/15] one.
    expected = (2 * abs(0.975 - 0.5) + 2 * abs(0.51 - 1) + abs(0.1 - 0)) / 5
    assert calibration_error(reliability(confidence, correct)) == pytest.approx(100 * expected)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=60))
def test_novelty_figures_equal_scikit_learn_with_ties(pairs):
    score, seen = map(np.array, zip(*pairs, (3, True), (2, False), strict=True))
    false_rate, recall, _ = sk.roc_curve(seen, score, drop_intermediate=False)
    assert novelty_detection(score.astype(float), seen) == pytest.approx(
        {
            "novelty_auroc": 100 * sk.roc_auc_score(seen, score),
            "novelty_aupr": 100 * sk.average_precision_score(seen, score),
            "novelty_fpr95": 100 * false_rate[recall >= 0.95].min(),
        }
    )


def test_a_stored_step_equals_figures_computed_from_scratch(tmp_path, backbone):
    run = run_of(tmp_path, "zero_shot", dataset={"name": "digits", "tasks": 3, "train_per_class": 2})
    step, test = finish(run)[1], run.inputs.stream.test
    images = torch.stack([backbone.preprocess(test.image(row)) for row in range(len(test))])
    tokenizer = backbone.text.tokenizer
    text = torch.stack(
        [backbone.model.encode_text(tokenizer(list(own)), normalize=True).mean(0) for own in run.inputs.prompts]
    )
    cosine = (backbone.model.encode_image(images, normalize=True) @ F.normalize(text, dim=-1).T).double()
    logits, seen = backbone.scale * cosine[:, :8], test.labels < 8
    labels, predicted = test.labels[seen], logits.argmax(1).numpy()[seen]
    by_task = [100 * sk.accuracy_score(labels[labels // 4 == t], predicted[labels // 4 == t]) for t in range(2)]
    expected = {
        "accuracy": 100 * sk.accuracy_score(labels, predicted),
        "mean_class_recall": 100 * sk.balanced_accuracy_score(labels, predicted),
        "task_mean_accuracy": np.mean(by_task),
        "novelty_auroc": 100 * sk.roc_auc_score(seen, logits.logsumexp(1)),
        "transfer": 100 * sk.accuracy_score(test.labels[~seen], 8 + cosine[~seen, 8:].argmax(1)),
        "rotation_angle": np.mean([math.degrees(math.acos(cosine[row, y])) for row, y in enumerate(labels)]),
    }
    assert {name: step.metrics[name] for name in expected} == pytest.approx(expected, abs=0.01)
    assert len({expected[name] for name in ("accuracy", "mean_class_recall", "task_mean_accuracy")}) == 3
    assert step.details["task_accuracy"] == pytest.approx(by_task)
    confusion = 100 * sk.confusion_matrix(labels // 4, predicted // 4, normalize="true")
    np.testing.assert_allclose(step.details["task_confusion"], confusion, atol=1e-3)


def test_transfer_chooses_among_each_future_tasks_own_classes(tmp_path):
    run = run_of(tmp_path, "zero_shot")
    method, _, test = fresh(run)
    expected = []
    for task in run.inputs.stream.tasks[1:]:
        own = test.of_classes(task)
        picked = (own.features @ method.text_features(run.inputs.concepts[task.start : task.stop]).T).argmax(1)
        expected.append(100 * (picked + task.start == own.labels).double().mean().item())
    assert finish(run)[0].details["future_accuracy"] == pytest.approx(expected)
    assert "transfer" not in finish(run_of(tmp_path, "ncm"))[0].metrics


def test_probes_are_opt_in_and_change_nothing_that_is_learned(tmp_path):
    plain = run_of(tmp_path, "mop", {"pseudo_features": 8, "epochs": 20, "lr": 0.01})
    probed = replace(plain, probes=("latency", "stability_gap"))
    for ours, theirs in zip(finish(probed), finish(plain), strict=True):
        assert ours.checkpoint.tensors == theirs.checkpoint.tensors
        assert ours.metrics["latency_ms"] > 0
        assert "latency_ms" not in theirs.metrics
        assert "stability_gap" not in theirs.details
    assert len(finish(probed)[1].details["stability_gap"]["loss"]) == 100  # of 160 updates


def test_the_stability_gap_ends_at_the_first_tasks_accuracy_and_loss(tmp_path):
    run = run_of(tmp_path, "mop", {"pseudo_features": 8, "epochs": 2, "lr": 0.01}, probes=["stability_gap"])
    step = finish(run)[1]
    method, train, test = fresh(run)
    for _ in range(2):
        learn_next(method, run, train)
    first = test.of_classes(method.tasks[0])
    loss = F.cross_entropy(first.map(method.eval().predictor()), first.labels)
    curves = step.details["stability_gap"]
    assert len(curves["accuracy"]) == 16
    assert (curves["accuracy"][-1], curves["loss"][-1]) == pytest.approx(
        (step.details["task_accuracy"][0], float(loss))
    )


def angles(one, other):
    return torch.rad2deg((F.normalize(one, dim=1) @ F.normalize(other, dim=1).T).double().clamp(-1, 1).acos())


def test_the_probes_of_clap_s_figures_equal_a_plain_calculation(tmp_path):
    dataset = {"name": "digits", "classes": 6, "tasks": 2, "train_per_class": 8}
    params = {"epochs": 2, "batch_size": 12, "consolidation_epochs": 0, "lr": 0.01}
    run = replace(run_of(tmp_path, "clap", params, dataset), probes=("batch_latency", "drift", "latents", "updates"))
    method, train, test = fresh(run)
    first, texts = test.of_classes(range(3)), []
    for step in finish(run):
        task = learn_next(method, run, train)
        with torch.no_grad():
            texts.append(method.eval().adapted_texts()[first.labels])
            distances = sk.pairwise.cosine_distances(method.latent_means())
            watched = {name: float(value) for name, value in method.watched().items()}
        expected = {
            "first_task_angle": float(angles(first.features, texts[-1]).diagonal().mean()),
            "text_drift": float(angles(texts[-1], texts[0]).mean()),
            "latent_distance": distances[~np.eye(len(distances), dtype=bool)].mean(),
        }
        assert {name: step.metrics[name] for name in expected} == pytest.approx(expected, abs=0.02)
        curves = step.details["updates"]
        assert curves["loss"][-1] == float(task.last_loss) and len(curves["loss"]) == 4 * step.step
        # Not exactly: the context has been taken from the new exemplars since the last update.
        assert {name: curves[name][-1] for name in watched} == pytest.approx(watched, rel=0.01)
        assert step.metrics["batch_seconds"] > 0
    np.testing.assert_allclose(step.details["class_distances"], distances, atol=1e-5)
