"""Sweeps on a running head with two CPUs: the main job, and what happens when its processes die."""

import json
import re
import signal
import statistics
import subprocess
import sys
import threading
from pathlib import Path

import boto3
import pandas as pd
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from safetensors.torch import load_file
from werkzeug.serving import make_server

from raycl.store.folder import Folder
from raycl.sweep.schedule import Schedule
from tests.on_ray.harness import PATIENCE, free_port, mlflow_runs, stored
from tests.support import DIGITS, plan_of, raycl, work, write_sweep

STALL_MINUTES = PATIENCE / 600
"""Longer than a worker takes to load its backbone."""


def test_the_documented_command_takes_images_to_a_table_in_mlflow(head):
    output = Path(head.env["RAYCL_OUTPUT"])
    overrides = ["backbone=demo-digits", f"datasets=[{json.dumps(DIGITS)}]"]
    overrides += ["seeds=[0,1]", "search.trials=3", "methods=[{name: clap, label: CLAP, search: default}]"]
    sweep = ["python", "-m", "raycl.sweep", "sweeps/clap.yaml", *overrides]
    assert head.start(*head.job(), "--", *sweep, cwd=head.folder).wait(PATIENCE) == 0, head.read()
    assert "Traceback" not in head.read()

    results, trials = (pd.read_csv(output / "clap" / name) for name in ("results.csv", "trials.csv"))
    last = results[results.step == 3].accuracy.tolist()
    assert f"{statistics.mean(last):.2f} ± {statistics.stdev(last):.2f}" in head.read()
    assert trials.loc[0, ["mc_samples", "kd_weight", "kl_weight"]].tolist() == [20, 15, 1e-3]

    client, runs = mlflow_runs(output, "clap")
    assert [len(runs[kind]) for kind in ("sweep", "study", "trial", "final")] == [1, 1, 3, 2]
    assert {run.info.status for kind in runs.values() for run in kind} == {"FINISHED"}
    [parent], [study] = (runs[kind] for kind in ("sweep", "study"))
    assert {run.data.tags["mlflow.parentRunId"] for run in runs["trial"]} == {study.info.run_id}
    assert {"table.md", "curves.png", "summary.csv"} <= {
        file.path for file in client.list_artifacts(parent.info.run_id)
    }
    for run in runs["final"]:
        own = results[results.seed == int(run.data.params["seed"])]
        history = client.get_metric_history(run.info.run_id, "accuracy")
        assert [point.step for point in history] == [1, 2, 3]
        assert [point.value for point in history] == pytest.approx(own.accuracy.tolist())
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert run.data.tags["raycl.code"]
        assert int(run.data.params["mc_samples"]) == trials.mc_samples[trials.value.idxmax()]
        checkpoints = sorted(Path(run.info.artifact_uri.removeprefix("file://"), "checkpoints").glob("*.safetensors"))
        assert [file.samefile(Path(own.run_folder.iloc[0], file.name)) for file in checkpoints] == [True] * 3
        assert load_file(checkpoints[-1])

    # Submitted again, it needs neither Ray nor a backbone.
    again = subprocess.run(
        [sys.executable, "-X", "importtime", *sweep[1:]], env=head.env, capture_output=True, text=True, check=True
    )
    assert not {"ray", "open_clip"} & {line.split("|")[-1].strip() for line in again.stderr.splitlines()}
    assert pd.read_csv(output / "clap/results.csv").equals(results)


def test_the_doctor_runs_as_a_job_and_names_an_mlflow_that_is_down(head, tmp_path):
    doctor = ["python", "-m", "raycl", "doctor", write_sweep(tmp_path), f"tracking=http://127.0.0.1:{free_port()}"]
    assert head.start(*head.job(), "--", *doctor, cwd=tmp_path).wait(PATIENCE) == 1, head.read()
    assert re.findall(r"✗ (.*?):", head.read()) == ["MLflow"], head.read()
    for check in ("output", "bf16", "data of digits", "weights of demo-digits", "all-reduce", "resources"):
        assert f"✓ {check}" in head.read(), head.read()
    assert not list(tmp_path.glob("out/.probe*"))


def test_killed_workers_and_drivers_change_no_bit(head, tmp_path):
    clap = {"name": "clap", "params": {"augment": "flip", "epochs": 10}, "search": {"lr": {"low": 1e-3, "high": 0.03}}}
    keys = {"methods": [clap], "search": {"trials": 5, "wave": 2}, "resources": {"cpus": 1}}
    file, store = write_sweep(tmp_path, **keys), tmp_path / "out/store"

    def times():
        return {path: json.loads(path.read_text())["time"] for path in store.glob("runs/*/step-*.json")}

    head.arm("1-encoding", victim="worker", before="features/", among=f"{store}/features/*/*", stored=4)
    head.arm(
        "2-encoding", victim="driver", signal="SIGTERM", before="features/", among=f"{store}/features/*/*", stored=9
    )
    assert "submit the same command again" in head.sweep(file, status=130)
    shards = {path: path.stat().st_mtime_ns for path in store.glob("features/*/*.safetensors")}
    head.arm("3-checkpoint", victim="worker", before=r"step-002-\w+\.safetensors")
    head.arm("4-search", victim="driver", before="step-003.json", among=f"{store}/runs/*/step-003.json", stored=3)
    assert "will go on from task 2. Its worker was lost." in head.sweep(file, status=-signal.SIGKILL)
    before = times()
    head.arm(
        "5-training",
        victim="worker",
        before="step-001.json",
        among=f"{store}/runs/*/step-003.json",
        stored=5,
        delay=0.05,
    )
    assert "Its worker was lost." in head.sweep(file)

    assert not list(head.faults.glob("*.json"))
    assert times().items() >= before.items()  # nothing that was stored was redone
    assert all(path.stat().st_mtime_ns == written for path, written in shards.items())
    assert stored(Schedule(plan_of(tmp_path / "out", **keys))) == stored(work(plan_of(tmp_path / "calm", **keys))[0])
    client, runs = mlflow_runs(tmp_path / "out")
    assert [len(runs[kind]) for kind in ("sweep", "study", "trial", "final")] == [1, 1, 5, 1]
    for kind, metric in (("trial", "validation/accuracy"), ("final", "accuracy")):
        for run in runs[kind]:
            assert [point.step for point in client.get_metric_history(run.info.run_id, metric)] == [1, 2, 3]
            assert run.info.status == "FINISHED"


