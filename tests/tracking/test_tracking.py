"""MLflow mirrors the store, whenever it can be reached, and never holds a run up."""

import shutil
import socket
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

import pytest

from raycl.run.attempt import attempt
from raycl.store.folder import Folder
from raycl.store.sweeps import FILE, load_sweep
from raycl.sweep.coordinator import Coordinator
from raycl.sweep.recorder import Recorder
from raycl.sweep.schedule import Schedule
from raycl.tracking import background
from tests.export.support import contents
from tests.on_ray.harness import free_port, mlflow_runs
from tests.support import plan_of, raycl, write_sweep


def points(output):
    client, runs = mlflow_runs(output)
    return sorted(
        (run.info.run_name, point.step, point.value)
        for run in runs["final"]
        for point in client.get_metric_history(run.info.run_id, "accuracy")
    )


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synced")
    with mock.patch("raycl.report.write.list_plots", return_value=[]):
        raycl("run", write_sweep(folder, methods=["ncm", "lda"], checkpoints="last"))
    assert raycl("sync", folder / "out").exit_code == 0
    return folder / "out"


@pytest.fixture
def out(synced, tmp_path):
    return shutil.copytree(synced, tmp_path / "out")


def test_steps_that_are_learned_again_add_no_duplicates(synced, out, tmp_path):
    assert len(before := points(synced)) == 6
    for number, run in enumerate(sorted(out.glob("store/runs/*")), 2):
        (run / f"step-00{number}.json").write_text("")
    raycl("run", write_sweep(tmp_path, methods=["ncm", "lda"], checkpoints="last"))
    raycl("sync", out)
    assert points(out) == before


def test_a_truncated_database_is_set_aside_and_rebuilt(synced, out):
    (out / "mlflow.db").write_bytes(damaged := (out / "mlflow.db").read_bytes()[:50_000])
    result = raycl("sync", out)
    assert (result.exit_code, "mlflow.db was damaged" in result.stderr) == (0, True)
    assert points(out) == points(synced)
    assert [file.read_bytes() for file in out.glob("mlflow.db.damaged-*")] == [damaged]


def test_a_copied_output_has_its_own_artifacts_and_their_checkpoint_exports(synced, out, tmp_path):
    before = contents(synced)
    raycl("run", write_sweep(tmp_path, methods=["ncm", "lda", "zero_shot"], checkpoints="last"))
    assert raycl("sync", out).exit_code == 0
    assert contents(synced) == before
    client, runs = mlflow_runs(out)
    assert all(run.info.artifact_uri.startswith(out.as_uri()) for run in runs["final"] + runs["sweep"])
    assert all(run.data.tags["raycl.run_folder"].startswith(str(out)) for run in runs["final"])

    [lda] = [run for run in runs["final"] if run.data.params["method"] == "lda"]
    download = Path(client.download_artifacts(lda.info.run_id, "checkpoints", str(tmp_path)))
    assert "task 3" in raycl("export", download, tmp_path / "model").stdout
    for step in (1, 2):  # which raycl 0.1 did not log
        (download / f"step-00{step}.json").unlink()
    assert "task 3" in raycl("export", download, tmp_path / "again").stdout


def test_ui_prints_the_page_of_runs_and_refuses_a_busy_port(synced):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = raycl("ui", synced, "--port", port)
    assert (result.exit_code, "--port" in result.stderr, "Serving" in result.stdout) == (2, True, False)
    with mock.patch("os.execve"):
        printed = raycl("ui", synced, "--port", port).stdout
    assert f"test: http://127.0.0.1:{port}/#/experiments/1/runs?workflowType=machine_learning" in printed


def test_a_server_that_is_down_is_named_without_its_password(tmp_path):
    raycl("run", file := write_sweep(tmp_path))
    result = raycl("sweep", file, f"tracking=http://ann:hunter2@127.0.0.1:{free_port()}")
    assert (result.exit_code, "To fill MLflow in later: raycl sync" in result.stdout) == (0, True)
    assert "hunter2" not in result.output
    assert not [path for path in (tmp_path / "out").rglob("*.*") if b"hunter2" in path.read_bytes()]


@pytest.fixture
def server():
    """The address of a server that refuses every request, and the Authorization header of each that it got."""
    received = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.headers["Authorization"])
            self.send_error(403)

        do_POST = do_PUT = do_GET

    with HTTPServer(("127.0.0.1", 0), Refusing) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", received
        listening.shutdown()


def name_server(out, address):
    folder = Folder.at(out / "test")
    load_sweep(folder).model_copy(update={"tracking": address}).save(folder, FILE)


@pytest.mark.parametrize("named_in", ["sweep.json", "a sweep file", "the database's artifacts"])
@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_TOKEN", "MLFLOW_TRACKING_PASSWORD"])
def test_credentials_go_to_no_server_that_only_a_file_names(out, tmp_path, server, monkeypatch, named_in, variable):
    (address, received), command = server, ["sync", out]
    monkeypatch.setenv(variable, "secret")
    if named_in == "sweep.json":
        name_server(out, address)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    elif named_in == "a sweep file":
        command = ["sweep", write_sweep(tmp_path, methods=["ncm", "lda"], checkpoints="last", tracking=address)]
    else:
        with closing(sqlite3.connect(out / "mlflow.db")) as database, database:
            database.execute("UPDATE runs SET artifact_uri = ?", [f"{address}/api/2.0/mlflow-artifacts/artifacts/1"])
    result = raycl(*command)
    assert (received, result.exit_code) == ([], 0 if command[0] == "sweep" else 2)
    assert f"{variable} would be sent to" in " ".join(result.output.split())


@pytest.mark.parametrize("chosen_by", ["--tracking", "the environment"])
def test_credentials_go_to_the_server_that_the_user_chose(out, server, monkeypatch, chosen_by):
    address, received = server
    name_server(out, address)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "secret")
    if chosen_by == "the environment":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{address}/")
    raycl("sync", out, *["--tracking", address] * (chosen_by == "--tracking"))
    assert set(received) == {"Bearer secret"}


def test_runs_go_on_while_a_server_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr(background, "STALL_SECONDS", 0)
    plan, notes = plan_of(tmp_path), []
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with background.BackgroundMirror(plan.output, address, notes.append) as mirror:
            recorder = Recorder(schedule := Schedule(plan), mirror.publish)
            coordinator = Coordinator(schedule, recorder)
            recorder.save("running")
            connection, _ = silent.accept()  # the mirror now waits for an answer
            [job] = schedule.take_ready()
            coordinator.start(job)
            coordinator.finish(job, attempt(job.run, 1, 0))
            coordinator.poll({})
            assert recorder.save("finished").rows[0].runs[0].error is None
        assert (job.state, "it does not answer" in notes[0]) == ("done", True)
        connection.close()
