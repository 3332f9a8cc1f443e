"""What the loop hides from a method, what it stores, and what a run's key covers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn import metrics as sk

from raycl.methods.families.adapters.tsa_mop.mop import Mop
from raycl.methods.families.adapters.tsa_mop.tsa import Tsa
from raycl.methods.families.closed_form.ncm import NearestClassMean
from raycl.run import pools
from raycl.run.loop import execute
from raycl.run.machine import Machine
from raycl.run.measuring.scored import Scored
from raycl.store.checkpoints import get_tensors
from tests.pretend_gpu import DEVICE, PretendGpu
from tests.support import CPU, DIGITS, finish, fresh, learn_next, restored, run_of

TINY = {"name": "digits", "classes": 4, "tasks": 2, "train_per_class": 10, "test_per_class": 5}
TSA = {"epochs": 1, "augment": "none"}


@pytest.mark.parametrize("scored_on", ["test", "validation"])
@pytest.mark.parametrize("peek", [lambda batch: batch.labels, lambda batch: batch.pool.labels[batch.rows]])
def test_a_predictor_that_reads_labels_fails(tmp_path, monkeypatch, scored_on, peek):
    monkeypatch.setattr(NearestClassMean, "predictor", lambda self: lambda batch: F.one_hot(peek(batch), 10).float())
    with pytest.raises(RuntimeError, match="read the labels of the images that it is scored on"):
        finish(replace(run_of(tmp_path, "ncm"), scored_on=scored_on))


def test_rows_tell_nothing_of_labels_in_any_pass(tmp_path, monkeypatch):
    """Splits are sorted by label, and a validation image has a row in the training pool, which has labels."""
    pools_met, predictor = set(), Mop.by_name

    def by_name(self, concepts):
        def predict(batch):
            pools_met.add(batch.pool)
            return predictor(self, concepts)(batch)

        return predict

    monkeypatch.setattr(Mop, "by_name", by_name)
    run = run_of(tmp_path, "mop", {"pseudo_features": 4, "epochs": 1}, TINY, probes=["latency", "stability_gap"])
    finish(run)
    labelled = [len(pool.labels) for pool in pools_met if pool.label_N is not None]
    assert len(pools_met) > 3 and labelled == [len(run.inputs.stream.train)]  # FLOPs are counted on a training image

    _, _, held_out = fresh(
        replace(run_of(tmp_path, "ncm", dataset=DIGITS | {"train_per_class": 100}), scored_on="validation")
    )
    blind = Scored.of(held_out).examples
    assert torch.equal(blind.features, held_out.features)
    assert torch.equal(blind.map(lambda batch: batch.images), held_out.map(lambda batch: batch.images))
    assert blind.pool.features_VND.shape[1] == len(held_out) == 100
    assert abs(np.corrcoef(blind.rows, held_out.labels)[0, 1]) < 0.3


@pytest.mark.parametrize("scored_on", ["test", "validation"])
def test_a_stored_memo_names_images_by_their_position_in_the_split(tmp_path, scored_on):
    run = replace(run_of(tmp_path, "tsa", TSA, TINY), scored_on=scored_on)
    stored = get_tensors(run.output.run(run.key), finish(run)[0].memo)
    method, _, examples = restored(run)
    rows, values = stored["branch-0/rows"], stored["branch-0/values"]
    expected = examples.pool.take(rows).map(lambda batch: method.eval().branches.encode(batch, 0))
    torch.testing.assert_close(values, expected)

    scored = Scored.of(examples)
    scored.restore_memo(stored)
    known = scored.examples[torch.isin(examples.rows, rows)]
    torch.testing.assert_close(known.map(lambda batch: batch.remember("branch-0", None)), values[rows.argsort()])


def test_large_features_and_memos_stay_on_the_host_and_give_the_same_figures(tmp_path, monkeypatch):
    params = TSA | {"pseudo_features": 4, "branches": 1}
    usual = finish(run_of(tmp_path / "usual", "tsa_mop", params, TINY))
    monkeypatch.setattr(pools, "DEVICE_BYTES", 0)
    monkeypatch.setattr("raycl.learning.memo.DEVICE_BYTES", 0)
    run = run_of(tmp_path / "host", "tsa_mop", params, TINY)
    with PretendGpu():
        machine = Machine(DEVICE)
        execute(run, machine)
        train, test = pools.open_examples(run, machine.load(run.inputs.weights, "fp32"), machine)
        assert (train.pool.features_VND.device, train.features.device) == (CPU.device, DEVICE)
        memo = Scored.of(test).examples.pool.memo
        assert memo.get("ones", torch.arange(2), lambda at: torch.ones(2, device=DEVICE)).device == DEVICE
        assert memo._values["ones"].device == CPU.device
    assert [step.details["task_accuracy"] for step in finish(run)] == [s.details["task_accuracy"] for s in usual]


def test_without_transfer_no_image_of_a_later_task_is_scored(tmp_path):
    whole = run_of(tmp_path, "tsa", TSA, TINY)
    (ours, _), (theirs, _) = finish(replace(whole, transfer=False)), finish(whole)
    assert theirs.metrics["image_passes"] - ours.metrics["image_passes"] == 10
    assert ours.metrics["accuracy"] == theirs.metrics["accuracy"] and "novelty_auroc" not in ours.metrics


def test_steps_hold_their_losses_and_those_of_their_first_stage(tmp_path):
    run = run_of(tmp_path, "tsa_mop", TSA | {"epochs": 2, "pseudo_features": 4}, TINY)
    step, (method, train, _) = finish(run)[1], fresh(run.stage)
    task = [learn_next(method, run.stage, train) for _ in range(2)][-1]
    assert [epoch for epoch, name, _ in task.history.rows if name == "loss"] == [1, 2]
    of_stage = [(epoch, name.removeprefix("tsa/"), value) for epoch, name, value in step.losses if "/" in name]
    assert of_stage == task.history.rows
    assert {"loss", "lr"} <= {name for _, name, _ in step.losses}


def test_predictions_are_stored_on_request_with_figures_by_class(tmp_path, awkward_digits):
    plain = run_of(tmp_path, "ncm", dataset=awkward_digits)
    run = replace(plain, predictions=True)
    first, _, last = finish(run)
    method, _, test = restored(run)
    probabilities = test.map(method.predictor()).softmax(1)
    stored = run.output.run(run.key).get_arrays(last.predictions)
    assert stored["predicted"].tolist() == probabilities.argmax(1).tolist()
    np.testing.assert_allclose(stored["confidence"], probabilities.amax(1), rtol=1e-4)
    classes = run.inputs.stream.classes
    assert all(
        f"/test/{classes[label]}/" in image for image, label in zip(stored["image"], stored["label"], strict=True)
    )
    assert stored["task"].tolist() == (test.labels // 4 + 1).tolist()

    confusion = sk.confusion_matrix(test.labels, stored["predicted"])
    assert last.details["class_confusion"] == [[*pair, confusion[*pair]] for pair in np.argwhere(confusion).tolist()]
    assert last.details["class_accuracy"] == pytest.approx(100 * confusion.diagonal() / confusion.sum(1))
    assert len(first.details["class_accuracy"]) == 4 and finish(plain)[-1].predictions is None


@pytest.mark.parametrize(
    ("owner", "name", "params"),
    [
        ("raycl.run.spec", "ENCODER_VERSION", {}),
        (Tsa, "version", {}),
        (Tsa, "version", {"mop_in_stage_one": True}),
        (Mop, "version", {"branches": 1}),
    ],
)
def test_every_version_that_a_result_depends_on_is_in_its_key(tmp_path, monkeypatch, owner, name, params):
    before = run_of(tmp_path, "tsa_mop", params).key
    monkeypatch.setattr(*([f"{owner}.{name}"] if isinstance(owner, str) else [owner, name]), 99)
    assert run_of(tmp_path, "tsa_mop", params).key != before


def test_what_does_not_decide_a_result_is_not_in_its_key(tmp_path):
    run = run_of(tmp_path, "ncm")
    assert replace(run, micro_batch=2, keep="last").key == run.key
    assert run_of(tmp_path, "ncm", dataset=DIGITS | {"label": "mine", "metric": "mean_class_recall"}).key == run.key
    trial = replace(run, scored_on="validation")
    assert replace(trial, transfer=False, predictions=True).key == trial.key

    def without_text(run):
        return replace(
            run, inputs=replace(run.inputs, weights=run.inputs.weights.model_copy(update={"context_length": 0}))
        )

    other_prompts = run_of(tmp_path, "ncm", dataset=DIGITS | {"templates": "a {}"})
    assert other_prompts.key != run.key and without_text(other_prompts).key == without_text(run).key
