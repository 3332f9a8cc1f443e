"""Real Ray clusters on this machine, and real sweeps against them."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from mlflow import MlflowClient

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
PATIENCE = float(os.environ.get("RAYCL_TEST_PATIENCE", 400))
"""Seconds that a test waits for anything. Raise it on a slow or busy machine."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits it ignored


class Site:
    """An environment whose processes can be found, and told apart from any other Ray on this machine."""

    def __init__(self, folder, **variables):
        self.folder, self.faults = folder, folder / "faults"
        self.faults.mkdir()
        self.port = free_port()
        self.env = os.environ | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent / "faults"), str(ROOT)]),
            "RAYCL_TEST_FAULTS": str(self.faults),
            "RAY_ADDRESS": "local",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": uuid.uuid4().hex,
            "RAY_TMPDIR": str(folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",  # by default 15, at which other tests would starve the workers
            "RAY_DASHBOARD_STARTUP_TIMEOUT_S": f"{PATIENCE:.0f}",
            "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": f"{PATIENCE:.0f}",
            "SPT_NOENV": "1",  # or Ray's process titles overwrite the environment that `processes` reads
            **variables,
        }

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("RAYCL_TEST_FAULTS") == str(self.faults):
                    found.append(process)
        return found

    def listeners(self):
        """The address of every listening TCP socket and unconnected UDP socket, with the name of its process."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [
                    (each.laddr.ip, process.name())
                    for each in process.net_connections()
                    if each.laddr and not each.raddr
                ]
        return found

    def start(self, *command, log="log", **options):
        with (self.folder / f"{log}.txt").open("w") as file:
            return subprocess.Popen(
                list(map(str, command)), env=self.env, stdout=file, stderr=file, process_group=0, **options
            )

    def read(self, log="log"):
        return (self.folder / f"{log}.txt").read_text()

    def head(self, *options, dashboard=False, prefix=()):
        self.dashboard = free_port()
        command = [BIN / "ray", "start", "--head", "--block", "--object-store-memory=200000000", *options]
        command += ["--node-ip-address=127.0.0.1", f"--port={self.port}", f"--ray-client-server-port={free_port()}"]
        command += [f"--include-dashboard={dashboard}", f"--dashboard-port={self.dashboard}"]
        node = self.start(*prefix, *command, "--dashboard-agent-listen-port=0", log="head", cwd=self.folder)
        wait_for(lambda: "--block" in self.read("head") or node.poll() is not None, "the head")
        assert node.poll() is None, self.read("head")
        self.env["RAY_ADDRESS"] = f"127.0.0.1:{self.port}"

    def job(self):
        return [BIN / "ray", "job", "submit", f"--address=http://127.0.0.1:{self.dashboard}"]

    def arm(self, name, **fault):
        (self.faults / f"{name}.json").write_text(json.dumps(fault))

    def submit(self, *arguments, log="log"):
        driver = self.start(sys.executable, "-m", "raycl.sweep", *arguments, log=log, preexec_fn=heed_ctrl_c)
        (self.faults / "driver.pid").write_text(str(driver.pid))
        return driver

    def sweep(self, *arguments, status=0):
        assert self.submit(*arguments).wait(PATIENCE) == status, self.read()
        return self.read()


@contextmanager
def site(**variables):
    # Not pytest's folder: Ray's socket paths must be short.
    with tempfile.TemporaryDirectory(prefix="r", dir="/tmp", ignore_cleanup_errors=True) as folder:
        place = Site(Path(folder), **variables)
        try:
            yield place
        finally:
            for process in place.processes():
                with suppress(psutil.Error):
                    process.kill()


def mlflow_runs(output, name="test"):
    """MLflow's client for an output folder, and the experiment's runs by kind."""
    client = MlflowClient(f"sqlite:///{output}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    kinds = ("sweep", "study", "trial", "final")
    return client, {kind: [run for run in runs if run.data.tags["raycl.kind"] == kind] for kind in kinds}


def stored(schedule):
    """Every trial's record, and a hash of every tensor and figure of every final run's step."""
    finals = {
        (row.title, seed): [(step.checkpoint.tensors, step.details) for step in job.run.output.run(job.run.key).steps()]
        for row, jobs in schedule.finals.items()
        for seed, job in jobs.items()
    }
    return [study.record() for study in schedule.studies.values()], finals
