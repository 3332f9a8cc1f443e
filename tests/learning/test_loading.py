import os
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from torchvision.transforms.functional import to_tensor

from raycl.errors import DownloadFailed, InputError
from raycl.learning.loading import SHARED_MEMORY, Crop, ImageLoader
from raycl.run.attempt import describe_failure


def test_a_shift_moves_an_image_up_to_its_limit_and_follows_its_seed():
    dot = Image.new("L", (32, 32))
    dot.putpixel((16, 16), 255)
    backbone = SimpleNamespace(
        image_size=(32, 32), preprocess=None, image=SimpleNamespace(normalise=to_tensor), device=torch.device("cpu")
    )
    draws = [(0, seed) for seed in range(100)]
    images, again = ImageLoader(lambda row: dot, backbone).batches([draws, draws[::-1]], Crop((1, 1), shift=4 / 32))
    brightest = images.flatten(1).argmax(1)
    for position in (brightest // 32, brightest % 32):
        assert set((position - 16).tolist()) == set(range(-4, 5))
    assert torch.equal(again.flip(0), images)


def loader_of(image):
    """Two processes, whose "images" are lists of numbers."""
    return ImageLoader(image, SimpleNamespace(preprocess=torch.tensor, device=torch.device("cpu")), processes=2)


def one_each(rows):
    return [[(row, 0)] for row in rows]


def test_processes_outlast_an_epoch_and_a_pass_within_it():
    loader = loader_of(lambda row: [row, os.getpid()])
    first = torch.cat(list(loader.batches(one_each(range(4)))))
    next(loader.batches(one_each(range(9))))  # a pass that is given up
    second = torch.cat(list(loader.batches(one_each(range(4, 8)))))
    assert second[:, 0].tolist() == [4, 5, 6, 7]
    assert set(first[:, 1].tolist()) == set(second[:, 1].tolist()) and os.getpid() not in first[:, 1]
    for row, outer in zip(range(6), loader.batches(one_each(range(6))), strict=True):
        assert [int(batch[0, 0]) for batch in (outer, *loader.batches(one_each([20, 21])))] == [row, 20, 21]


@pytest.mark.skipif(not SHARED_MEMORY.is_dir(), reason="this system has no folder of shared memory")
@pytest.mark.parametrize(("free", "shared"), [(2**30, True), (1000, False)])
def test_batches_use_shared_memory_only_where_it_has_room(monkeypatch, free, shared):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free))
    batches = list(loader_of(lambda row: [row] * 100).batches(one_each(range(3))))
    assert [(int(batch.sum()), batch.is_shared()) for batch in batches] == [(0, shared), (100, shared), (200, shared)]


@pytest.mark.parametrize(
    ("kind", "message", "transient"),
    [
        (InputError, "a.png has changed", False),
        (DownloadFailed, "a.png has changed", True),
        (OSError, "OSError: a.png has changed", True),
        (ValueError, "RuntimeError: ValueError: a.png has changed", False),
    ],
)
def test_an_error_in_a_process_keeps_its_message(kind, message, transient):
    def image(row):
        if row:
            raise kind("a.png has changed")
        return [row]

    with pytest.raises((kind, RuntimeError)) as caught:
        list(loader_of(image).batches(one_each(range(3))))
    failure = describe_failure(caught.value)
    assert (failure.message, failure.transient) == (message, transient)
