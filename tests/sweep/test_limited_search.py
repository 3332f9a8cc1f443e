"""Searches that see only the first tasks, or only another dataset."""

import statistics

import numpy as np
import pytest
from PIL import Image

from raycl import InputError, run_sweep
from raycl.run.learner import build_for
from tests.on_ray.harness import mlflow_runs
from tests.support import DIGITS, SCENARIOS, demo_backbone, finish, plan_of, raycl, sweep_values, work, write_sweep
from tests.sweep.test_search import LDA, study_of

FIRST = {"tasks": 1, "trials": 3}
HALVES = [
    DIGITS | {"label": "tuning", "classes": 4, "tasks": 2, "order_seed": "per_seed"},
    DIGITS | {"label": "reported", "skip_classes": 4, "tasks": 2, "order_seed": "per_seed"},
]


def noise_images(root, later_seed):
    """Two tasks of two classes. `later_seed` draws all images of the second."""
    for label, name in enumerate(["ant", "bee", "cat", "dog"]):
        draw = np.random.RandomState([label, later_seed if label > 1 else 0])
        for split, count in (("train", 20), ("test", 2)):
            (folder := root / split / name).mkdir(parents=True)
            for number in range(count):
                Image.fromarray(draw.randint(256, size=(8, 8, 3), dtype=np.uint8)).save(folder / f"{number}.png")
    return [{"name": "noise", "root": str(root), "order": "unshuffled", "tasks": 2}]


def test_changing_the_later_tasks_images_changes_no_trial(tmp_path):
    one, other = noise_images(tmp_path / "one", 0), noise_images(tmp_path / "other", 1)

    def search(output, datasets, **options):
        schedule, started = work(plan_of(tmp_path / output, methods=[LDA], datasets=datasets, search=FIRST | options))
        study = study_of(schedule)
        figures = [finish(trial.run)[-1].metrics["ece"] for trial in study.trials]
        return study.record(), figures, [job.is_final for job in started]

    record, figures, _ = search("a", one)
    assert (record.first_tasks, record.winner is not None) == (1, True)
    assert search("b", other)[:2] == (record, figures)
    assert search("a", other) == (record, figures, [True])
    assert search("a", one, tasks=2)[1] != search("a", other, tasks=2)[1]


def test_a_search_of_all_tasks_is_the_ordinary_one(tmp_path):
    [ordinary], [limited] = (plan_of(tmp_path, methods=[LDA], search=s).experiments for s in ({}, {"tasks": 3}))
    assert limited.trial({}).key == ordinary.run({}, 0, "validation").key


STREAMS = SCENARIOS | {
    "long tail": DIGITS | {"imbalance": {"ratio": 0.5}, "label_noise": {"rate": 0.2}},
    "blurry": DIGITS | {"scenario": "blurry", "counts": "equal"},
    "parts": {"name": "two", "parts": [DIGITS | {"classes": 4, "tasks": 2}, DIGITS | {"skip_classes": 4}]},
}


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("tasks", [1, 2])
def test_a_trial_learns_the_first_tasks_of_any_stream_and_is_told_the_size_of_the_whole(tmp_path, kind, tasks):
    method = {"name": "zero_shot"} if kind == "open" else LDA
    [row] = plan_of(tmp_path, methods=[method], datasets=[STREAMS[kind]], search={"tasks": tasks}).experiments
    trial, whole = row.trial({}), row.inputs(0).stream
    assert len(finish(trial)) == tasks
    assert np.array_equal(trial.inputs.stream.train.digests, whole.train.digests[: sum(whole.task_examples[:tasks])])
    built = build_for(trial, demo_backbone())
    assert (built.planned_tasks, built.planned_classes) == (len(whole.sizes), len(whole.classes))


def test_a_setting_that_acts_only_from_the_second_task_keeps_its_default(tmp_path):
    space = {"lr": [1e-9, 0.05], "kd_weight": {"low": 0.1, "high": 30}}
    entry = {"name": "lwf", "params": {"epochs": 1, "batch_size": 16}, "search": space}
    schedule, _ = work(plan := plan_of(tmp_path, methods=[entry], search={"tasks": 1, "trials": 4}))
    study, default = study_of(schedule), plan.experiments[0].defaults
    sampled = max((trial.record for trial in study.trials[:4]), key=lambda record: record.value)
    assert sampled.params["kd_weight"] != default["kd_weight"] and sampled.params["lr"] != default["lr"]
    assert study.winner.params == {"lr": sampled.params["lr"], "kd_weight": default["kd_weight"]}
    assert (study.winner.value, study.record().budget, work(plan)[1]) == (sampled.value, 6, [])


def test_the_dataset_to_tune_on_shares_no_class_and_gets_no_results(tmp_path):
    search = {"tune_on": "tuning", "trials": 2, "metric": "harmonic"}
    keys = {"methods": [LDA, "ncm"], "datasets": HALVES, "search": search, "seeds": [0, 1]}
    plan = plan_of(tmp_path / "out", **keys)
    [source], reported = set(plan.tuned_on.values()), plan.experiments[0].column
    assert reported.stream(0).classes != reported.stream(1).classes
    for seed in (0, 1):
        assert len({*source.trial_inputs.stream.classes, *reported.stream(seed).classes}) == 4 + 6
    assert "Runs to make, trials included: 6" in raycl("sweep", write_sweep(tmp_path, **keys), "--dry-run").stdout

    results = run_sweep(sweep_values(tmp_path / "out", **keys), ray=False)
    assert (set(results.steps.dataset), set(results.trials.dataset)) == ({"reported"}, {"tuning"})
    curve = [step.metrics["accuracy"] for step in finish(source.trial(source.defaults))]
    assert results.trials.value[0] == pytest.approx(2 / (1 / curve[-1] + 1 / statistics.fmean(curve)))
    note = "Searches saw validation images of all tasks of tuning (2 tasks)."
    tables = list((tmp_path / "out/test/tables").glob("*.tex"))
    assert len(tables) > 3 and all(note in table.read_text() for table in tables)
    assert raycl("sync", tmp_path / "out").exit_code == 0
    mirrored = mlflow_runs(tmp_path / "out")[1]
    assert [(run.data.params["dataset"], run.info.status) for run in mirrored["trial"]] == [("tuning", "FINISHED")] * 2
    assert (len(mirrored["study"]), len(mirrored["final"])) == (1, 4)


def test_tables_say_that_a_search_saw_only_the_first_task(tmp_path):
    keys = {"datasets": [DIGITS, DIGITS | {"label": "other", "tasks": 2}], "search": FIRST | {"reuse_from": "digits"}}
    printed = raycl("run", write_sweep(tmp_path, methods=[LDA], **keys)).stdout
    assert "Searches for digits, 3 tasks saw validation images of the first task." in printed
    assert "Searches for other, 2 tasks saw validation images of the first task of digits (3 tasks)." in printed


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"search": {"tune_on": "digits"}}, "search.tune_on: this is the only dataset"),
        ({"search": {"tune_on": "digits", "reuse_from": "digits"}}, "either `reuse_from` or `tune_on`"),
        ({"datasets": [DIGITS | {"skip_classes": 10}]}, "skip_classes: digits has only 10 classes"),
        ({"datasets": [DIGITS | {"skip_classes": 5, "classes": 6}]}, "5 classes after the 5 skipped, not 6"),
    ],
)
def test_an_impossible_division_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, methods=[LDA], **keys)
