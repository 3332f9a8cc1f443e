"""Searches with real Optuna and real runs, carried out here in any order that a cluster might choose."""

import optuna
import pandas as pd
import pytest

from raycl import InputError, run_sweep
from raycl.run.attempt import attempt
from raycl.store.folder import Folder
from raycl.store.runs import Failure
from raycl.store.sweeps import load_sweep
from raycl.sweep.retry import ATTEMPTS
from raycl.sweep.schedule import Schedule
from raycl.sweep.study import save_studies
from tests.support import DIGITS, demo_backbone, finish, plan_of, raycl, sweep_values, work, write_sweep

LDA = {"name": "lda", "search": {"shrinkage": {"low": 1e-4, "high": 1e3, "log": True}}}


def study_of(schedule):
    [study] = schedule.studies.values()
    return study


def test_trials_depend_neither_on_timing_nor_on_interruptions(tmp_path):
    keys = {"methods": [LDA], "search": {"trials": 18}}  # past the sampler's ten random trials
    straight = study_of(work(plan_of(tmp_path / "a", **keys))[0]).record()
    for limit in (3, 10, 2, None):
        schedule, _ = work(plan_of(tmp_path / "b", **keys), order=7, limit=limit)
    assert study_of(schedule).record() == straight
    assert len({trial.params["shrinkage"] for trial in straight.trials}) == 18
    assert work(plan_of(tmp_path / "b", **keys))[1] == []


def test_a_larger_budget_extends_the_study(tmp_path):
    short = study_of(work(plan_of(tmp_path / "a", methods=[LDA], search={"trials": 13}))[0]).record()
    schedule, started = work(plan_of(tmp_path / "a", methods=[LDA], search={"trials": 16}))
    direct, _ = work(plan_of(tmp_path / "b", methods=[LDA], search={"trials": 16}))
    assert study_of(schedule).record() == study_of(direct).record()
    assert study_of(schedule).record().trials[:13] == short.trials
    assert sum(not job.is_final for job in started) == 3


def test_the_winner_is_chosen_on_validation_data_and_runs_on_every_seed(tmp_path):
    keys = {"methods": [LDA], "search": {"trials": 6, "metric": "avg"}, "seeds": [3, 4]}
    schedule, _ = work(plan := plan_of(tmp_path, **keys))
    study = study_of(schedule)
    values = [sum(step.metrics["accuracy"] for step in finish(trial.run)) / 3 for trial in study.trials]
    assert [trial.record.value for trial in study.trials] == pytest.approx(values)
    assert study.winner.value == pytest.approx(max(values))
    assert sum(finish(study.trials[0].run)[-1].details["reliability"]["count"]) == 20  # a tenth of 200
    finals = schedule.finals[plan.experiments[0]]
    assert {seed: job.run.values for seed, job in finals.items()} == dict.fromkeys([3, 4], study.winner.params)
    assert not list(study.trials[0].run.output.run(study.trials[0].run.key).folder.path.glob("*.safetensors"))

    other_test_set = work(plan_of(tmp_path, datasets=[DIGITS | {"test_per_class": 3}], **keys))[0]
    assert [trial.record.value for trial in study_of(other_test_set).trials] == pytest.approx(values)

    save_studies([study], plan.folder)
    saved = optuna.load_study(study_name="lda · digits · 3 tasks", storage=f"sqlite:///{plan.folder}/optuna.db")
    assert (len(saved.trials), saved.best_value) == (6, study.winner.value)


def test_the_first_trial_has_the_defaults_or_the_nearest_allowed(tmp_path):
    space = {
        "mc_samples": {"low": 1, "high": 50},
        "kd_weight": [1, 10, 25],
        "kl_weight": {"low": 0.01, "high": 1, "log": True},
        "epochs": {"low": 2, "high": 10, "step": 4},
        "test_context": ["image", "memory"],
    }
    first = study_of(Schedule(plan_of(tmp_path, methods=[{"name": "clap", "search": space}]))).trials[0].record.params
    assert first == {"mc_samples": 20, "kd_weight": 10, "kl_weight": 0.01, "epochs": 6, "test_context": "memory"}


