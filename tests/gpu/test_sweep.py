"""Sweeps on Ray, with real GPUs."""

import pandas as pd
import pytest
import torch

import raycl
from tests.support import plan_of, sweep_values, write_sweep

METHODS = ["zero_shot", {"name": "clap", "params": {"epochs": 2}}, {"name": "tsa_mop", "params": {"epochs": 1}}]


def site():
    for package in ("ray", "mlflow"):
        pytest.importorskip(package)
    from tests.on_ray import harness

    return harness.site()


def steps_of(output, **keys):
    runs = [each.run({}, 0, "test") for each in plan_of(output, **keys).experiments]
    return [step for run in runs for step in run.output.run(run.key).steps()]


def test_a_search_and_its_final_runs_use_the_gpu_and_score_as_a_cpu_does(tmp_path):
    searched = {"name": "lda", "search": "default"}
    with site() as machine:
        machine.sweep(write_sweep(tmp_path, methods=[*METHODS, searched], search={"trials": 3}))
    steps = steps_of(tmp_path / "out", methods=METHODS)
    assert len(steps) == 9
    assert {step.machine["device"] for step in steps} == {torch.cuda.get_device_name()}
    assert pd.read_csv(tmp_path / "out/test/trials.csv")["state"].tolist() == ["COMPLETE"] * 3

    on_cpu = raycl.run_sweep(sweep_values(tmp_path / "cpu", methods=["zero_shot"], resources={"gpus": 0}), ray=False)
    assert steps[2].metrics["accuracy"] == pytest.approx(on_cpu.summary["last_mean"][0], abs=1)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="NCCL needs two GPUs")
def test_two_workers_train_over_nccl(tmp_path):
    with site() as machine:
        machine.sweep(write_sweep(tmp_path, methods=METHODS[1:], resources={"workers": 2, "gpus": 1}))
    steps = steps_of(tmp_path / "out", methods=METHODS[1:])
    assert [step.machine["workers"] for step in steps] == [2] * 6
