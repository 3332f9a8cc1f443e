"""The estimate of a run's GPU memory."""

from dataclasses import replace

import pytest

from raycl.run.measuring import footprint
from raycl.run.measuring.footprint import gpu_bytes
from tests.l4 import too_large_for_an_l4
from tests.methods.contract import EXAMPLES
from tests.support import plan_of, run_of

VIT_B = {"model": "ViT-B-16", "pretrained": "laion2b_s34b_b88k"}


def bytes_an_image(folder, name, **keys):
    run = run_of(folder, name, {"batch_size": 256}, backbone=VIT_B, **keys)
    return (gpu_bytes(run) - gpu_bytes(replace(run, micro_batch=128))) / 128 / footprint.SLACK


def test_activations_are_those_that_a_vit_keeps(tmp_path):
    # In units of a block's tokens: both norms' inputs and outputs, queries, keys and values, the attention's
    # output, and the MLP's hidden layer before and after GELU.
    block = (2 * 2 + 3 + 1 + 2 * 4) * 197 * 768 * 4
    assert bytes_an_image(tmp_path, "finetune") == pytest.approx(12 * block, rel=0.15)


def test_a_replaying_plugin_counts_each_of_its_passes(tmp_path):
    replaying = bytes_an_image(tmp_path, "derpp", plugins=[str(EXAMPLES / "derpp.py")])
    assert replaying / bytes_an_image(tmp_path, "finetune") == pytest.approx(3, rel=0.1)


def test_workers_divide_the_batch_and_a_method_that_needs_values_has_no_estimate(tmp_path):
    run = run_of(tmp_path, "finetune", {"batch_size": 256}, backbone=VIT_B)
    assert gpu_bytes(run, workers=2) == pytest.approx(gpu_bytes(replace(run, micro_batch=128)), rel=0.05)
    (file := tmp_path / "mine.py").write_text(
        "import raycl\nclass Mine(raycl.Method, name='mine'):\n    def grow(self): self.text_features().numpy()"
    )
    with pytest.raises(footprint.NoEstimate, match=r"mine\.py, line 3, raised TypeError"):
        gpu_bytes(run_of(tmp_path, "mine", backbone=VIT_B, plugins=[str(file)]))


def test_a_sweep_is_held_against_the_gpu(tmp_path):
    keys = {"backbone": VIT_B, "methods": [{"name": "coda_prompt", "params": {"batch_size": 512}}]}
    assert list(too_large_for_an_l4(plan_of(tmp_path, **keys))) == ["coda_prompt on ViT-B-16/laion2b_s34b_b88k"]
    assert not too_large_for_an_l4(plan_of(tmp_path, **keys, resources={"micro_batch": 128}))