def test_reuse_from_searches_one_dataset(tmp_path):
    datasets = [DIGITS | {"label": "other", "order_seed": 1}, DIGITS]
    plan = plan_of(tmp_path, methods=[LDA], datasets=datasets, search={"trials": 3, "reuse_from": "digits"})
    schedule, _ = work(plan)
    assert study_of(schedule).experiment.column.label == "digits"
    assert [schedule.finals[row][0].run.values for row in plan.experiments] == [study_of(schedule).winner.params] * 2


def test_a_row_like_another_takes_each_columns_winner_and_starts_no_study(tmp_path):
    space = {"lr": {"low": 3e-3, "high": 0.1, "log": True}, "epochs": [1, 2]}
    searched = {"name": "clip_adapter", "label": "Full", "params": {"batch_size": 50}, "search": space}
    before = {"like": "full", "label": "short", "params": {"epochs": 3}}
    after = {"like": "short", "label": "small", "grid": {"batch_size": [40, 60]}}
    keys = {"datasets": [DIGITS | {"tasks": [1, 2]}], "search": {"trials": 3}}
    alone, _ = work(plan_of(tmp_path, methods=[searched], **keys))
    schedule, started = work(plan_of(tmp_path, methods=[before, searched, after], **keys))
    assert [study.record() for study in schedule.studies.values()] == [s.record() for s in alone.studies.values()]
    assert [job.is_final for job in started] == [True] * 6
    values = {(row.variant.label, row.column.tasks): jobs[0].run.values for row, jobs in schedule.finals.items()}
    for tasks, study in zip((1, 2), schedule.studies.values(), strict=True):
        assert values["Full", tasks].items() >= study.winner.params.items()
        assert values["short", tasks] == values["Full", tasks] | {"epochs": 3}
        assert values["small (batch_size=40)", tasks] == values["short", tasks] | {"batch_size": 40}


def test_the_search_table_says_whose_winner_a_row_has(tmp_path):
    full = {"name": "clip_adapter", "params": {"epochs": 1}, "search": {"lr": [0.01, 0.02]}}
    methods = [full, {"like": "clip_adapter", "params": {"epochs": 2}}]
    results = run_sweep(sweep_values(tmp_path, methods=methods, search={"trials": 2}), ray=False)
    assert (results.summary.label.tolist(), len(results.trials)) == (["clip_adapter", "clip_adapter (epochs=2)"], 2)
    assert "The search of clip_adapter: lr=" in (tmp_path / "test/report.html").read_text()


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ([LDA, {"like": "ida"}], r"methods\[1\].like: no other row is labelled ida. Did you mean lda"),
        ([LDA, {"like": "a", "label": "b"}, {"like": "b", "label": "a"}], "no other row is labelled a"),
        ([LDA, {"like": "lda"}], "the table already has lda"),
        ([LDA, {"like": "lda", "search": "default"}], "has no search"),
        ([LDA, {"like": "lda", "name": "ncm"}], "Remove `name`"),
        ([{"label": "a"}], "give a method's `name`"),
        ([{"like": "lda"}], "no entry has a `name`"),
        ([{"name": "lda", "grid": {"shrinkage": [1, 2]}}, {"like": "lda"}], r'2 rows.*"lda \(shrinkage=1.0\)"'),
    ],
)
def test_a_like_that_names_no_single_row_is_refused(tmp_path, methods, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, methods=methods)


def test_trials_share_one_first_stage(tmp_path):
    backbone = demo_backbone()
    entry = {"name": "tsa_mop", "params": {"epochs": 1, "pseudo_features": 8}, "search": {"projectors": [1, 2, 3, 4]}}
    before = backbone.image_passes
    _, started = work(plan_of(tmp_path, methods=[entry], search={"trials": 4}))
    assert [job.run.scored_on for job in started if job.run.method_name == "tsa"] == ["validation", "test"]
    # Training and the Gaussians pass each image once each; scoring passes it once through each of three branches.
    assert backbone.image_passes - before == (2 * 180 + 3 * 20) + (2 * 200 + 3 * 100)


