"""`raycl export`, `predict` and `learn`, and `load`, as their users meet them."""

import csv
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO, StringIO
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file

from raycl.backbone.demo import CONFIG, demo_folder
from raycl.errors import InputError
from raycl.export.model import load
from raycl.methods.families.heads.pr_clip import PrClip
from raycl.methods.loading import importing
from raycl.run.loop import execute
from raycl.run.measuring.evaluate import evaluating
from raycl.store import folder as storage
from tests.export.support import accuracy, contents, export, folder_of, images_of, lesson, refused
from tests.support import CPU, finish, raycl, restored, run_of

REPLAY = {"epochs": 8, "batch_size": 16, "lr": 0.01, "memory": 40, "updated_share": 1}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("commands")


@pytest.fixture(scope="module")
def run(store, awkward_digits):
    finish(finished := run_of(store, "pr_clip", REPLAY, awkward_digits))
    return finished


@pytest.fixture(scope="module")
def exported(run, store):
    export(run, store / "exported", "--step", 2)
    return store / "exported"


@pytest.fixture
def model(exported, store):
    """A model of eight classes, which a test may change. One path, so that its backbone is loaded once."""
    shutil.rmtree(store / "model", ignore_errors=True)
    return shutil.copytree(exported, store / "model")


def test_predict_prints_the_runs_own_label_confidence_and_novelty(run, tmp_path):
    export(run, tmp_path)
    files = images_of(run, "test")
    rows = list(csv.DictReader(StringIO(raycl("predict", tmp_path, *files).stdout)))
    method, _, test = restored(run)
    with evaluating(method):
        logits = test.map(method.predictor()).double()
    assert list(rows[0]) == ["image", "label", "confidence", "novelty"]
    assert [row["image"] for row in rows] == list(map(str, files))
    assert [row["label"] for row in rows] == [run.inputs.stream.classes[label] for label in logits.argmax(1)]
    np.testing.assert_allclose([float(row["confidence"]) for row in rows], logits.softmax(1).amax(1), atol=1e-4)
    np.testing.assert_allclose([float(row["novelty"]) for row in rows], -logits.exp().sum(1).log(), atol=1e-4)


def test_a_model_needs_no_ray_mlflow_data_store_cache_or_original_backbone(tmp_path, awkward_digits):
    gone = tmp_path / "gone"
    data, weights = (
        shutil.copytree(awkward_digits["root"], gone / "data"),
        shutil.copytree(demo_folder(), gone / "clip"),
    )
    torch.save(load_file(weights / "open_clip_model.safetensors"), weights / "open_clip_pytorch_model.bin")
    (weights / "open_clip_model.safetensors").unlink()
    run = run_of(gone, "lda", dataset=awkward_digits | {"root": str(data)}, backbone=f"local-dir:{weights}")
    steps = finish(run)
    export(run, tmp_path / "first")
    shutil.rmtree(gone)
    model = (tmp_path / "first").rename(tmp_path / "moved")
    assert {file.suffix for file in contents(model)} == {".json", ".safetensors", ""}  # the last is MLmodel

    script = """
import sys
sys.modules.update(ray=None, mlflow=None)
from pathlib import Path
from raycl.export.model import load
files = sorted(Path(sys.argv[2]).glob("test/*/*"))
print(100 * sum(p.label == f.parent.name for p, f in zip(load(sys.argv[1]).predict(files), files)) / len(files))
"""
    command = [sys.executable, "-c", script, model, awkward_digits["root"]]
    with mock.patch.dict("os.environ", RAYCL_CACHE=str(tmp_path / "cache")):
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(printed) == pytest.approx(steps[-1].metrics["accuracy"])


def test_a_named_model_keeps_the_activation_that_its_sweep_gave(tmp_path, awkward_digits):
    weights = shutil.copy(demo_folder() / "open_clip_model.safetensors", tmp_path / "openai.safetensors")
    with mock.patch.dict("open_clip.factory._MODEL_CONFIGS", tiny=CONFIG["model_cfg"]):
        backbone = {"model": "tiny", "pretrained": str(weights), "activation": "quick_gelu"}
        finish(run := run_of(tmp_path, "zero_shot", dataset=awkward_digits, backbone=backbone))
        export(run, tmp_path / "model")
        method, _, test = restored(run)
        expected = -test.map(method.predictor()).logsumexp(1)
    weights.unlink()
    assert run.inputs.weights.quick_gelu
    novelty = [prediction.novelty for prediction in load(tmp_path / "model").predict(images_of(run, "test"))]
    np.testing.assert_allclose(novelty, expected, atol=1e-4)


