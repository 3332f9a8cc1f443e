"""What `raycl doctor` checks on a node and of a sweep. tests/on_ray runs the whole command."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import torch

from raycl.store.folder import Folder
from raycl.sweep.capacity import Nodes
from raycl.sweep.doctor import node
from raycl.sweep.doctor.fit import fit_of
from raycl.sweep.memory import GIB, gpu_memory
from tests.support import plan_of, raycl, write_sweep


def levels(findings):
    return {finding.subject: finding.level for finding in findings}


def test_a_node_names_what_it_lacks_with_a_remedy(tmp_path, awkward_digits, monkeypatch):
    shutil.copytree(awkward_digits["root"], root := tmp_path / "data")
    [experiment] = plan_of(tmp_path / "out", datasets=[awkward_digits | {"root": str(root)}]).experiments
    samples = {"awkward": [experiment.column.stream(0).train.take(np.array([0, -1]))]}
    (output := Folder.at(tmp_path / "out")).write("token", b"")
    needed = node.Needed(output, "token", "bf16", [experiment.weights], samples)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=50 * GIB))
    healthy = levels(node.check_node(needed, has_gpu=False)[0])
    assert {subject for subject, level in healthy.items() if level != "ok"} == {"CUDA"}

    def no_half_precision(device, dtype, enabled, autocast=torch.autocast):
        if enabled:
            raise RuntimeError("this device has no such type")
        return autocast(device, enabled=False)

    shutil.rmtree(root)
    output.delete("token")
    monkeypatch.setattr(node, "cuda_problem", lambda: "the driver is too old")
    monkeypatch.setattr(torch, "autocast", no_half_precision)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5 * GIB))
    findings, gpu_bytes = node.check_node(needed, has_gpu=True)
    failed = {finding.subject: finding for finding in findings if finding.level == "failed"}
    assert (set(failed), gpu_bytes) == ({"CUDA", "bf16", "output", "data of awkward"}, None)
    assert (levels(findings)["fp16"], levels(findings)["disk for the cache"]) == ("warning", "warning")
    assert ("update the driver" in failed["CUDA"].remedy, "shared mount" in failed["output"].text) == (True, True)


def test_a_sweeps_memory_is_held_against_its_share_of_the_smallest_gpu(tmp_path):
    plan, cloud = plan_of(tmp_path), [Nodes(4, 1, 2)]
    size = gpu_memory(plan.experiments[0])
    found = [
        levels(fit_of(plan, cloud, gpu_bytes))["GPU memory"] for gpu_bytes in (5 * size, 2 * size, size // 2, None)
    ]
    assert found == ["ok", "warning", "failed", "skipped"]  # a run on features gets a quarter
    assert levels(fit_of(plan_of(tmp_path, resources={"workers": 3}), cloud, size)) == {"resources": "failed"}


def test_a_dry_run_shows_the_memory_of_the_rows_that_have_work_left(tmp_path):
    raycl("run", file := write_sweep(tmp_path))
    text = raycl("sweep", file, "methods=[ncm, lda]", "--dry-run").stdout
    size = gpu_memory(plan_of(tmp_path, methods=["lda"]).experiments[0])
    assert re.findall(r"(\w+) · digits.* ([\d.]+) GiB", text) == [("lda", f"{size / GIB:.1f}")]