def test_a_trial_stopped_early_is_pruned_and_cannot_win(tmp_path):
    entry = {"name": "lda", "search": {"shrinkage": {"low": 1e-3, "high": 1e6, "log": True}}}
    keys = {"methods": [entry], "datasets": [{"name": "digits", "tasks": 5}]}
    study = study_of(work(plan_of(tmp_path, search={"trials": 12, "early_stop": True}, **keys))[0])
    pruned = [trial for trial in study.trials if trial.record.state == "PRUNED"]
    assert pruned
    for trial in pruned:
        assert trial.record.value is None
        assert len(trial.run.output.run(trial.run.key).steps()) == len(trial.curve) < 5
        assert trial.curve[-1] < trial.run.early_stop.floors[len(trial.curve) - 1]
        assert study.optuna.trials[trial.record.number].state.name == "PRUNED"
    assert study.winner.state == "COMPLETE"
    assert work(plan_of(tmp_path, search={"trials": 12, "early_stop": True}, **keys))[1] == []


def test_a_diverged_trial_fails_alone_and_is_not_run_again(tmp_path):
    entry = {"name": "clap", "params": {"epochs": 2}, "search": {"lr": [1e-3, 1e30]}}
    schedule, _ = work(plan := plan_of(tmp_path, methods=[entry], search={"trials": 6}))
    states = {(trial.record.params["lr"], trial.record.state) for trial in study_of(schedule).trials}
    assert states == {(1e-3, "COMPLETE"), (1e30, "FAIL")}
    assert schedule.finals[plan.experiments[0]][0].state == "done"
    assert work(plan)[1] == []


def test_an_accident_is_retried_and_never_told_to_the_sampler(tmp_path):
    plan = plan_of(tmp_path / "a", methods=[LDA], search={"trials": 6})

    def second_is_lost(job):
        return Failure(message="lost", transient=True) if job.title.endswith("trial 1") else attempt(job.run, 1, 0)

    schedule, started = work(plan, outcome=second_is_lost)
    assert sum(job.title.endswith("trial 1") for job in started) == ATTEMPTS
    assert schedule.blocked == {plan.experiments[0]: "Its search stopped at trial 1: lost"}
    undisturbed = plan_of(tmp_path / "b", methods=[LDA], search={"trials": 6})
    assert study_of(work(plan)[0]).record() == study_of(work(undisturbed)[0]).record()


def test_raycl_run_searches_and_continues_the_study_that_another_executor_began(tmp_path):
    keys = {"methods": [LDA, "ncm"], "search": {"trials": 6}}
    work(plan_of(tmp_path / "out", **keys), order=7, limit=3)
    result = raycl("run", file := write_sweep(tmp_path, **keys))
    assert result.exit_code == 0
    assert result.stdout.count("✓") == 6 + 2 - 3
    straight = study_of(work(plan_of(tmp_path / "straight", **keys))[0]).record()
    assert load_sweep(Folder.at(tmp_path / "out/test")).studies == [straight]
    assert pd.read_csv(tmp_path / "out/test/summary.csv").seeds.tolist() == [1, 1]
    assert f"{straight.trials[straight.winner].value:.2f} (trial " in raycl("status", file).stdout
    assert work(plan_of(tmp_path / "out", **keys))[1] == []


def test_run_sweep_searches_without_ray(tmp_path):
    results = run_sweep(sweep_values(tmp_path, methods=[LDA], search={"trials": 3}), ray=False)
    assert (results.finished, results.trials.state.tolist(), len(results.steps)) == (True, ["COMPLETE"] * 3, 3)


def test_a_loss_that_is_not_finite_fails_that_run_alone(tmp_path):
    methods = [{"name": "clap", "params": {"lr": 1e30}}, "ncm"]
    result = raycl("run", write_sweep(tmp_path, methods=methods))
    assert (result.exit_code, "The loss is not finite" in result.stdout) == (1, True)
    summary = pd.read_csv(tmp_path / "out/test/summary.csv")
    assert (summary.seeds.tolist(), summary.last_mean.isna().tolist()) == ([0, 1], [True, False])
    assert "failed" in (tmp_path / "out/test/table.md").read_text()
