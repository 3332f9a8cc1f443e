"""Sweeps on several nodes. Every node is a set of processes on this machine, and GPUs are only declared."""

import subprocess
from contextlib import suppress

import psutil
import pytest
import yaml

from raycl.sweep.schedule import Schedule
from tests.on_ray.harness import PATIENCE, site, stored, wait_for
from tests.support import plan_of, work, write_sweep

AUTOSCALER = {
    "cluster_name": "test",
    "max_workers": 4,
    "idle_timeout_minutes": 0.1,
    "provider": {
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {
            "resources": {"CPU": 1, "GPU": 1, "object_store_memory": 200_000_000},
            "node_config": {},
            "min_workers": 0,
            "max_workers": 4,
        },
    },
    "auth": {},
    "upscaling_speed": 10,
    **{
        name: []
        for name in ("initialization_commands", "setup_commands", "head_setup_commands", "worker_setup_commands")
    },
    **{name: [] for name in ("head_start_ray_commands", "worker_start_ray_commands", "cluster_synced_files")},
    "file_mounts": {},
    "file_mounts_sync_continuously": False,
}


def gpu_nodes(place):
    count = 0
    for process in place.processes():
        with suppress(psutil.Error):
            count += process.name() == "raylet" and "GPU,1" in " ".join(process.cmdline())
    return count


@pytest.fixture(scope="module")
def cloud(backbone):
    """Where a mount namespace can be had, its nodes have a disk of their own in place of `cloud.private`."""
    variables = {"RAY_FAKE_CLUSTER": "1", "RAYCL_DEVICE": "cpu", "AUTOSCALER_UPDATE_INTERVAL_S": "2"}
    variables["RAYCL_MAX_NODES"] = "{count: 4, cpus: 1, gpus: 1}"
    with site(**variables) as place:
        (private := place.folder / "private").mkdir()
        hide = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none "{private}" && exec "$@"', "sh"]
        can_hide = subprocess.run(["sh", "-c", '"$@"', "sh", *hide, "true"], capture_output=True).returncode == 0
        place.private = private if can_hide else None
        provider = AUTOSCALER["provider"] | {"gcs_address": f"127.0.0.1:{place.port}"}
        (config := place.folder / "cluster.yaml").write_text(yaml.safe_dump(AUTOSCALER | {"provider": provider}))
        place.head("--num-cpus=0", f"--autoscaling-config={config}", prefix=hide if can_hide else ())
        yield place


def test_a_cluster_grows_from_zero_outlives_a_node_and_shrinks(cloud, tmp_path):
    clap = {"name": "clap", "params": {"epochs": 20}}
    keys = {"methods": [clap], "seeds": [0, 1, 2, 3], "resources": {"gpus": 1, "max_gpus": 2}}
    cloud.arm(
        "preemption", victim="node", before="step-002.json", among=f"{tmp_path}/out/store/runs/*/run.json", stored=3
    )
    sizes, driver = [gpu_nodes(cloud)], cloud.submit(write_sweep(tmp_path, **keys))
    wait_for(lambda: sizes.append(gpu_nodes(cloud)) or driver.poll() is not None, "the sweep")
    assert driver.wait(PATIENCE) == 0, cloud.read()
    assert "Its worker was lost." in cloud.read()
    assert len(cloud.read().splitlines()) < 60  # and not the lost node's log
    # There is work for four. Ray may start a third while it still holds a lost or finished trial's resources.
    assert (sizes[0], max(sizes)) in [(0, 2), (0, 3)]
    wait_for(lambda: gpu_nodes(cloud) == 0, "the workers to be let go")
    assert stored(Schedule(plan_of(tmp_path / "out", **keys))) == stored(work(plan_of(tmp_path / "calm", **keys))[0])


def test_an_output_that_the_workers_cannot_see_is_refused(cloud, tmp_path):
    if cloud.private is None:
        pytest.skip("giving a node a disk of its own needs a mount namespace")
    assert "output: the node at" in cloud.sweep(write_sweep(tmp_path), f"output={cloud.private}", status=2)
    assert not list(cloud.private.rglob("run.json"))
