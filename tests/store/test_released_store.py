"""What the release of commit f1e15a5 wrote opens whole, with nothing redone. The archive is never regenerated.

That release's own code made everything in it, in a folder /tmp/paper:

    sweep.yaml, probe.py, probe_loss.py   `ncm`, and a searched plugin with a helper file and exemplars
    scenarios.yaml                        `ncm` in the task, few-shot and domain scenarios
    out/                                  both sweeps, their store, and MLflow's database and artifacts
    model/                                the plugin's exported run
    images/, predicted.csv                what that model predicted
    pack/                                 the first sweep, packed
"""

import shutil
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from raycl import read_results
from raycl.plan.file import read_sweep
from raycl.plan.plan import make_plan
from raycl.run.features import missing_shards
from raycl.sweep.schedule import Schedule
from tests.export.support import contents
from tests.on_ray.harness import mlflow_runs
from tests.support import raycl

ARCHIVE = Path(__file__).parents[1] / "fixtures/store-f1e15a5.tar.xz"
SWEEPS = {"main": "sweep.yaml", "scenarios": "scenarios.yaml"}
FIGURES = ["label", "dataset", "seed", "step", "accuracy", "ece", "train_seconds"]


@pytest.fixture
def paper(tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVE, folder := tmp_path / "paper", filter="data")
    monkeypatch.chdir(folder)
    return folder


def assert_predicts_as_released(model):
    result = raycl("predict", model, "images", "--trust-code")
    assert result.exit_code == 0, result.output
    released = pd.read_csv("predicted.csv")
    pd.testing.assert_frame_equal(pd.read_csv(StringIO(result.stdout))[released.columns], released, atol=1e-4)


@pytest.mark.parametrize("name", SWEEPS)
def test_submitting_a_sweep_again_redoes_nothing_and_gives_the_same_figures(paper, name):
    schedule = Schedule(make_plan(read_sweep(paper / SWEEPS[name])))
    assert [job.title for job in schedule.unfinished] == []
    assert missing_shards([job.run for job in schedule.jobs.values()]) == []

    figures, runs = pd.read_csv(f"out/{name}/results.csv")[FIGURES], contents(paper / "out/store/runs")
    assert raycl("run", SWEEPS[name]).exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv(f"out/{name}/results.csv")[FIGURES], figures)
    assert contents(paper / "out/store/runs") == runs
    assert not list(paper.glob("out/*@*"))


def test_cleaning_finds_every_run_in_use(paper):
    assert "Nothing to remove" in raycl("clean", "out", "--yes").stdout


def test_its_model_predicts_the_same_and_so_does_a_new_export_of_its_run(paper):
    assert_predicts_as_released("model")
    assert raycl("run", "sweep.yaml").exit_code == 0  # it redoes nothing, and notes where the backbone lies now
    steps = read_results("out/main").steps
    run = steps[steps.method == "probe"].run_folder.iloc[0]
    assert raycl("export", run, "again", "--trust-code").exit_code == 0
    assert_predicts_as_released("again")


def test_its_pack_has_the_sweeps_figures(paper):
    figures = pd.read_csv("out/main/results.csv")[FIGURES]
    shutil.rmtree("out")
    assert raycl("report", "pack").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("pack/results.csv")[FIGURES], figures)


def test_its_mlflow_runs_stay_with_their_points(paper):
    def points():
        return {
            run.info.run_id: len(client.get_metric_history(run.info.run_id, "accuracy"))
            for name in SWEEPS
            for client, kinds in [mlflow_runs(paper / "out", name)]
            for runs in kinds.values()
            for run in runs
        }

    before = points()
    assert raycl("sync", "out").exit_code == 0
    assert (len(before), points()) == (10, before)
    client, runs = mlflow_runs(paper / "out", "main")
    assert all(client.list_artifacts(run.info.run_id, "checkpoints") for run in runs["final"])
