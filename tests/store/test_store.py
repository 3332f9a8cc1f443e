"""Keys, features and checkpoints. Repairs have their own tests."""

import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from raycl.backbone.demo import demo_folder
from raycl.errors import InputError
from raycl.learning.loading import Augmentation, Crop
from raycl.run.features import Encoder, missing_shards
from raycl.run.loop import execute
from raycl.run.resume import finished_steps
from raycl.store.folder import Folder
from raycl.store.output import Output
from tests.store.test_repair import cut_short, flip_a_bit
from tests.support import CPU, DIGITS, demo_backbone, finish, fresh, raycl, run_of, state_of, write_sweep

MOP = {"pseudo_features": 8, "epochs": 1}


def contents(steps):
    return [(step.checkpoint.tensors, step.details) for step in steps]


def stop_after(run, steps):
    def check():
        if len(run.output.run(run.key).steps()) == steps:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        execute(run, CPU, check)


def test_whatever_decides_a_result_changes_the_key(tmp_path):
    changes = [
        {},
        {"params": {"lr": 0.5}},
        {"seed": 1},
        {"precision": "bf16"},
        {"protocol": "published"},
        *({"dataset": DIGITS | change} for change in ({"tasks": 2}, {"order_seed": 1}, {"train_per_class": 19})),
        *({"dataset": DIGITS | change} for change in ({"test_per_class": 9}, {"templates": "a {}."}, {"classes": 9})),
    ]
    assert len({run_of(tmp_path, "clap", **change).key for change in changes}) == len(changes)


def test_nothing_else_changes_the_key(tmp_path):
    changes = [
        {},
        {"params": {"kd_weight": 15, "lr": "1e-3"}},
        {"name": "other", "seeds": [0, 1], "checkpoints": "last", "resources": {"workers": 2}},
        {"dataset": DIGITS | {"label": "Digits", "metric": "mean_class_recall"}},
        {"backbone": f"local-dir:{shutil.copytree(demo_folder(), tmp_path / 'moved')}"},
    ]
    assert len({run_of(tmp_path / str(n), "clap", **change).key for n, change in enumerate(changes)}) == 1
    assert run_of(tmp_path, "ncm", protocol="published").key == run_of(tmp_path, "ncm").key


def test_changed_weights_or_images_reuse_nothing_stale(tmp_path, awkward_digits):
    model = shutil.copytree(demo_folder(), tmp_path / "model")
    data = shutil.copytree(awkward_digits["root"], tmp_path / "data")

    def make():
        return run_of(tmp_path, "ncm", dataset=awkward_digits | {"root": str(data)}, backbone=f"local-dir:{model}")

    finish(first := make())
    assert missing_shards([make()]) == []

    Image.open(data / "train/one/00.png").rotate(90).save(data / "test/one/00.png")
    [(_, [shard])] = missing_shards([second := make()])
    assert (len(shard), second.key != first.key) == (12, True)  # that class's test images, and no others

    weights = load_file(model / "open_clip_model.safetensors")
    save_file(weights | {"visual.proj": 2 * weights["visual.proj"]}, model / "new.tmp")
    (model / "new.tmp").replace(model / "open_clip_model.safetensors")
    finish(third := make())
    torch.testing.assert_close(state_of(third)["mean_CD"], 2 * state_of(first)["mean_CD"])


def test_stored_features_equal_encoding_each_batch(tmp_path, backbone):
    _, train, _ = fresh(run_of(tmp_path, "clap", {"augment": "flip"}))
    batch = next(train.shuffled(64, torch.Generator().manual_seed(0), Augmentation(flip=True)))
    assert 16 < batch.flipped.sum() < 48
    torch.testing.assert_close(batch.features, backbone.encode_images(batch.images), atol=1e-5, rtol=1e-4)


def test_loader_processes_give_the_same_crops(tmp_path):
    loader = fresh(run_of(tmp_path, "tsa"))[1].pool.loader
    draws, crop = [[(0, 5), (1, 6)], [(0, 7)]], Crop(brightness=0.2)
    here, there = (list(replace(loader, processes=count).batches(draws, crop)) for count in (0, 2))
    torch.testing.assert_close(here, there, rtol=0, atol=0)
    assert not torch.equal(here[0][0], here[1][0])


def test_an_image_is_encoded_once_for_any_order_slice_or_method(tmp_path):
    backbone = demo_backbone()
    before = backbone.image_passes
    finish(run_of(tmp_path, "ncm"))
    finish(run_of(tmp_path, "lda", dataset=DIGITS | {"order_seed": 5, "classes": 6}))
    finish(replace(run_of(tmp_path, "mop", MOP), scored_on="validation"))
    assert backbone.image_passes - before == 10 * (20 + 10)


def test_a_tensor_that_did_not_change_is_stored_once(tmp_path):
    finish(run := run_of(tmp_path, "mop", MOP))
    names = [name for file in run.output.run(run.key).folder.path.glob("*.safetensors") for name in load_file(file)]
    assert (names.count("gaussians.tasks.0.mean_KD"), names.count("mixture.gate")) == (1, 3)


