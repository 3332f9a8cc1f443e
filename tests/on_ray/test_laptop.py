"""A sweep that starts its own Ray."""

import json
import os
import signal
import sys
import time

import pytest

from raycl.sweep.on_ray import CLUSTERS_VARIABLE, LOOPBACK
from tests.on_ray.harness import PATIENCE, site, wait_for
from tests.support import write_sweep


@pytest.mark.parametrize(("how", "workers"), [("Ctrl-C", 1), ("SIGKILL", 2)])
def test_a_sweep_listens_on_loopback_alone_and_leaves_no_process_when_stopped(how, workers, tmp_path, backbone):
    clap = {"name": "clap", "params": {"epochs": 10**6}}
    # Ray Train has the most helper processes, and one of them is detached from the job.
    file = write_sweep(tmp_path, methods=[clap], resources={"executor": "train", "workers": workers, "cpus": 1})
    with site() as laptop:
        laptop.env.pop(CLUSTERS_VARIABLE, None)  # the sweep itself must set it
        driver = laptop.submit(file)
        wait_for(lambda: list(tmp_path.glob("out/store/runs/*/run.json")) or driver.poll(), "training")
        assert len(laptop.processes()) > 3, laptop.read()
        listeners = laptop.listeners()
        assert len(listeners) > 3
        assert [each for each in listeners if each[0].removeprefix("::ffff:") not in LOOPBACK] == []
        # On a machine without a network Ray takes loopback anyway, so check that it was told to.
        [raylet] = [process for process in laptop.processes() if process.name() == "raylet"]
        assert raylet.environ()[CLUSTERS_VARIABLE] == "0"
        if how == "SIGKILL":
            driver.kill()
            driver.wait()
        else:
            os.killpg(driver.pid, signal.SIGINT)
            assert driver.wait(PATIENCE) == 130, laptop.read()
            assert f"-m raycl.sweep {file}" in laptop.read()
            assert json.loads((tmp_path / "out/test/sweep.json").read_text())["state"] == "stopped"
        ended = time.monotonic()
        wait_for(lambda: not laptop.processes(), "every process to end")
        assert time.monotonic() - ended < 50  # Ray's own agent would go after 60 seconds
        assert "Traceback" not in laptop.read()


WAITING = """
import sys
from raycl import run_sweep
from raycl.sweep.on_ray import cluster

cluster.FIRST_WORKER_MINUTES = 0
with cluster.connected(print):
    for _ in range(2):
        try:
            run_sweep(sys.argv[1])
        except TimeoutError as error:
            print(error)
        cluster._check_paths = lambda *arguments: None  # so that the second sweep waits in Tune
"""


def test_a_sweep_ends_when_the_cluster_gives_it_no_worker(tmp_path, backbone):
    on_images = {"name": "finetune", "params": {"epochs": 20}}  # which has no encoding job that could start
    file = write_sweep(tmp_path, methods=[on_images], resources={"cpus": 500, "stall_minutes": 0.05})
    with site(RAYCL_MAX_NODES="{count: 1, cpus: 500}") as laptop:
        assert laptop.start(sys.executable, "-c", WAITING, file).wait(PATIENCE) == 0, laptop.read()
        assert laptop.read().count("No worker came in 0.05 minutes") == 2, laptop.read()
    assert json.loads((tmp_path / "out/test/sweep.json").read_text())["state"] == "stopped"
