"""Every method can be exported, predicts as its run did, and learns as its run would have."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from raycl.export.model import load
from raycl.export.trained import agree, batch_of, predicting
from tests.export.support import accuracy, export, images_of, lesson
from tests.methods.contract import CASES
from tests.support import finish, raycl, run_of, state_of


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("every")


@pytest.mark.parametrize("case", CASES)
def test_a_model_predicts_like_its_run_and_learns_the_last_task_like_it(case, store, awkward_digits, tmp_path):
    name, params = CASES[case]
    params = params | {key: 1 for key in params if key.endswith("epochs")}
    # `raycl learn` takes classes in alphabetical order.
    dataset = awkward_digits | {"order": "unshuffled", "classes": 6, "test_per_class": 8}
    steps = finish(run := run_of(store, name, params, dataset))
    folder = store / "model"  # one path for all cases, so that the copy of the backbone is loaded once
    shutil.rmtree(folder, ignore_errors=True)

    export(run, folder, "--step", 2, "--exemplars")
    files = [file for file in images_of(run, "test") if int(file.stem) < 8]
    model, some = load(folder), files[::16]
    assert accuracy(model, files[: 4 * 8]) == pytest.approx(steps[1].metrics["accuracy"])
    assert len(model.features(some).unique(dim=0)) == 3
    with predicting(model.module):  # the way that an ONNX graph takes
        same_path = model.module.predictor()(batch_of(model.module, model.preprocess(some), same_path=True))
    assert agree(same_path, model.logits(some)).all()

    result = raycl("learn", folder, lesson(run, tmp_path, slice(4, 6)))
    assert result.exit_code == 0, result.output
    assert accuracy(load(folder), files) == pytest.approx(steps[2].metrics["accuracy"])
    [ours], theirs = map(load_file, folder.glob("state-*")), state_of(run)
    for state in (ours, theirs):  # a model renumbers its exemplars
        state |= {key: rows.argsort() for key, rows in state.items() if key.endswith(".rows")}
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)