BROKEN = """
from pathlib import Path
import torch

from raycl.learning import workers
from raycl.methods.families.closed_form.lda import LinearDiscriminant


class Greedy(LinearDiscriminant, name="greedy"):
    def learn(self, task):
        if workers.rank() == workers.count() - 1 and not Path({log!r}).exists():
            print("giving up")
            with open({log!r}, "a") as log:
                log.write("attempt\\n")
            torch.empty(10**15)
        workers.total(torch.ones(1))  # where the other worker waits in vain
        super().learn(task)
"""


def test_train_workers_are_reused_and_outlive_a_run_that_fails_and_a_worker_that_hangs(head, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/broken.py").write_text(BROKEN.format(log=str(tmp_path / "attempts")))
    keys = {"methods": ["greedy", "lda"], "plugins": "broken.py", "seeds": [0, 1, 2]}
    file = write_sweep(tmp_path, **keys, resources={"workers": 2, "stall_minutes": STALL_MINUTES})
    head.arm("hang", hang=True, before="step-002.json", among=f"{tmp_path}/attempts", stored=1)
    job = [*head.job(), "--working-dir", ".", "--", "python", "-m", "raycl.sweep", file]
    assert head.start(*job, cwd=tmp_path / "job").wait(PATIENCE) == 1, head.read()

    for text in ("has shown no progress", "will go on from task 2. It made no progress", "Failed: greedy", "line 15"):
        assert text in head.read(), head.read()
    assert (tmp_path / "attempts").read_text() == "attempt\n"
    assert "giving up" in raycl("logs", re.search(r"raycl logs (\S+)", head.read())[1]).stdout
    summary = pd.read_csv(tmp_path / "out/test/summary.csv")
    assert (summary.seeds.tolist(), "can't allocate memory" in summary.error[0]) == ([2, 3], True)
    runs = mlflow_runs(tmp_path / "out")[1]["final"]
    [failed] = [run for run in runs if run.info.status != "FINISHED"]
    assert (failed.info.status, failed.data.tags["raycl.error"]) == ("FAILED", summary.error[0])
    assert {run.data.tags["raycl.workers"] for run in runs if run is not failed} == {"2"}

    lda = {"methods": ["lda"], "seeds": [0, 1, 2]}
    schedule = Schedule(plan_of(tmp_path / "out", **lda))
    assert stored(schedule) == stored(work(plan_of(tmp_path / "calm", **lda))[0])
    logs = [job.run.output.run(job.run.key).log() for job in schedule.jobs.values()]
    [processes] = {tuple(re.findall(r"process (\d+)", log)[-2:]) for log in logs}
    assert len(set(processes)) == 2


@pytest.fixture
def flaky_bucket():
    """An S3 server that refuses the first read of a second step, with an error that no client retries."""
    moto, refused = DomainDispatcherApplication(create_backend_app), []

    def serve(request, respond):
        if request["REQUEST_METHOD"] == "GET" and request["PATH_INFO"].endswith("step-002.json") and not refused:
            refused.append(request["PATH_INFO"])
            respond("400 Bad Request", [("Content-Length", "0")])
            return []
        return moto(request, respond)

    server = make_server("127.0.0.1", 0, serve, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    keys = {"aws_access_key_id": "id", "aws_secret_access_key": "secret"}
    boto3.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{server.port}", **keys).create_bucket(
        Bucket="results"
    )
    yield f"s3://id:secret@results/out?scheme=http&endpoint_override=127.0.0.1:{server.port}&region=us-east-1", refused
    server.shutdown()


def test_two_sweeps_share_a_bucket_at_once_and_outlive_a_failed_read(head, flaky_bucket, tmp_path):
    bucket, refused = flaky_bucket
    keys = {"methods": [{"name": "clap", "search": {"lr": [0.001, 0.01]}}], "search": {"trials": 2}, "seeds": [0, 1]}
    file = write_sweep(
        tmp_path, **keys, output=bucket, tracking=f"sqlite:///{tmp_path}/mlflow.db", resources={"cpus": 1}
    )
    drivers = {name: head.submit(file, f"name={name}", log=name) for name in ("one", "two")}
    for name, driver in drivers.items():
        assert driver.wait(PATIENCE) == 0, head.read(name)
        assert len(mlflow_runs(tmp_path, name)[1]["final"]) == 2
    one, two = ((Folder.at(bucket) / name).read("results.csv") for name in drivers)
    assert (one, len(refused)) == (two, 1)
    assert stored(Schedule(plan_of(bucket, **keys))) == stored(work(plan_of(tmp_path / "calm", **keys))[0])
