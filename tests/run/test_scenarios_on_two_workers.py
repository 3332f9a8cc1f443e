"""Two workers store the figures that one does, in every scenario."""

import torch
import torch.distributed as dist

from raycl.run.measuring import scored
from tests.support import DIGITS, SCENARIOS, finish, run_of


def runs(folder):
    """Of methods whose training draws no noise."""
    blurry = DIGITS | {"scenario": "blurry", "online": {"test_every": 50, "batch": 16, "updates": 2}}
    online = run_of(folder, "er_ace", {"head_only": True, "head_lr": 0.01, "augment": "none", "memory": 20}, blurry)
    others = [run_of(folder, "clip_adapter", {"epochs": 1}, entry, predictions=True) for entry in SCENARIOS.values()]
    return [online, *others]


def worker(rank, folder):
    scored.FEATURE_BATCH = 16  # so that both workers get test batches
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
    for run in runs(folder):
        finish(run)
    dist.destroy_process_group()


def test_two_workers_score_what_one_does(tmp_path, backbone):
    (shared := tmp_path / "two").mkdir()
    torch.multiprocessing.spawn(worker, (shared,), nprocs=2)
    for one, two in zip(runs(tmp_path / "one"), runs(shared), strict=True):
        for ours, theirs in zip(finish(two), finish(one), strict=True):
            assert ours.machine["workers"] == 2
            for name in ("task_accuracy", "future_accuracy", "class_accuracy", "anytime"):
                assert ours.details.get(name) == theirs.details.get(name)
