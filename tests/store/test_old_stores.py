"""Outputs of earlier releases open whole. A fixture is never regenerated: a new format adds a new one.

`store-1` is `sweep.yaml` in that folder, with the `ncm` run of seed 1 cut off after its first task. Its backbone has
random weights and lies beside it, because the demo backbone's bits differ between machines.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from raycl.methods.families.adapters.tsa_mop.method import TsaMop
from raycl.methods.families.adapters.tsa_mop.mop import Mop
from raycl.methods.families.adapters.tsa_mop.tsa import Tsa
from raycl.plan.file import read_sweep
from raycl.plan.plan import make_plan
from raycl.run.features import missing_shards
from raycl.sweep.schedule import Schedule
from tests.on_ray.harness import mlflow_runs
from tests.support import raycl, restored


@pytest.fixture
def old(tmp_path, monkeypatch):
    # A fix has since changed how tsa_mop trains. Under their earlier versions, its stored runs must still be found.
    for method, version in ((Tsa, 1), (Mop, 2), (TsaMop, 2)):
        monkeypatch.setattr(method, "version", version)
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "fixtures/store-1", tmp_path / "old"))
    return tmp_path / "old"


def test_its_work_is_found_and_its_checkpoints_predict_the_same(old):
    schedule = Schedule(make_plan(read_sweep(old / "sweep.yaml")))
    [unfinished] = schedule.unfinished
    assert (unfinished.run.method_name, unfinished.stored) == ("ncm", 1)
    assert missing_shards([unfinished.run]) == []
    for job in schedule.jobs.values():
        if job.is_final and job is not unfinished:
            method, _, test = restored(job.run)
            correct = test.map(method.eval().predictor()).argmax(1) == test.labels
            stored = job.run.output.run(job.run.key).steps()[-1].metrics["accuracy"]
            assert 100 * correct.double().mean().item() == pytest.approx(stored)


def test_it_reports_syncs_and_resumes(old):
    before = {name: pd.read_csv(old / f"out/old/{name}.csv") for name in ("results", "trials")}
    assert raycl("report", old / "out/old").exit_code == 0
    for name, columns in (("results", ["label", "seed", "step", "accuracy", "ece"]), ("trials", ["state", "value"])):
        assert pd.read_csv(old / f"out/old/{name}.csv")[columns].equals(before[name][columns])
    assert raycl("sync", old / "out").exit_code == 0
    assert len(mlflow_runs(old / "out", "old")[1]["trial"]) == 2
    assert raycl("run", "sweep.yaml").exit_code == 0
    assert len(pd.read_csv(old / "out/old/results.csv")) == len(before["results"]) + 1
