"""`strata` against a dense formula, and what it promises."""

from unittest import mock

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, softmax
from sklearn.cluster import KMeans

from raycl.methods.families.closed_form.strata.discriminant import Sums, solve
from raycl.methods.families.closed_form.strata.method import Strata
from raycl.methods.families.closed_form.strata.modes import Modes
from tests.support import DIGITS, finish, plan_of, restored, run_of, state_of

SMALL = {"random_features": 64}


def clouds(counts, width, spread=1.0):
    random = np.random.RandomState(0)
    mixing, means = random.randn(width, width) / width**0.5, spread * random.randn(len(counts), width)
    labels = np.repeat(np.arange(len(counts)), counts)
    return means[labels] + random.randn(len(labels), width) @ mixing, labels


def summed(examples, labels, parts=1):
    sums = Sums(examples.shape[1])
    sums.grow(labels.max() + 1)
    for start in range(parts):
        sums.add(torch.tensor(examples[start::parts]).float(), torch.tensor(labels[start::parts]))
    return sums


@pytest.mark.parametrize("parts", [1, 3], ids=["at once", "in parts"])
def test_scores_are_those_of_the_dense_formula(parts, monkeypatch):
    monkeypatch.setattr("raycl.methods.families.closed_form.ridge.BAND", 3)
    counts = np.array([40, 25, 9, 3, 1])
    examples, labels = clouds(counts, 8)
    sums = summed(examples, labels, parts)
    sums.probe_MP = 8**0.5 * torch.eye(8)  # these give the exact trace
    prototypes = examples[:10].reshape(5, 2, 8)
    weights, centre = solve(sums, torch.tensor(prototypes).float(), lambda variance: 0.2 * variance, 0.3)

    means = np.stack([examples[labels == label].mean(0) for label in range(5)])
    freedom, centred = len(labels) - 5, means - means.mean(0)
    within, between = (examples - means[labels]).T @ (examples - means[labels]) / freedom, centred.T @ centred / 5
    shrunk = within + 0.2 * np.diag(np.diag(within + between))
    fitted = np.trace(np.linalg.solve(shrunk, within))
    noise = fitted / (1 - fitted / (freedom + 1)) / counts
    share = np.maximum(1 - noise / np.diag(centred @ np.linalg.solve(shrunk, centred.T)), 0.1) ** 0.5
    offsets = prototypes.reshape(10, 8) - means.mean(0)
    directions = np.linalg.solve(shrunk + 0.3 * between, offsets.T)
    lengths = np.sqrt(np.diag(offsets @ directions) * np.repeat(share / share.mean(), 2))
    expected = (examples - means.mean(0)) @ directions / lengths / lengths.mean()
    np.testing.assert_allclose((torch.tensor(examples).float() - centre) @ weights.flatten(1), expected, atol=1e-4)


def test_modes_are_the_centres_of_k_means():
    examples, _ = clouds([30, 20, 15], 6)
    modes = Modes(limit=5, width=6)
    modes.grow(1)
    modes.add(0, torch.tensor(examples).float(), compared=slice(2, 6))
    found = KMeans(3, init=examples[[0, 21, 43], 2:], n_init=1, tol=0).fit_predict(examples[:, 2:])
    assert modes.size_CK[0].tolist() == [*np.bincount(found), 0, 0]
    np.testing.assert_allclose(modes.mean_CKM[0, :3], [examples[found == k].mean(0) for k in range(3)], atol=1e-5)


@pytest.mark.parametrize("repeated", [False, True], ids=["distinct examples", "one example repeated"])
def test_the_modes_of_a_returning_class_hold_all_its_examples(repeated):
    examples = torch.tensor(clouds([40, 40, 40], 6)[0]).float()[torch.arange(120) * (not repeated)]
    modes = Modes(limit=4, width=6)
    modes.grow(1)
    for part in examples.split([1, 30, 9, 1, 79]):
        modes.add(0, part, compared=slice(None))
    assert modes.size_CK.sum() == 120
    torch.testing.assert_close(modes.size_CK[0] @ modes.mean_CKM[0], examples.sum(0), atol=1e-3, rtol=0)


