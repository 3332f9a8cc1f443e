"""Models from runs on other backbones, in other scenarios, and of plugins with a reservoir or several files."""

import csv
import shutil
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from raycl.errors import InputError
from raycl.export.model import load
from tests.export.support import accuracy, export, folder_of, images_of, lesson
from tests.miniature_backbones import timm_backbone, transformers_backbone
from tests.support import finish, raycl, run_of, state_of

SIX = {"order": "unshuffled", "classes": 6}
"""`raycl learn` takes classes in alphabetical order."""


def assert_state_is(model, run):
    [ours], theirs = map(load_file, model.glob("state-*")), state_of(run)
    for state in (ours, theirs):  # a model renumbers its exemplars
        state |= {key: rows.unique(return_inverse=True)[1] for key, rows in state.items() if key.endswith(".rows")}
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("make", "method"), [(timm_backbone, "l2p"), (transformers_backbone, "ease")])
def test_a_model_of_another_library_predicts_and_learns_like_its_run(make, method, awkward_digits, tmp_path):
    backbone, model = make(tmp_path / "weights", "vit"), tmp_path / "model"
    steps = finish(run := run_of(tmp_path, method, {"epochs": 1}, awkward_digits | SIX, backbone=backbone))
    export(run, model, "--step", 2)
    shutil.rmtree(tmp_path / "weights")
    assert accuracy(load(model), images_of(run, "test", slice(4))) == pytest.approx(steps[1].metrics["accuracy"])
    assert raycl("learn", model, lesson(run, tmp_path / "images", slice(4, 6))).exit_code == 0
    assert_state_is(model, run)


def test_a_run_without_a_backbone_is_refused(tmp_path):
    for scale, name in enumerate(("train", "test"), 1):
        np.savez(tmp_path / name, features=scale * np.eye(4, 7, dtype=np.float32), labels=np.arange(4))
    (tmp_path / "classes.txt").write_text("ant\nbee\ncat\ndog")
    dataset = {"name": "own", "root": str(tmp_path), "tasks": 2}
    finish(run := run_of(tmp_path / "out", "ncm", dataset=dataset, backbone="none"))
    result = raycl("export", folder_of(run), tmp_path / "model")
    assert (result.exit_code, "`backbone: none`" in result.stderr, (tmp_path / "model").exists()) == (2, True, False)


def test_a_task_incremental_model_is_told_the_task(awkward_digits, tmp_path):
    steps = finish(run := run_of(tmp_path, "ncm", dataset=awkward_digits | {"scenario": "task"}))
    export(run, model := tmp_path / "model")
    for task, labels in enumerate(run.inputs.stream.tasks, 1):
        files = images_of(run, "test", slice(labels.start, labels.stop))
        result = raycl("predict", model, *files, "--task", task)
        right = [row["label"] == Path(row["image"]).parent.name for row in csv.DictReader(StringIO(result.stdout))]
        assert 100 * np.mean(right) == pytest.approx(steps[-1].details["task_accuracy"][task - 1])
    assert "Without --task" in raycl("predict", model, files[0]).stderr
    with pytest.raises(InputError, match="tasks 1 to 3"):
        load(model).predict(files, task=4)


def test_a_domain_incremental_model_learns_a_domain_like_its_run(awkward_digits, tmp_path):
    root = Path(awkward_digits["root"])
    for domain, first, classes in (("a", 0, ["one", "two", "zero"]), ("b", 1, ["two", "zero"])):
        for split, name in ((split, name) for split in ("train", "test") for name in classes):
            (folder := tmp_path / domain / split / name).mkdir(parents=True)
            for file in sorted((root / split / name).iterdir())[first::2]:
                shutil.copy(file, folder)
    parts = [{"name": name, "root": str(tmp_path / name), "order": "unshuffled"} for name in "ab"]
    finish(run := run_of(tmp_path / "out", "lda", dataset={"name": "ab", "scenario": "domain", "parts": parts}))
    export(run, model := tmp_path / "model", "--step", 1)
    assert "3 classes, task 2" in raycl("learn", model, tmp_path / "b/train").stdout
    assert load(model).classes == list(run.inputs.stream.classes)
    assert_state_is(model, run)


REPLAY = """
import torch.nn.functional as F


def replay_loss(head, reservoir, batch):
    logits = head(batch.features)
    reservoir.offer(batch, logits=logits)
    loss = F.cross_entropy(logits, batch.labels)
    if reservoir.size:
        old, kept = reservoir.draw(batch)
        loss = loss + F.mse_loss(head(old.features), kept["logits"]) + F.cross_entropy(head(old.features), old.labels)
    return loss
"""
METHOD = '''
import torch
from PIL import Image
from raycl import Method
from raycl.blocks.reservoir import Reservoir

from .replay import replay_loss


class Dark(Method, name="dark"):
    """Replays stored logits."""

    def setup(self):
        self.head, self.reservoir = torch.nn.Linear(self.backbone.width, self.planned_classes), Reservoir(12)

    def learn(self, task):
        optimiser = torch.optim.SGD(self.head.parameters(), 0.01)
        loss = lambda batch: replay_loss(self.head, self.reservoir, batch)
        task.fit(task.train, loss, optimiser, epochs=1, batch_size=16)

    def predictor(self):
        return lambda batch: self.head(batch.features)[:, : len(self.concepts)]
'''


def test_a_plugin_of_two_files_takes_its_reservoir_with_its_logits_along(awkward_digits, tmp_path):
    (plugin := tmp_path / "dark").mkdir()
    (plugin / "replay.py").write_text(REPLAY)
    (plugin / "__init__.py").write_text(METHOD)
    finish(run := run_of(tmp_path, "dark", dataset=awkward_digits | SIX, plugins=[str(plugin)]))
    shutil.rmtree(plugin)
    model = tmp_path / "model"
    assert "as exemplars" in export(run, model, "--step", 2, "--trust-code").stdout
    assert (model / "code/dark/replay.py").read_text() == REPLAY
    assert raycl("learn", model, lesson(run, tmp_path / "images", slice(4, 6)), "--trust-code").exit_code == 0
    assert_state_is(model, run)


def test_a_model_reads_and_learns_images_at_its_datasets_bit_depth(tmp_path):
    random = np.random.RandomState(0)
    for place in ("train/ant", "train/bee", "test/ant", "test/bee", "lesson/03.cat", "lesson/04.dog"):
        (folder := tmp_path / "data" / place).mkdir(parents=True)
        grey = random.randint(256, size=(8, 8))
        Image.fromarray((grey / 255 * 1023).round().astype(np.uint16)).save(file := folder / "0.png")
    dataset = {"name": "deep", "root": str(tmp_path / "data"), "tasks": 1, "bit_depth": 10}
    finish(run := run_of(tmp_path, "ncm", dataset=dataset))
    export(run, tmp_path / "model")
    assert raycl("learn", tmp_path / "model", tmp_path / "data/lesson").exit_code == 0
    model = load(tmp_path / "model")
    assert torch.equal(model.preprocess(file), model.preprocess(grey.astype(np.uint8)))
    assert model.predict(file)[0].label == "dog"