def test_checkpoints_last_keeps_the_last_state_and_every_metric(tmp_path):
    last, every = (run_of(tmp_path / keep, "lda", checkpoints=keep) for keep in ("last", "all"))
    assert contents(finish(last)) == contents(finish(every))
    assert len(list(last.output.run(last.key).folder.path.glob("*.safetensors"))) == 1
    torch.testing.assert_close(state_of(last), state_of(every))
    assert finished_steps(last)


def test_damage_to_a_finished_run_or_a_shard_is_found_by_the_next_submission(tmp_path):
    file = write_sweep(tmp_path, methods=["lda"])
    raycl("run", file)
    before = pd.read_csv(tmp_path / "out/test/results.csv")
    shutil.move(tmp_path / "out", tmp_path / "moved")  # which also leaves this process's resident features behind
    damaged = [next((tmp_path / "moved").glob(f"store/{name}")) for name in ("runs/*/step-003-*", "features/*/*")]
    for path in damaged:
        cut_short(path)
    result = raycl("run", file, f"output={tmp_path / 'moved'}")
    assert (result.exit_code, [str(path) in result.stdout for path in damaged]) == (0, [True, True])
    after = pd.read_csv(tmp_path / "moved/test/results.csv")
    assert after.accuracy.equals(before.accuracy)
    assert (after.train_seconds == before.train_seconds).tolist() == [True, True, False]


def test_a_damaged_first_stage_is_learned_again(tmp_path):
    file = write_sweep(tmp_path, methods=[{"name": "tsa", "params": {"epochs": 1}}])
    raycl("run", file)
    flip_a_bit(blob := next(tmp_path.glob("out/store/runs/*/step-002-*")))
    result = raycl("run", file, "methods.0.name=tsa_mop", "methods.0.params.pseudo_features=8")
    assert (result.exit_code, str(blob) in result.stdout) == (0, True)


def test_a_writer_that_is_overtaken_goes_on_from_the_others_steps(tmp_path):
    run, overtaken = run_of(tmp_path / "a", "mop", MOP), []

    def overtake():
        if not overtaken:
            overtaken.append(True)
            stop_after(run, 2)
            overtaken.append(run.output.run(run.key).steps()[1].time)

    execute(run, CPU, overtake)
    assert finish(run)[1].time == overtaken[1]
    assert contents(finish(run)) == contents(finish(run_of(tmp_path / "b", "mop", MOP)))


def test_a_full_disk_is_explained_and_spoils_nothing(tmp_path, monkeypatch):
    file, write = write_sweep(tmp_path, methods=["lda"]), Path.write_bytes

    def fill_up(path, data):
        if list(tmp_path.glob("out/store/runs/*/step-002.json")):
            write(path, data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        result = raycl("run", file)
    assert result.exit_code == 1
    assert "No space left on device. What was stored is intact." in result.stderr
    assert not list(tmp_path.rglob("*.partial"))
    assert "to resume, with 2 of 3 tasks stored" in raycl("sweep", file, "--dry-run").stdout
    assert raycl("run", file).exit_code == 0


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    finish(run := run_of(tmp_path, "ncm"))
    manifest = run.output.run(run.key).folder.path / "step-002.json"
    manifest.write_text(text := json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade raycl"):
        finish(run)
    assert manifest.read_text() == text


def test_a_dry_run_counts_what_is_missing_and_writes_nothing(tmp_path):
    methods = ["ncm", {"name": "clap", "params": {"augment": "flip"}, "search": "default"}]
    file = write_sweep(tmp_path, methods=methods, seeds=[0, 1], search={"trials": 5})
    text = raycl("sweep", file, "--dry-run").stdout
    assert "Runs to make, trials included: 9\nImages to encode, flips included: 500" in text
    assert not (tmp_path / "out").exists()
    raycl("run", file, "methods=[ncm]", "seeds=0")
    text = raycl("sweep", file, "--dry-run").stdout
    assert "Runs to make, trials included: 8\nImages to encode, flips included: 200" in text


def test_precision_is_part_of_a_features_key(tmp_path):
    encoder = Encoder.of(run_of(tmp_path, "ncm"))
    assert encoder.store.folder != replace(encoder, precision="bf16").store.folder
    assert encoder.store.folder.name == replace(encoder, output=Output(Folder.at("s3://a/b"))).store.folder.name


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_learns_about_the_same(precision, tmp_path):
    params = {"epochs": 3, "batch_size": 16, "lr": 0.01}
    half, full = (finish(run_of(tmp_path, "tsa", params, precision=own))[0] for own in (precision, "fp32"))
    assert half.metrics["accuracy"] == pytest.approx(full.metrics["accuracy"], abs=7.5)  # three images
    assert half.checkpoint.tensors != full.checkpoint.tensors


def test_an_unknown_home_folder_is_bad_input(tmp_path):
    for command in (["run", write_sweep(tmp_path), "output=~nobody9/x"], ["sync", "~nobody9/x"]):
        result = raycl(*command)
        assert (result.exit_code, "~nobody9 is no user's home folder" in result.stderr) == (2, True)
