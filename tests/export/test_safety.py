"""A model predicts as it did or refuses, loses no state, holds no image unasked, and survives moves and kills."""

import os
import shutil
import signal
import sys
from unittest import mock

import pytest
import torch
from safetensors.torch import load_file

from raycl import InputError, load
from raycl.backbone.demo import demo_folder
from raycl.export import writing
from raycl.export.manifest import Manifest
from raycl.methods.families.closed_form.ncm import NearestClassMean
from raycl.methods.families.heads.pr_clip import PrClip
from raycl.methods.loading import importing
from tests.export.support import accuracy, contents, export, folder_of, images_of, lesson, plugin_run, refused
from tests.support import finish, raycl, run_of, write_sweep

REPLAY = {"epochs": 1, "memory": 20}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("safety")


@pytest.fixture(scope="module")
def run(store, awkward_digits):
    finish(finished := run_of(store, "ncm", dataset=awkward_digits))
    return finished


def test_a_model_is_refused_once_a_helper_on_the_path_is_edited(tmp_path, awkward_digits, monkeypatch):
    (tmp_path / "lib").mkdir()
    (helper := tmp_path / "lib/export_sign.py").write_text("SIGN = 1\n")
    monkeypatch.syspath_prepend(helper.parent)
    body = " def predictor(self):\n  plain = super().predictor()\n  return lambda b: export_sign.SIGN * plain(b)"
    run = plugin_run(tmp_path, awkward_digits, body, "import export_sign")
    export(run, model := tmp_path / "model")
    files = images_of(run, "test")
    assert accuracy(load(model, trust_code=True), files) == pytest.approx(finish(run)[-1].metrics["accuracy"])

    helper.write_text("SIGN = -1.0\n")
    importing._PACKAGES.clear()  # as in a new process
    assert "export_sign" in refused("predict", model, files[0], "--trust-code")
    assert "export_sign" in refused("export", folder_of(run), tmp_path / "other", "--trust-code")
    del sys.modules["export_sign"]


def test_under_a_new_version_a_model_loads_only_if_it_predicts_the_same(run, tmp_path):
    export(run, model := tmp_path / "model")
    files, predictor = images_of(run, "test")[::20], NearestClassMean.predictor
    expected = load(model).logits(files)
    with mock.patch.object(NearestClassMean, "version", NearestClassMean.version + 1):
        assert torch.equal(load(model).logits(files), expected)
        assert "has changed since" in refused("export", folder_of(run), tmp_path / "other")
        with mock.patch.object(NearestClassMean, "predictor", lambda self: lambda batch: -predictor(self)(batch)):
            assert "has changed since" in refused("predict", model, files[0])


def test_a_released_model_loads_after_a_version_that_changed_only_learning(store, awkward_digits, tmp_path):
    finish(run := run_of(store, "pr_clip", REPLAY, awkward_digits))
    export(run, tmp_path)
    files = images_of(run, "test")[::20]
    expected, as_released = load(tmp_path).logits(files), {"version": 2, "inner": None, "reference_logits": None}
    Manifest.read(tmp_path).model_copy(update=as_released).write(tmp_path)
    assert torch.equal(load(tmp_path).logits(files), expected)
    with mock.patch.object(PrClip, "version", PrClip.version + 1):
        assert "has changed since" in refused("predict", tmp_path, files[0])


def test_a_run_with_state_outside_its_checkpoints_is_refused(tmp_path, awkward_digits):
    body = " def learn(self, task):\n  super().learn(task)\n  self.shift = task.index + 1"
    with pytest.raises(InputError, match=r"self\.shift"):
        load(folder_of(plugin_run(tmp_path, awkward_digits, body)))


def test_one_class_is_refused_where_it_would_teach_nothing(store, awkward_digits, tmp_path):
    finish(run := run_of(store, "l2p", {"epochs": 1}, awkward_digits))
    export(run, model := tmp_path / "model", "--step", 2)
    before = contents(model)
    assert "two or more classes" in refused("learn", model, lesson(run, tmp_path / "images", slice(8, 9)))
    assert contents(model) == before


