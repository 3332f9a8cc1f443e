"""`retention`, and the test metrics that a plugin defines."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch.nn.functional as F

from raycl import InputError, load, read_results
from raycl.methods.families.closed_form.zero_shot import ZeroShot
from raycl.run.features import missing_shards
from raycl.run.loop import execute
from raycl.tracking.points import step_points
from tests.export.support import folder_of, plugin_run
from tests.support import CPU, demo_backbone, finish, plan_of, raycl, run_of, write_sweep

LEARNED = {"name": "digits", "tasks": 2, "subset": ["zero", "one", "two", "three"], "train_per_class": 12}
LEARNED |= {"test_per_class": 5}
OTHERS = {"benchmark": "digits", "label": "rest", "subset": ["five", "six", "seven", "nine"], "test_per_class": 15}
KEYS = {"dataset": LEARNED, "retention": [OTHERS]}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("further")


def by_hand(run, features):
    """The zero-shot accuracy of `features`, a function of PIL images, against the frozen texts."""
    [rest], backbone = run.retention, demo_backbone()
    texts = [F.normalize(backbone.encode_text(backbone.tokenize(each.prompts))).mean(0) for each in rest.concepts]
    texts = np.stack([text / text.norm() for text in texts])
    scores = features([rest.test.image(row) for row in range(len(rest.test))]).numpy() @ texts.T
    return 100 * np.mean(scores.argmax(1) == rest.test.labels)


def figures(steps):
    return [step.metrics.get("retention.rest") for step in steps]


def test_a_frozen_methods_figure_is_the_backbones_and_is_computed_once(store):
    steps = finish(run := run_of(store, "ncm", **KEYS))
    frozen = by_hand(run, load(folder_of(run)).features)
    assert figures(steps) == pytest.approx([frozen] * 2)
    with mock.patch.object(ZeroShot, "by_name", autospec=True, side_effect=ZeroShot.by_name) as by_name:
        assert figures(finish(run_of(store, "zero_shot", **KEYS))) == figures(steps)
    assert not any("nine" in str(call.args[1]) for call in by_name.call_args_list)


def test_a_tuned_tower_loses_zero_shot_accuracy_and_its_other_figures_stay(store):
    params = {"epochs": 3, "lr": 0.05, "batch_size": 8}
    steps = finish(run := run_of(store, "finetune", params, **KEYS))
    assert figures(steps) == pytest.approx([by_hand(run, load(folder_of(run), step=n).features) for n in (1, 2)])
    assert figures(steps)[-1] < steps[0].details["frozen_retention"]["rest"]
    plain = finish(run_of(store, "finetune", params, LEARNED))
    assert [step.metrics["ece"] for step in plain] == [step.metrics["ece"] for step in steps]


def test_a_method_that_names_classes_is_scored_by_that_also_after_resuming(store):
    run = run_of(store, "pr_clip", {"epochs": 20, "lr": 0.05, "memory": 8}, **KEYS)
    with pytest.raises(KeyboardInterrupt):
        execute(run, CPU, after_step=mock.Mock(side_effect=KeyboardInterrupt))
    steps, model = finish(run), load(folder_of(run))
    expected = by_hand(run, lambda images: model.module.adapter(model.features(images)).detach())
    assert figures(steps)[-1] == pytest.approx(expected) != steps[0].details["frozen_retention"]["rest"]


def test_a_method_with_several_towers_and_no_names_has_no_figure(store):
    assert figures(finish(run_of(store, "ease", {"epochs": 1}, **KEYS)))[-1] is None


def test_retention_is_encoded_ahead_and_changes_no_trials_key(tmp_path):
    [plain], [row] = (plan_of(tmp_path, datasets=[LEARNED], retention=sets).experiments for sets in ([], [OTHERS]))
    assert row.run({}, 0, "validation").key == plain.run({}, 0, "validation").key
    assert row.run({}, 0, "test").key != plain.run({}, 0, "test").key

    def images(row):
        return sum(len(shard) for _, shards in missing_shards([row.run({}, 0, "test")]) for shard in shards)

    assert images(row) == images(plain) + 4 * 15


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ([OTHERS | {"tasks": 2}], "Remove tasks"),
        ([OTHERS | {"label_noise": {"rate": 0.2}}], "Remove label_noise"),
        ([OTHERS, OTHERS], "Give one a `label`"),
        ([OTHERS | {"label": "a=b"}], "cannot name a figure"),
    ],
)
def test_a_bad_entry_is_refused_when_planning(tmp_path, sets, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, datasets=[LEARNED], retention=sets)


def test_images_that_a_run_trains_on_are_refused(tmp_path, awkward_digits):
    swapped = {"name": "swapped", "root": awkward_digits["root"], "train": "test", "test": "train"}
    with pytest.raises(InputError, match="test images of swapped are training images of"):
        plan_of(tmp_path, datasets=[awkward_digits], retention=[swapped])


METRICS = """
 def test_values(self, batch):
  return {"length": batch.features.norm(dim=1), "is_long": batch.features.norm(dim=1, keepdim=True) > 0}
 @staticmethod
 def test_metrics(test):
  right = test.logits.argmax(1) == test.labels
  newest = right[test.tasks == len(test.task_classes) - 1]
  return {
   "right": 100 * right.float().mean(), "newest": 100 * newest.float().mean(), "undefined": float("nan"),
   "length": test.values["length"][test.labels == 0].mean(), "long": test.values["is_long"][:, 0].sum(),
  }
"""


def test_a_plugins_metrics_and_retention_reach_the_csv_the_tables_and_mlflows_points(tmp_path):
    steps = finish(run := plugin_run(tmp_path, LEARNED, METRICS))
    test = run.inputs.stream.test
    length = load(folder_of(run)).features([test.image(row) for row in range(5)]).norm(dim=1).mean()
    for step in steps:
        assert {name: value for name, value in step.metrics.items() if name.startswith("metric.")} == pytest.approx(
            {
                "metric.right": step.metrics["accuracy"],
                "metric.newest": step.details["task_accuracy"][-1],
                "metric.length": float(length),
                "metric.long": 10 * step.step,
            },
            rel=1e-5,
        )
    assert {point.step for point in step_points(steps, 0) if point.name == "metric.right"} == {1, 2}

    keys = {"datasets": [LEARNED], "methods": ["ncm", "mine"], "plugins": [str(tmp_path / "mine.py")]}
    assert "Retention" in raycl("run", write_sweep(tmp_path, retention=OTHERS, **keys)).output
    last = read_results(folder := tmp_path / "out/test").steps.groupby("label").tail(1).set_index("label")
    assert last["metric.long"].fillna(0).to_dict() == {"ncm": 0, "mine": 20}
    retention, own = (pd.read_csv(next(folder.rglob(f"{name}.csv"))) for name in ("retention", "own_metrics"))
    assert retention.filter(like="rest").iloc[:, 0].tolist() == pytest.approx(last["retention.rest"].tolist())
    assert retention.filter(like="Change").iloc[:, 0].tolist() == [0, 0]
    assert own.filter(like="long").iloc[1, 0] == 20


def test_a_plugins_values_cannot_read_the_labels(tmp_path):
    body = METRICS.replace('"length": batch.features.norm(dim=1),', '"length": batch.labels,')
    with pytest.raises(RuntimeError, match="hidden from it"):
        plugin_run(tmp_path, LEARNED, body)
