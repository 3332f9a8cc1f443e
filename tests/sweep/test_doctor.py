"""What `raycl doctor` checks on a node and of a sweep. tests/on_ray runs the whole command."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from raycl.store.folder import Folder
from raycl.sweep.capacity import Nodes
from raycl.sweep.doctor import node
from raycl.sweep.doctor.fit import fit_of
from raycl.sweep.memory import GIB, gpu_memory, refuse_oversized
from raycl.sweep.schedule import Schedule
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


def test_an_error_in_the_estimate_is_shown_with_its_place(tmp_path):
    (plugin := tmp_path / "mine.py").write_text(
        "import raycl\nclass Mine(raycl.Method, name='mine'):\n    def grow(self): self.wdith"
    )
    keys = {"methods": ["mine"], "plugins": [str(plugin)]}
    [_, finding] = fit_of(plan_of(tmp_path, **keys), [Nodes(4, 1, 2)], GIB)
    for text in (finding.text, raycl("sweep", write_sweep(tmp_path, **keys), "--dry-run").stdout):
        assert re.search(r"mine\.py, line 3, raised AttributeError: .*wdith", text)


def test_a_run_that_cannot_fit_in_memory_is_refused_before_any_work(tmp_path):
    result = raycl("run", write_sweep(tmp_path, methods=["ncm", {"name": "ranpac", "params": {"width": 3_000_000}}]))
    assert result.exit_code == 2
    assert re.search(
        r"methods\[1\]: ranpac .* needs about [\d,]{6,} GiB of memory, and this machine has", result.stderr
    )
    assert not list(tmp_path.glob("out/store/features/*/*"))
    whole_task = {"name": "finetune", "params": {"batch_size": 10**9, "epochs": 20}}
    refuse_oversized(Schedule(plan_of(tmp_path, methods=[whole_task])), GIB, "a small machine")


@pytest.mark.parametrize("size", ["resize: 100000", "resize: [16, 100000]", "resize: 100000, crop: 100000"])
def test_images_too_large_for_memory_are_refused(tmp_path, size):
    result = raycl("run", write_sweep(tmp_path), f"backbone.preprocess={{{size}}}")
    assert (result.exit_code, "preprocess.resize: a side has at most 4,096" in result.stderr) == (2, True)