def test_an_image_may_be_a_path_its_bytes_or_open_and_lie_on_its_side(model, run):
    file, loaded = images_of(run, "test")[0], load(model)
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    Image.open(file).rotate(90).save(turned := BytesIO(), "PNG", exif=exif)
    forms = [file, str(file), file.read_bytes(), Image.open(file), turned.getvalue(), Image.open(turned)]
    assert len({prediction for form in forms for prediction in loaded.predict(form)}) == 1
    assert len(loaded.predict(iter(forms))) == 6
    assert loaded.predict([]) == []
    assert loaded.classes == list(run.inputs.stream.classes[:8])


def test_threads_share_a_model_whose_adapters_attach_to_the_tower(store, awkward_digits, tmp_path):
    finish(run := run_of(store, "tsa", {"epochs": 1, "lr": 0.01, "augment": "none"}, awkward_digits))
    export(run, tmp_path)
    model, files = load(tmp_path), images_of(run, "test")[::4]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, files)) == list(map(model.predict, files))


def test_predict_takes_folders_and_names_what_it_cannot_read(model, run, tmp_path):
    images = lesson(run, tmp_path / "images")
    (images / "._litter.png").write_text("not an image")
    assert len(raycl("predict", model, images).stdout.splitlines()) == 1 + 40
    (images / "notes.png").write_text("not an image")
    assert "notes.png cannot be read" in refused("predict", model, images)
    assert "absent.png cannot be read" in refused("predict", model, tmp_path / "absent.png")
    (tmp_path / "empty").mkdir()
    assert "holds no images" in refused("predict", model, tmp_path / "empty")
    assert "raycl export" in refused("predict", folder_of(run), images)


