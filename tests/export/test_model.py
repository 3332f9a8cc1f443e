"""`raycl.load` of a run, and what a model gives for each form of image."""

import numpy as np
import pytest
import torch
from PIL import Image

from raycl import InputError, load
from raycl.run.measuring.evaluate import evaluating
from tests.export.support import accuracy, export, folder_of, images_of
from tests.support import demo_backbone, finish, restored, run_of


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("model")


@pytest.fixture(scope="module")
def run(store, awkward_digits):
    finish(finished := run_of(store, "lda", dataset=awkward_digits))
    return finished


@pytest.fixture(scope="module")
def model(run):
    return load(folder_of(run))


def test_a_runs_folder_loads_at_each_step_with_that_steps_accuracy(run):
    for step, labels in zip(finish(run), run.inputs.stream.tasks, strict=True):
        model = load(folder_of(run), step=step.step)
        assert model.classes == list(run.inputs.stream.classes[: labels.stop])
        assert accuracy(model, images_of(run, "test", slice(labels.stop))) == pytest.approx(step.metrics["accuracy"])
    for step in (0, 4):
        with pytest.raises(InputError, match="3 tasks, counted from 1"):
            load(folder_of(run), step=step)


def test_logits_and_features_are_the_runs_own(run, model):
    (method, _, test), files = restored(run), images_of(run, "test")
    with evaluating(method):
        torch.testing.assert_close(model.logits(files), test.map(method.predictor()), rtol=1e-4, atol=1e-3)
    torch.testing.assert_close(model.features(files), test.features, rtol=1e-4, atol=1e-4)
    assert (model.logits([]).shape, model.features([]).shape) == ((0, 10), (0, test.features.shape[1]))


def test_top_k_lists_the_likeliest_classes_with_their_probabilities(run, model):
    files = images_of(run, "test")[::30]
    for listed, logits in zip(model.top_k(files, 3), model.logits(files).double().numpy(), strict=True):
        shares = np.exp(logits - logits.max()) / np.exp(logits - logits.max()).sum()
        expected = sorted(zip(shares, model.classes, strict=True), reverse=True)[:3]
        assert [label for label, _ in listed] == [label for _, label in expected]
        assert [share for _, share in listed] == pytest.approx([share for share, _ in expected], abs=1e-6)
    assert len(model.top_k(files[0], 99)[0]) == 10


def test_every_form_of_an_image_gives_the_same_logits(model):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 21, 17, 3), dtype=np.uint8)
    images, tensor = list(map(Image.fromarray, pixels)), torch.from_numpy(pixels).permute(0, 3, 1, 2)
    expected, prepared = model.logits(images), model.preprocess(images)
    for form in (pixels, list(pixels), pixels / 255, tensor, list(tensor), tensor / 255, prepared, prepared.numpy()):
        torch.testing.assert_close(model.logits(form), expected)
    grey = pixels[0, :, :, 0]
    torch.testing.assert_close(model.logits(grey), model.logits(Image.fromarray(grey)))
    torch.testing.assert_close(model.logits(tensor[0]), expected[:1], rtol=1e-4, atol=1e-3)


def test_an_array_with_two_readings_or_none_is_refused(model):
    unit = torch.rand(1, 3, *model.module.backbone.image_size)
    for message, images in {
        "could be pixels or preprocessed": unit,
        "range from": unit * 255,
        "is no image": np.zeros((5, 9, 9), np.uint8),
        "is a NoneType": [None],
    }.items():
        with pytest.raises(InputError, match=message):
            model.logits(images)
    assert torch.equal(model.preprocess(unit, preprocessed=True), unit)
    assert model.preprocess(unit, preprocessed=False).min() < 0


def test_features_come_from_the_tower_as_the_method_runs_it(store, awkward_digits):
    finish(run := run_of(store, "tsa", {"epochs": 1, "lr": 0.01, "augment": "none"}, awkward_digits))
    model, files = load(folder_of(run)), images_of(run, "test")[::30]
    branches = [model.module.branches.finished_features(model.batch(files), branch) for branch in range(3)]
    torch.testing.assert_close(model.features(files), torch.cat(branches, dim=1))
    assert not torch.allclose(branches[0], demo_backbone().encode_images(model.preprocess(files)))


def test_a_model_computes_without_tf32_or_autocast_and_restores_the_callers_settings(run, model, monkeypatch):
    files, seen = images_of(run, "test")[:2], []
    expected = model.logits(files)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    hook = model.module.backbone.image.module.register_forward_pre_hook(
        lambda *_: seen.append(torch.backends.cudnn.allow_tf32)
    )
    with hook, torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(model.logits(files), expected)
    assert (seen, torch.backends.cudnn.allow_tf32) == ([False], True)


def test_a_run_that_was_scored_in_batches_is_a_model_only_on_request(store, awkward_digits, tmp_path):
    finish(run := run_of(store, "l2p", {"epochs": 1}, awkward_digits, protocol="published"))
    with pytest.raises(InputError, match="per_image=True"):
        load(folder_of(run))
    export(run, tmp_path, "--per-image")
    assert len(load(tmp_path).classes) == 10
