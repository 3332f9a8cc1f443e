"""An output on a real S3-compatible server."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

import boto3
import psutil
import pytest
from mlflow import MlflowClient

from raycl.errors import InputError
from raycl.run.features import Encoder
from raycl.store.buckets import Prefix
from raycl.store.folder import Folder
from tests.on_ray.harness import free_port, listening, wait_for
from tests.support import raycl, run_of, write_sweep

SECRET = "wJalrXUtnFEMI"


@pytest.fixture(scope="module")
def server():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: listening(port), "the S3 server")
        keys = {"aws_access_key_id": "id", "aws_secret_access_key": SECRET}
        client = boto3.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{port}", **keys)
        client.create_bucket(Bucket="results")
        yield client, f"scheme=http&endpoint_override=127.0.0.1:{port}&region=us-east-1"
        process.kill()


@pytest.fixture
def bucket(server, request, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return f"s3://id:{SECRET}@results/{request.node.originalname}?{server[1]}"


@pytest.fixture
def profile(bucket, tmp_path, monkeypatch):
    """The bucket's address without credentials, which are in a profile."""
    (tmp_path / "credentials").write_text(f"[lab]\naws_access_key_id = id\naws_secret_access_key = {SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_PROFILE", "lab")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    return Folder.at(bucket).shareable


@pytest.fixture
def tracking(tmp_path, monkeypatch):
    """The address of a real MLflow server."""
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    port = free_port()
    (home := tmp_path / "mlflow").mkdir()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    with psutil.Popen(command, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: listening(port), "MLflow's server")
            yield f"http://127.0.0.1:{port}"
        finally:
            for own in [*process.children(recursive=True), process]:
                own.kill()


def test_a_bucket_behaves_like_a_folder(bucket, tmp_path):
    for root in (Folder.at(bucket), Folder.at(tmp_path)):
        folder = root / "a b@1%é"
        assert (folder.files(), root.folders()) == ({}, [])
        with pytest.raises(FileNotFoundError):
            folder.read("x.gz")
        assert [folder.write("x.gz", data, replace=False) for data in (b"one", b"other")] == [True, False]
        assert (folder.read("x.gz"), folder.files(), root.folders(), folder.parent) == (
            b"one",
            {"x.gz": 3},
            ["a b@1%é"],
            root,
        )
        for _ in range(2):
            folder.delete("x.gz")
        assert folder.files() == {}


def test_runs_features_and_reports_live_in_a_bucket_without_its_credentials(bucket, server, tmp_path):
    file = write_sweep(tmp_path, methods=["lda"])
    local, remote = raycl("run", file), raycl("run", file, f"output={bucket}")
    assert remote.exit_code == 0
    assert [line for line in remote.stdout.splitlines() if "✓" in line] == [
        line for line in local.stdout.splitlines() if "✓" in line
    ]
    assert "Runs to make, trials included: 0" in raycl("sweep", file, f"output={bucket}", "--dry-run").stdout
    synced = raycl("sync", bucket, "--tracking", f"sqlite:///{tmp_path}/mlflow.db")
    assert synced.exit_code == 0

    client, _ = server
    names = [
        item["Key"] for item in client.list_objects_v2(Bucket="results", Prefix=Folder.at(bucket).name)["Contents"]
    ]
    written = b"".join(client.get_object(Bucket="results", Key=name)["Body"].read() for name in names)
    assert b"s3://results/" in written
    assert SECRET.encode() not in written + (tmp_path / "mlflow.db").read_bytes()
    assert SECRET not in remote.output + synced.output

    # Features that this machine has read once come from its own disk.
    store = Encoder.of(run_of(bucket, "lda")).store
    key = min(store.keys())
    features = store.read(key)
    store.folder.delete(f"{key}.safetensors")
    assert (store.read(key) == features).all()


def test_a_bucket_that_does_not_exist_is_bad_input(bucket, tmp_path):
    result = raycl("run", write_sweep(tmp_path), f"output={bucket.replace('@results', '@absent')}")
    assert (result.exit_code, "output: " in result.stderr, SECRET in result.output) == (2, True, False)


def test_a_server_that_lets_a_second_writer_win_is_refused(bucket, tmp_path, monkeypatch):
    write = Prefix.write
    monkeypatch.setattr(Prefix, "write", lambda self, name, data, replace: write(self, name, data, True))
    result = raycl("run", write_sweep(tmp_path, output=bucket))
    assert (result.exit_code, "If-None-Match" in result.stderr, Folder.at(bucket).folders()) == (2, True, [])


def test_a_profile_gives_credentials_and_a_marked_folder_is_empty(profile, server):
    server[0].put_object(Bucket="results", Key=f"{(folder := Folder.at(profile)).name}/", Body=b"")
    folder.write("a", b"one")
    assert (folder.files(), folder.read("a")) == ({"a": 3}, b"one")


def test_of_writers_that_all_saw_no_file_only_one_wins(bucket):
    folder = Folder.at(bucket)
    with mock.patch.object(Folder, "files", return_value={}):
        won = [folder.write("step.json", data, replace=False) for data in (b"one", b"two", b"three")]
    assert (won, folder.read("step.json")) == ([True, False, False], b"one")


def test_folders_without_marker_objects_are_listed_on_gcs(bucket, server):
    """GCS lists objects in S3's XML, so moto can stand in for it."""
    (Folder.at(bucket) / "sweep").write("sweep.json", b"{}")
    root = Folder.at(f"gs://anonymous@results/{Folder.at(bucket).name}?{server[1].partition('&region')[0]}")
    assert (root.folders(), (root / "sweep").files()) == (["sweep"], {"sweep.json": 2})


def test_a_read_is_tried_again_and_an_unknown_option_is_named():
    answers = [503, 500, 200]

    class Flaky(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(answers.pop(0) if answers else 403)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Flaky) as flaky:
        threading.Thread(target=flaky.serve_forever, daemon=True).start()
        address = f"s3://id:{SECRET}@results/a?scheme=http&endpoint_override=127.0.0.1:{flaky.server_port}"
        assert Folder.at(address).read("run.json") == b"{}"
        with pytest.raises(OSError, match="403"):
            Folder.at(address).read("run.json")
        flaky.shutdown()
    with pytest.raises(InputError, match="Did you mean region"):
        Folder.at(f"{address}&regoin=x").read("run.json")


def test_mlflow_gets_a_buckets_checkpoints_on_request_and_either_way_a_download_exports(profile, tracking, tmp_path):
    for keep, method in (("all", "ncm"), ("last", "lda")):
        raycl("run", write_sweep(tmp_path, name=keep, checkpoints=keep, methods=[method]), f"output={profile}")
    client = MlflowClient(tracking)
    for options, tensors in (([], {"all": 0, "last": 0}), (["--checkpoints"], {"all": 3, "last": 1})):
        assert raycl("sync", profile, "--tracking", tracking, *options).exit_code == 0
        for keep, count in tensors.items():
            experiment = client.get_experiment_by_name(keep).experiment_id
            [run] = client.search_runs([experiment], "tags.`raycl.kind` = 'final'")
            (place := tmp_path / f"{keep}-{count}").mkdir()
            download = Path(client.download_artifacts(run.info.run_id, "checkpoints", str(place)))
            assert len(list(download.glob("*.safetensors"))) == count
            assert "task 3" in raycl("export", download, place / "model").stdout