def test_a_lesson_keeps_the_state_before_it(run, tmp_path):
    export(run, model := tmp_path / "model", "--step", 2)
    files = images_of(run, "test")[::20]
    before = load(model).logits(files)
    assert raycl("learn", model, lesson(run, tmp_path / "images")).exit_code == 0
    assert raycl("export", model, tmp_path / "undone", "--step", 2).exit_code == 0
    assert load(model).logits(files).shape[1] == 10
    assert torch.equal(load(model, step=2).logits(files), before)
    assert torch.equal(load(tmp_path / "undone").logits(files), before)


def test_a_run_exports_after_its_data_and_its_backbone_have_moved(tmp_path, awkward_digits):
    def submit(place):
        dataset, backbone = awkward_digits | {"root": str(place / "data")}, f"local-dir:{place / 'clip'}"
        keys = {"datasets": [dataset], "backbone": backbone, "methods": [{"name": "pr_clip", "params": REPLAY}]}
        assert raycl("run", write_sweep(tmp_path, **keys)).exit_code == 0

    old, new = tmp_path / "old", tmp_path / "new"
    shutil.copytree(awkward_digits["root"], old / "data")
    shutil.copytree(demo_folder(), old / "clip")
    submit(old)
    [folder] = (tmp_path / "out/store/runs").iterdir()
    assert raycl("export", folder, tmp_path / "before").exit_code == 0
    old.rename(new)
    assert "--backbone" in refused("export", folder, tmp_path / "told")
    assert "--data" in refused("export", folder, tmp_path / "told", "--backbone", new / "clip")
    assert raycl("export", folder, tmp_path / "told", "--backbone", new / "clip", "--data", new / "data").exit_code == 0
    submit(new)
    assert raycl("export", folder, tmp_path / "found").exit_code == 0
    before, told, found = (
        sorted(file.name for file in (tmp_path / name).glob("*.safetensors")) for name in ("before", "told", "found")
    )
    assert (len(before), told, found) == (2, before, before)  # their names hold their hashes


def test_an_export_that_is_terminated_leaves_nothing(run, tmp_path):
    with mock.patch.object(writing, "copy_backbone", lambda *_: os.kill(os.getpid(), signal.SIGTERM)):
        assert raycl("export", folder_of(run), tmp_path).exit_code == 128 + signal.SIGTERM
    assert not any(tmp_path.iterdir())


def test_what_a_killed_export_left_does_not_block_the_next(run, tmp_path):
    (tmp_path / ".partial-x/backbone").mkdir(parents=True)
    export(run, tmp_path)
    assert not any(tmp_path.glob(".*"))


def test_training_images_enter_a_model_only_on_request(store, awkward_digits, tmp_path):
    finish(run := run_of(store, "icarl", REPLAY, awkward_digits))
    assert "--exemplars includes them" in export(run, plain := tmp_path / "plain").output
    assert not any(plain.glob("exemplars-*"))
    assert accuracy(load(plain), images_of(run, "test")) == pytest.approx(finish(run)[-1].metrics["accuracy"])

    export(run, full := tmp_path / "full", "--exemplars")
    [exemplars] = map(load_file, full.glob("exemplars-*"))
    assert len(exemplars) == 1 + len(exemplars["labels"])
    assert raycl("export", full, tmp_path / "copy").exit_code == 0
    writing.copy_model(full, tmp_path / "logged", exemplars=False)  # what `log_model` uploads
    assert [file.parent for file in tmp_path.rglob("exemplars-*")] == [full]


def test_images_in_a_plugins_buffer_are_exported_only_on_request(tmp_path, awkward_digits):
    body = (
        " @classmethod\n def needs(cls, settings):\n  return Needs(images=True)\n"
        " def learn(self, task):\n  super().learn(task)\n  self.register_buffer('kept', task.train[:2].batch().images)"
    )
    run = plugin_run(tmp_path, awkward_digits, body)
    assert "keeps images in its state (kept)" in refused("export", folder_of(run), tmp_path / "model")
    assert "contains training images" in export(run, tmp_path / "model", "--exemplars").output
