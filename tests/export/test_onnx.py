"""`raycl export --onnx`. Tracing takes seconds a method, so every method is traced only with RAYCL_ALL_ONNX=1."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from raycl import load
from raycl.data.files.images import to_rgb
from raycl.export.standalone import Classifier, preprocess
from tests.export.support import export, folder_of, images_of, lesson, plugin_run, refused
from tests.methods.contract import CASES
from tests.support import finish, raycl, run_of

SMALL = {"classes": 4, "tasks": 2, "train_per_class": 8, "test_per_class": 4}

WITHOUT_TORCH = """
import runpy, sys
sys.modules.update(torch=None, raycl=None, onnx=None)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("onnx")


@pytest.mark.skipif(not os.environ.get("RAYCL_ALL_ONNX"), reason="it takes minutes, and needs RAYCL_ALL_ONNX=1")
@pytest.mark.parametrize("case", CASES)
def test_the_graph_gives_its_runs_accuracy(case, store, awkward_digits, tmp_path):
    name, params = CASES[case]
    params = params | {key: 1 for key in params if key.endswith("epochs")}
    steps = finish(run := run_of(store, name, params, awkward_digits | SMALL))
    assert "label for 16" in export(run, tmp_path, "--onnx").output
    test = run.inputs.stream.test
    labels = Classifier(tmp_path).logits(list(map(test.image, range(len(test))))).argmax(1)
    assert 100 * np.mean(labels == test.labels) == pytest.approx(steps[-1].metrics["accuracy"])


def test_after_a_lesson_the_script_beside_the_graph_gives_the_runs_accuracy(store, awkward_digits, tmp_path):
    steps = finish(run := run_of(store, "layup", {}, awkward_digits | {"order": "unshuffled"}))
    export(run, model := tmp_path / "model", "--onnx", "--step", 2)
    assert raycl("learn", model, lesson(run, tmp_path / "images")).exit_code == 0
    files = images_of(run, "test")
    command = [sys.executable, "-c", WITHOUT_TORCH, model / "predict.py", *files]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    right = [
        json.loads(line)["label"] == file.parent.name for line, file in zip(printed.splitlines(), files, strict=True)
    ]
    assert 100 * np.mean(right) == pytest.approx(steps[-1].metrics["accuracy"])
    assert str(tmp_path.parent).encode() not in (model / "model.onnx").read_bytes()

    settings, generator = json.loads((model / "preprocess.json").read_bytes()), np.random.default_rng(0)
    loaded = load(model)
    for shape in [(31, 20, 3), (20, 45, 4), (9, 50), (64, 64, 3)]:
        image = Image.fromarray(generator.integers(0, 256, shape, dtype=np.uint8))
        np.testing.assert_allclose(preprocess(image, settings), loaded.preprocess(image)[0], atol=1e-5)
    deep = Image.fromarray(generator.integers(0, 2**12, (20, 20), dtype=np.uint16))
    expected = loaded.preprocess(to_rgb(deep, bit_depth=12))[0]
    np.testing.assert_allclose(preprocess(deep, settings | {"bit_depth": 12}), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("logits", "reason"),
    [
        ("plain(b) if b.features.sum() > 0 else -plain(b)", "lets a tensor's values steer Python"),
        ("plain(b) - plain(b).mean(0)", "other logits than the method"),
    ],
)
def test_a_method_that_cannot_be_a_graph_says_why_and_writes_nothing(awkward_digits, tmp_path, logits, reason):
    body = f" def predictor(self):\n  plain = super().predictor()\n  return lambda b: {logits}"
    run = plugin_run(tmp_path, awkward_digits | SMALL, body)
    assert reason in refused("export", folder_of(run), tmp_path / "model", "--onnx")
    assert not any((tmp_path / "model").iterdir())
