"""`raycl export runs:/ID`, against an MLflow server that keeps its own artifacts."""

import os
import shutil
import signal
import subprocess
import sys
from urllib.request import urlopen

import pytest
from mlflow import MlflowClient

from raycl import load, read_results
from tests.export.support import accuracy, images_of, refused
from tests.on_ray.harness import free_port, listening, wait_for
from tests.support import raycl, run_of, write_sweep


@pytest.fixture
def server(tmp_path):
    (home := tmp_path / "server").mkdir()
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=home, env=os.environ | quiet, process_group=0) as process:
        try:
            wait_for(lambda: listening(port), "MLflow")
            urlopen(f"{address}/health").close()
            yield address
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_a_run_is_exported_from_a_server_after_its_output_is_gone(server, awkward_digits, tmp_path):
    run = run_of(tmp_path, "lda", dataset=awkward_digits)
    assert raycl("run", write_sweep(tmp_path, datasets=[awkward_digits], methods=["lda"])).exit_code == 0
    assert raycl("sync", tmp_path / "out", "--tracking", server).exit_code == 0
    figures = read_results(tmp_path / "out/test").steps.accuracy.tolist()
    shutil.rmtree(tmp_path / "out")
    client = MlflowClient(server)
    ids = [each.info.run_id for each in client.search_runs([client.get_experiment_by_name("test").experiment_id])]
    sweep, final = sorted(ids, key=lambda id_: bool(client.list_artifacts(id_, "checkpoints")))

    for step, classes, options in ((3, 10, []), (2, 8, ["--step", 2])):
        result = raycl("export", f"runs:/{final}", model := tmp_path / str(step), "--tracking", server, *options)
        assert result.exit_code == 0, result.output
        assert accuracy(load(model), images_of(run, "test", slice(classes))) == pytest.approx(figures[step - 1])
    for run_id, message in ((sweep, "has no checkpoints"), ("0" * 32, "has no run")):
        assert message in refused("export", f"runs:/{run_id}", tmp_path / "other", "--tracking", server)