def test_small_classes_are_not_crowded_out_by_the_noise_in_their_means():
    examples, labels = clouds([400] * 10, 100, spread=0.2)
    place = np.arange(len(labels)) % 400
    learned, held = place < np.where(labels < 5, 300, 5), place >= 300
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        sums = summed(examples[learned], labels[learned])

    def share_predicted_small():
        weights, centre = solve(sums, sums.mean_CM[:, None], lambda variance: 0.5 * variance, 0.05)
        return (((torch.tensor(examples[held]).float() - centre) @ weights[..., 0]).argmax(1) >= 5).float().mean()

    corrected = share_predicted_small()
    sums.probe_MP *= 100  # the estimated noise is then 0
    assert abs(corrected - 0.5) < abs(share_predicted_small() - 0.5) / 2


def test_names_are_pooled_by_each_classs_number_of_images(tmp_path, awkward_digits):
    logits = {}
    for text_images in (0, 15):
        finish(run := run_of(tmp_path, "strata", SMALL | {"text_images": text_images}, awkward_digits))
        method, train, test = restored(run)
        logits[text_images] = test.map(method.predictor()).numpy()
    named = method.name_temperature(test.map(method.by_name(method.concepts))).numpy()
    share = 15 / (15 + np.bincount(train.labels))
    pooled = (1 - share) * log_softmax(logits[0], axis=1) + share * log_softmax(named, axis=1)
    np.testing.assert_allclose(softmax(logits[15], axis=1), softmax(pooled, axis=1), atol=1e-4)


def test_its_state_has_one_size_from_one_image_a_class_upward(tmp_path):
    shapes = []
    for count in (1, 40):
        steps = finish(run := run_of(tmp_path, "strata", SMALL, DIGITS | {"train_per_class": count}))
        assert steps[-1].metrics["accuracy"] > 40
        shapes.append({name: tensor.shape for name, tensor in state_of(run).items()})
    assert shapes[0] == shapes[1]


def test_the_division_into_tasks_and_chunks_changes_no_score(tmp_path, monkeypatch):
    logits = []
    for tasks, chunk in ((1, 4096), (10, 7)):
        monkeypatch.setattr("raycl.methods.families.closed_form.strata.method.CHUNK", chunk)
        finish(
            run := run_of(
                tmp_path, "strata", SMALL | {"text_images": 0}, DIGITS | {"tasks": tasks, "train_per_class": 50}
            )
        )
        method, _, test = restored(run)
        logits.append(test.map(method.predictor()))
    torch.testing.assert_close(*logits, atol=1e-2, rtol=0)


def test_it_reads_blocks_where_there_are_some_and_runs_on_stored_features_too(tmp_path):
    assert Strata.defaults_for_tower(12) == {"blocks": (6, 7, 8, 9, 10, 11), "unprojected": True, "random_features": 0}
    assert run_of(tmp_path, "strata").values["blocks"] == [1]
    examples, labels = clouds([12] * 4, 20)
    for split, part in (("train", slice(0, None, 2)), ("test", slice(1, None, 2))):
        np.savez(tmp_path / f"{split}.npz", features=examples[part].astype("float32"), labels=labels[part])
    (tmp_path / "classes.txt").write_text("ant\nbee\ncat\ndog\n")
    dataset = {"name": "stored", "root": str(tmp_path), "tasks": 2}
    assert finish(run_of(tmp_path / "out", "strata", SMALL, dataset, backbone="none"))[-1].metrics["accuracy"] > 90


def test_trials_share_the_sums(tmp_path):
    [row] = plan_of(tmp_path, methods=[{"name": "strata", "params": SMALL, "search": "default"}]).experiments
    with mock.patch.object(Strata, "learn", autospec=True, side_effect=Strata.learn) as learn:
        for shrinkage in (0.01, 0.5):
            finish(row.run(row.defaults | {"shrinkage": shrinkage}, 0, "validation"))
    assert learn.call_count == DIGITS["tasks"]
