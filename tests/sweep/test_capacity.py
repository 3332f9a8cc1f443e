"""What each run asks of a cluster."""

from types import SimpleNamespace

import pytest
import torch

from raycl.errors import InputError
from raycl.sweep import gpus
from raycl.sweep.capacity import Capacity, Demand, Nodes
from raycl.sweep.schedule import Schedule
from tests.support import plan_of, raycl, write_sweep

LAPTOP = [Nodes(cpus=8, gpus=0, count=1)]
CLOUD = [Nodes(cpus=0, gpus=0, count=1), Nodes(cpus=4, gpus=1, count=8)]


def demands(folder, nodes, parallel=100, scored_on="test", **keys):
    """Of a run on stored features, of one on images, and of one over a stored first stage."""
    plan = plan_of(folder, methods=["clap", "tsa", "tsa_mop"], **keys)
    capacity = Capacity(nodes, plan.file, parallel)
    return capacity, [capacity.demand(row.run({}, 0, scored_on)) for row in plan.experiments]


def test_auto_shares_a_gpu_among_runs_on_features(tmp_path):
    shared, whole = Demand("trial", 1, 1, 0.25), Demand("train", 1, 4, 1)
    assert demands(tmp_path, CLOUD)[1] == [shared, whole, shared]


def test_training_through_the_text_tower_takes_a_whole_gpu(tmp_path):
    plan = plan_of(tmp_path, methods=["clap_attriclip"])
    assert Capacity(CLOUD, plan.file, 100).demand(plan.experiments[0].run({}, 0, "test")) == Demand("trial", 1, 4, 1)


def test_a_gpu_that_pytorch_cannot_use_is_left_alone_or_refused(tmp_path, monkeypatch):
    def old_driver(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040). Please update it.")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(gpus, "torch", SimpleNamespace(ones=old_driver))
    result = raycl("run", file := write_sweep(tmp_path), "resources.gpus=1")
    assert (result.exit_code, "driver on your system is too old" in result.stderr) == (2, True)
    result = raycl("run", file)
    assert (result.exit_code, "This sweep runs on CPUs." in result.stdout) == (0, True)
    with pytest.raises(InputError, match="use `gpus: 0`"):  # a cluster's GPUs are being paid for
        gpus.without_gpus(CLOUD, plan_of(tmp_path).file, "no driver", print)


def test_max_gpus_bounds_what_runs_at_once(tmp_path):
    capacity, (shared, whole, _) = demands(tmp_path, CLOUD, resources={"max_gpus": 2})
    assert capacity.fits([whole, *[shared] * 4])
    assert not capacity.fits([whole, *[shared] * 5])


@pytest.mark.parametrize(("parallel", "cpus"), [(1, 8), (3, 2), (100, 1)])
def test_cores_are_divided_and_never_oversubscribed(parallel, cpus, tmp_path):
    capacity, [demand, *_] = demands(tmp_path, LAPTOP, parallel)
    assert demand == Demand("trial", 1, cpus, 0)
    assert not capacity.fits([demand] * (8 // cpus + 1))


@pytest.mark.parametrize("nodes", [LAPTOP, CLOUD])
def test_compile_reaches_runs_and_encoding(nodes, tmp_path):
    capacity, runs = demands(tmp_path, nodes, resources={"compile": True})
    assert [demand.compiled for demand in (*runs, capacity.encoding())] == [True] * 4


def test_a_compiled_run_says_so_and_is_the_same_run(tmp_path):
    file, graphs = write_sweep(tmp_path, methods="ncm", resources={"compile": True, "cpus": 1}), []
    with torch.compiler.set_stance(force_backend=lambda graph, _: graphs.append(graph) or graph):
        assert "on cpu (compiled)." in raycl("run", file).output
    assert graphs
    assert not Schedule(plan_of(tmp_path / "out", methods="ncm")).unfinished


def test_finals_and_trials_have_their_own_executors(tmp_path):
    keys = {"resources": {"executor": "train", "workers": 2}, "search": {"executor": "trial"}}
    assert demands(tmp_path, CLOUD, **keys)[1][0] == Demand("train", 2, 4, 1)
    assert demands(tmp_path, CLOUD, scored_on="validation", **keys)[1][0] == Demand("trial", 1, 1, 0.25)


@pytest.mark.parametrize(
    ("nodes", "resources"),
    [
        (LAPTOP, {"gpus": 1}),
        (LAPTOP, {"workers": 9}),
        (CLOUD, {"cpus": 5}),
        (CLOUD, {"workers": 9}),
        (CLOUD, {"workers": 2, "max_gpus": 1}),
        (CLOUD[:1], {}),
    ],
)
def test_what_a_cluster_can_never_give_is_refused(nodes, resources, tmp_path):
    with pytest.raises(InputError, match="resources"):
        demands(tmp_path, nodes, resources=resources)