def test_predict_follows_links_and_takes_any_file_name(model, run, tmp_path):
    file, images = images_of(run, "test")[0], tmp_path / "images"
    for name in ("images/x.png/a.png", os.fsdecode(b"images/caf\xe9.png"), "elsewhere/b.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / name)
    (images / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(images)
    rows = csv.DictReader(StringIO(raycl("predict", model, images).stdout))
    assert [row["image"] for row in rows] == [
        f"{images}/{name}" for name in (r"caf\xe9.png", "linked/b.png", "x.png/a.png")
    ]


def test_learn_takes_a_file_name_that_is_not_utf8_but_no_such_class_name(model, run, tmp_path):
    folder = next(lesson(run, tmp_path).iterdir())
    next(folder.iterdir()).rename(folder / os.fsdecode(b"caf\xe9.png"))
    garbled = folder.rename(tmp_path / os.fsdecode(b"th\xe9"))
    assert r"not UTF-8 text: th\xe9" in refused("learn", model, tmp_path)
    garbled.rename(folder)
    assert raycl("learn", model, tmp_path).exit_code == 0


@pytest.mark.parametrize("error", [SafetensorError("I/O error: No space left on device"), OSError(28, "No space left")])
def test_export_to_a_full_disk_is_explained_and_leaves_nothing(run, tmp_path, error):
    with mock.patch("raycl.export.writing.copy_backbone", side_effect=error):
        message = refused("export", folder_of(run), tmp_path, status=1)
    assert (f"Cannot write {tmp_path}: " in message, "No space left" in message, [*tmp_path.iterdir()]) == (
        True,
        True,
        [],
    )


def test_two_lessons_end_where_a_run_with_those_tasks_does(store, awkward_digits, tmp_path):
    steps = finish(run := run_of(store, "pr_clip", REPLAY, awkward_digits | {"base": 8, "increment": 1}))
    export(run, model := tmp_path / "model", "--step", 1)
    for index in (8, 9):
        result = raycl("learn", model, lesson(run, tmp_path / str(index), slice(index, index + 1)))
    assert "10 classes" in result.output
    assert load(model).classes == list(run.inputs.stream.classes)
    assert accuracy(load(model), images_of(run, "test")) == pytest.approx(steps[-1].metrics["accuracy"])
    [exemplars], [_] = map(load_file, model.glob("exemplars-*")), model.glob("state-*")
    assert exemplars["labels"].bincount().tolist() == [4, 4, 4, 4, 1, 3, 4, 4, 4, 4]


def test_a_class_name_stays_text_in_the_csv(model, run, tmp_path):
    images = lesson(run, tmp_path, slice(8, 9))
    next(images.iterdir()).rename(images / '=1+1, "Größe"_{}')
    raycl("learn", model, images)
    assert load(model).classes[-1] == '=1+1, "Größe" {}'
    rows = csv.DictReader(StringIO(raycl("predict", model, images).stdout))
    assert '\'=1+1, "Größe" {}' in {row["label"] for row in rows}


FAULTS = {
    "already knows": lambda images, run: lesson(run, images, slice(1)),
    "hold no images": lambda images, _: (images / "empty").mkdir(),
    "cannot be read": lambda images, _: (next(images.iterdir()) / "cut.png").write_bytes(b"\x89PNG"),
    "name the same class": lambda images, _: [(images / name).mkdir() for name in ("a b", "A_B")],
    "no class folders": lambda images, _: [shutil.rmtree(folder) for folder in images.iterdir()],
    "holds the splits": lambda images, _: (images / "train/cat").mkdir(parents=True),
    "there is no folder": lambda images, _: shutil.rmtree(images),
    "too few for 41 classes": lambda images, _: [
        shutil.copytree(next(images.iterdir()), images / f"kind {number}") for number in range(31)
    ],
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_lesson_is_refused_and_changes_nothing(model, run, tmp_path, message):
    before, images = contents(model), lesson(run, tmp_path / "images")
    FAULTS[message](images, run)
    assert message in refused("learn", model, images)
    assert contents(model) == before


@pytest.mark.parametrize("failing", ["state-", "exemplars-", "model.json"])
def test_a_full_disk_leaves_the_old_model_whole(model, run, tmp_path, failing):
    before, images, write = contents(model), lesson(run, tmp_path), storage._write_file

    def fill_up(path, *arguments):
        if path.name.startswith(failing):
            raise OSError(28, "No space left on device")
        return write(path, *arguments)

    with mock.patch.object(storage, "_write_file", fill_up):
        assert "No space left" in refused("learn", model, images, status=1)
    assert before.items() <= contents(model).items()
    assert raycl("learn", model, images).exit_code == 0
    assert len([file for file in contents(model) if file.parts[0] != "earlier"]) == len(before)


def test_training_that_diverges_leaves_the_old_model_whole(model, run, tmp_path):
    before = contents(model)
    with mock.patch.object(PrClip, "learn", lambda self, task: self.adapter.bias.fill_(torch.nan)):
        assert "diverged" in refused("learn", model, lesson(run, tmp_path), status=1)
    assert contents(model) == before


@pytest.mark.parametrize(
    "pattern", ["state-*", "backbone/*.safetensors", "backbone/*_config.json", "backbone/raycl.json", "model.json"]
)
def test_a_damaged_file_is_named(model, run, pattern):
    [file] = model.glob(pattern)
    file.write_bytes(file.read_bytes()[:-1])
    assert file.name in refused("predict", model, images_of(run, "test")[0], status=1)


def test_whoever_may_read_one_file_of_a_model_may_read_all(model):
    assert len({(model / file).stat().st_mode for file in contents(model)}) == 1


def test_a_later_format_asks_for_an_upgrade(model):
    (model / "model.json").write_text(json.dumps(json.loads((model / "model.json").read_bytes()) | {"format": 2}))
    with pytest.raises(InputError, match="Upgrade raycl"):
        load(model)


@pytest.mark.parametrize(("augment", "held"), [("flip", "training images' features"), ("crop", "training images")])
def test_export_says_what_exemplars_it_holds(store, awkward_digits, tmp_path, augment, held):
    finish(run := run_of(store, "pr_clip", REPLAY | {"epochs": 1, "augment": augment}, awkward_digits))
    assert f"It contains 36 {held}, as exemplars" in export(run, tmp_path, "--exemplars").output


def test_without_its_data_a_replay_run_exports_only_a_model_that_cannot_learn(tmp_path, awkward_digits):
    data = shutil.copytree(awkward_digits["root"], tmp_path / "data")
    finish(run := run_of(tmp_path, "pr_clip", REPLAY | {"epochs": 1}, awkward_digits | {"root": str(data)}))
    images, model = lesson(run, tmp_path / "images"), tmp_path / "model"
    images_of(run, "train")[0].unlink()
    assert "has changed" in refused("export", folder_of(run), model)
    shutil.rmtree(data)
    assert "--no-exemplars" in refused("export", folder_of(run), model)
    assert "none of the exemplars" in export(run, model, "--no-exemplars", "--step", 2).output
    assert raycl("predict", model, images).exit_code == 0
    assert "with --exemplars" in refused("learn", model, images)


def test_a_run_that_was_copied_out_of_its_store_gives_the_same_exemplars(run, exported, tmp_path):
    copied = shutil.copytree(folder_of(run), tmp_path / "a/b/copied")
    assert raycl("export", copied, tmp_path / "model", "--step", 2).exit_code == 0
    [ours], [theirs] = (map(load_file, model.glob("exemplars-*")) for model in (tmp_path / "model", exported))
    torch.testing.assert_close(ours, theirs)
    assert {path.name for path in tmp_path.iterdir()} == {"a", "model"}


def test_a_model_of_a_features_dataset_predicts_and_learns_images(run, tmp_path):
    _, train, test = restored(run)
    for name, part in (("train", train), ("test", test)):
        np.savez(tmp_path / name, features=part.features.numpy(), labels=part.labels.numpy())
    (tmp_path / "classes.txt").write_text("\n".join(run.inputs.stream.classes))
    dataset = {"name": "own", "root": str(tmp_path), "tasks": 2, "classes": 8, "order": "unshuffled"}
    steps = finish(on_features := run_of(tmp_path / "out", "pr_clip", REPLAY, dataset))
    export(on_features, model := tmp_path / "model")
    assert accuracy(load(model), images_of(run, "test", slice(8))) == pytest.approx(steps[-1].metrics["accuracy"])
    assert raycl("learn", model, lesson(run, tmp_path / "images")).exit_code == 0


def test_export_refuses_what_is_no_finished_run_and_overwrites_nothing(run, model, tmp_path, awkward_digits):
    target, before = tmp_path / "model", contents(model)
    assert "exists already" in refused("export", folder_of(run), model)
    assert contents(model) == before
    assert "results.csv" in refused("export", tmp_path, target)
    assert "local folder" in refused("export", folder_of(run), "s3://bucket/model")
    assert "at most 3" in refused("export", folder_of(run), target, "--step", 4)

    unfinished = run_of(tmp_path, "ncm", dataset=awkward_digits, checkpoints="last")
    with pytest.raises(KeyboardInterrupt):
        execute(unfinished, CPU, after_step=mock.Mock(side_effect=KeyboardInterrupt))
    assert "1 of 3 tasks" in refused("export", folder_of(unfinished), target)
    finish(unfinished)
    assert "no checkpoint of step 1" in refused("export", folder_of(unfinished), target, "--step", 1)
    assert not target.exists()


PLUGIN = '''
from pathlib import Path
from raycl.methods.families.closed_form.ncm import NearestClassMean

Path({witness!r}).touch()

class Mine(NearestClassMean, name="exported_plugin"):
    """A user's own."""
'''


def test_a_plugins_source_travels_with_the_model_and_runs_only_on_request(tmp_path, awkward_digits):
    witness, plugin, model = tmp_path / "ran", tmp_path / "mine.py", tmp_path / "model"
    plugin.write_text(source := PLUGIN.format(witness=str(witness)))
    finish(run := run_of(tmp_path, "exported_plugin", dataset=awkward_digits, plugins=[str(plugin)]))
    folder, image, images = folder_of(run), images_of(run, "test")[0], lesson(run, tmp_path / "images")
    plugin.unlink()
    for command in (["export", folder, model, "--step", 2], ["predict", model, image], ["learn", model, images]):
        importing._PACKAGES.clear()  # as in a new process
        witness.unlink()
        assert "--trust-code" in refused(*command)
        assert not witness.exists()
        assert raycl(*command, "--trust-code").exit_code == 0
    assert Path(model, "code/mine.py").read_text() == source
