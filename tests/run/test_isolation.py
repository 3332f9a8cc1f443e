"""A run cannot change the runs that follow it in a process, and state outside tensors gives no other result."""

import shutil
from contextlib import suppress
from unittest import mock

import pytest
import torch

from raycl.backbone.demo import demo_folder
from raycl.contract.toys import TINY
from raycl.errors import InputError
from raycl.run.loop import execute
from tests.support import CPU, finish, raycl, restored, run_of, state_of

PLUGIN = """
import copy
import torch
import torch.nn.functional as F
import raycl
{imports}

class Mine(raycl.Method, name="mine"):
    seen = 0

    def setup(self):
        self.old, self.head = None, raycl.GrowingHead(self.backbone.width)

    def grow(self):
        self.head.grow(len(self.tasks[-1]))

    def loss(self, batch):
        logits = self.head(batch.features)
        loss = F.cross_entropy(logits, batch.labels) * (1 + self.seen)
        if self.old is not None:
            loss = loss + F.mse_loss(logits[:, : self.tasks[-1].start], self.old(batch.features))
        return loss

    def learn(self, task):
        task.fit(task.train, self.loss, torch.optim.SGD(self.head.parameters(), 0.001), epochs=1, batch_size=4)
        backbone, model = self.backbone, self.backbone.model
        {afterwards}

    def predictor(self):
        return lambda batch: self.head(batch.features)
"""


def mine(folder, afterwards="pass", imports="", dataset=TINY, **keys):
    folder.mkdir(exist_ok=True)
    (file := folder / "mine.py").write_text(PLUGIN.format(afterwards=afterwards, imports=imports))
    return run_of(folder / "out", "mine", dataset=dataset, plugins=[str(file)], **keys)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """A backbone that no other test holds."""
    return f"local-dir:{shutil.copytree(demo_folder(), tmp_path_factory.mktemp('isolation') / 'demo')}"


def later_figures(folder, weights):
    """The logits of a built-in method that reads both towers and the scale, with features that it encodes afresh."""
    run = run_of(folder, "zero_shot", dataset=TINY, backbone=weights)
    finish(run)
    method, _, test = restored(run)
    return test.map(method.predictor()).tolist()


@pytest.fixture(scope="module")
def clean_figures(tmp_path_factory, weights):
    return later_figures(tmp_path_factory.mktemp("clean"), weights)


@pytest.mark.parametrize(
    ("afterwards", "message"),
    [
        ("model.visual.transformer.resblocks[0].mlp.c_fc.weight.data += 0.1", r"mine changed .*c_fc\.weight"),
        ("model.visual.proj.data = model.visual.proj.flip(0)", r"visual\.proj"),
        ("backbone.scale = 1.0", r"backbone\.scale"),
        ("model.visual.register_forward_hook(lambda module, images, features: -features)", "hooks"),
        ("model.ln_final = torch.nn.Identity()", "ln_final|_modules"),
        ("torch.set_float32_matmul_precision('medium')", "torch's float32_matmul_precision"),
        ("torch.set_default_dtype(torch.float64)", "torch's default dtype"),
        ("model.text_projection.neg_(); self.text_features(); raise raycl.InputError('midway')", "midway"),
    ],
)
def test_a_run_that_changes_shared_state_fails_alone(afterwards, message, tmp_path, weights, clean_figures):
    run = mine(tmp_path, afterwards, backbone=weights)
    with pytest.raises(InputError, match=message):
        finish(run)
    assert not run.output.run(run.key).steps()
    assert later_figures(tmp_path / "later", weights) == clean_figures


def test_what_is_computed_while_the_backbone_is_changed_stays_with_that_run(tmp_path, weights, clean_figures):
    backbone = CPU.load((run := mine(tmp_path, backbone=weights)).inputs.weights, run.inputs.precision)
    backbone.embedded.clear()
    negate = "model.text_projection.neg_(); model.visual.transformer.resblocks[0].mlp.c_fc.bias.neg_()"
    use = "self.text_features(); backbone.encode_outputs(torch.ones(1, 3, 16, 16), [])"
    finish(run)  # stores the features, which would build the fast tower too
    vars(backbone).pop("_fast_tower", None)
    finish(mine(tmp_path, f"{negate}; {use}; {negate}; model.train()", backbone=weights))
    assert later_figures(tmp_path / "later", weights) == clean_figures


def test_a_scripts_own_torch_settings_reach_no_run_and_are_kept(tmp_path):
    run = run_of(tmp_path, "ncm", dataset=TINY)
    with pytest.raises(InputError, match="importing it changed torch's default dtype"):
        mine(tmp_path, imports="torch.set_default_dtype(torch.float64)")
    assert torch.get_default_dtype() == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        finish(run)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert state_of(run)["mean_CD"].dtype == torch.float32


@pytest.mark.parametrize("afterwards", ["self.old = copy.deepcopy(self.head).requires_grad_(False)", "self.seen += 1"])
def test_an_interrupted_run_ends_like_an_undisturbed_one(afterwards, tmp_path):
    dataset = TINY | {"classes": 6, "tasks": 3}
    undisturbed, interrupted = (mine(tmp_path / name, afterwards, dataset=dataset) for name in ("one", "two"))
    for _ in range(3):
        with suppress(KeyboardInterrupt):
            execute(interrupted, CPU, after_step=mock.Mock(side_effect=KeyboardInterrupt))
    finish(undisturbed)
    torch.testing.assert_close(state_of(interrupted), state_of(undisturbed), rtol=0, atol=0)


def test_a_teacher_is_not_counted_among_the_parameters(tmp_path):
    last = finish(mine(tmp_path, "self.old = copy.deepcopy(self.head)"))[-1]
    assert (last.metrics["added_parameters"], last.notes) == (4 * (64 + 1), [])


def test_a_run_with_a_teacher_is_exported_and_one_with_other_state_is_refused(tmp_path):
    def export(name, afterwards):
        finish(run := mine(tmp_path / name, afterwards))
        return raycl("export", run.output.run(run.key).folder, tmp_path / name / "model", "--trust-code")

    assert export("teacher", "self.old = copy.deepcopy(self.head)").exit_code == 0
    refused = export("counter", "self.seen += 1")
    assert (refused.exit_code, "changes self.seen" in refused.output) == (2, True)
