"""What every method promises."""

import copy
from dataclasses import replace

import pytest
import torch

from raycl.methods.registry import methods
from raycl.plan.schema import MethodEntry
from raycl.plan.variants import variants_of
from raycl.run.evaluate import evaluating
from raycl.run.loop import execute
from raycl.store.folder import Folder
from raycl.store.output import Output
from tests.methods.contract import CASES
from tests.support import CPU, finish, restored, run_of, state_of

SHIPPED = sorted({name for name, _ in CASES.values()})


@pytest.fixture(scope="module")
def pristine(backbone):
    return copy.deepcopy(backbone.model.state_dict())


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("contract")


@pytest.fixture(scope="module", params=CASES)
def run(request, store, awkward_digits, pristine):
    finished = run_of(store, *CASES[request.param], dataset=awkward_digits)
    finish(finished)
    return finished


def test_learns(run, store, awkward_digits):
    steps, untaught = finish(run), finish(run_of(store, "zero_shot", dataset=awkward_digits))
    assert len(steps) == 3
    if run.method_name == "zero_shot":
        assert steps[-1].metrics["accuracy"] > 25  # chance is 10
    else:
        # On the task just learned or over all seen; a method that forgets still learns.
        gains = [
            ours.metrics["accuracy"] - theirs.metrics["accuracy"] for ours, theirs in zip(steps, untaught, strict=True)
        ]
        assert max(gains) >= 5


def test_an_interrupted_run_equals_an_undisturbed_one_with_the_same_seed(run, tmp_path):
    again = replace(run, output=Output(Folder.at(tmp_path)))

    def interrupt():
        raise KeyboardInterrupt

    while len(again.output.run(again.key).steps()) < 3:
        torch.rand(7)  # nothing may depend on the process's own generator
        with pytest.raises(KeyboardInterrupt):
            execute(again, CPU, after_step=interrupt)
    for ours, theirs in zip(finish(again), finish(run), strict=True):
        assert ours.checkpoint.tensors == theirs.checkpoint.tensors  # hashes of every value
        assert ours.details == theirs.details


def test_a_prediction_depends_on_its_image_alone(run):
    method, _, test = restored(run)
    test = replace(test.pool, memo=None).take(test.rows[::4])
    before = copy.deepcopy(method.state_dict())
    shuffled = torch.randperm(len(test), generator=torch.Generator().manual_seed(1))
    with evaluating(method):
        together, alone, mixed = (
            test.map(method.predictor(), batches)
            for batches in ([torch.arange(len(test))], torch.arange(len(test)).split(1), shuffled.split(7))
        )
    assert together.shape == (len(test), 10)
    for other in (alone, mixed):
        torch.testing.assert_close(other, together, rtol=1e-3, atol=1e-3)
        assert torch.equal(other.argmax(1), together.argmax(1))
    torch.testing.assert_close(method.state_dict(), before, rtol=0, atol=0)


def test_leaves_the_shared_backbone_untouched(run, backbone, pristine):
    model = backbone.model
    torch.testing.assert_close(model.state_dict(), pristine, rtol=0, atol=0)
    assert not any(parameter.requires_grad or parameter.grad is not None for parameter in model.parameters())
    for module in model.modules():
        assert not (module.training or module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))
    large = [tensor for tensor in pristine.values() if tensor.numel() > 4096]
    for name, stored in state_of(run).items():
        assert not any(stored.shape == frozen.shape and torch.equal(stored, frozen) for frozen in large), name


@pytest.mark.parametrize("name", SHIPPED)
def test_describes_itself(name):
    method = methods()[name]
    fields = method.Settings.model_fields
    assert method.__doc__
    assert all(field.description for field in fields.values())
    [variant] = variants_of(MethodEntry(name=name, search="default"), "")
    assert set(variant.space) == set(method.space)
    if "lr" in fields:
        assert {"epochs", "batch_size"} <= set(fields)
        assert method.space
