"""No image, and no video, lies on both sides of a split that raycl makes or that a user gives."""

import shutil

import numpy as np
import pytest

from raycl.data.dataset import Split
from raycl.data.streams.splits import hold_out
from raycl.errors import InputError
from raycl.store.keys import seed_of
from tests.data.miniatures import miniature, picture, put, words, write_folders
from tests.data.support import PETS, dataset_of, refusal, stream_of
from tests.support import DIGITS, plan_of


def write_twice(root, split=""):
    """Four classes of ten images, each stored twice."""
    for name in PETS:
        for index in range(20):
            put(root / split / name / f"{index}.png", picture(name, index // 2))
    return root


def test_a_held_out_test_share_takes_every_copy_along(tmp_path):
    dataset = dataset_of(write_twice(tmp_path))
    assert not set(dataset.train.digests) & set(dataset.test.digests)
    assert (np.bincount(dataset.train.labels).tolist(), np.bincount(dataset.test.labels).tolist()) == (
        [16] * 4,
        [4] * 4,
    )


def test_a_search_is_scored_on_no_image_that_it_learned(tmp_path):
    stream = stream_of(write_twice(tmp_path))
    learned, scored = (stream.train.digests[part] for part in stream.validation)
    assert len(scored) == 8 and not set(learned) & set(scored)


def test_a_search_is_scored_on_no_image_that_another_domain_learned(tmp_path):
    parts = [{"name": name, "root": write_folders(tmp_path / name, PETS, salt=name)} for name in "ab"]
    for index in range(2):
        shutil.copy(tmp_path / f"a/train/cat/train000_{index}.png", tmp_path / f"b/train/cat/train000_{index}.png")
    stream = stream_of(parts=parts, scenario="domain")
    learned, scored = (stream.train.digests[part] for part in stream.validation)
    assert len(scored) == 8 and not set(learned) & set(scored)


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_never_separated_and_every_class_keeps_one(seed):
    random = np.random.RandomState(seed)
    labels, digests = random.randint(4, size=60), random.randint(45, size=60).astype(np.uint64)
    split = Split.whole(None, labels, digests)
    kept, held = hold_out(split, split.by_class(5), 0.3, "test")
    assert len(held) and not set(digests[kept]) & set(digests[held]) and set(labels[kept]) == set(labels)


def test_without_copies_the_draw_is_the_start_of_a_seeded_permutation():
    split = Split.whole(None, [0] * 30, np.arange(30, dtype=np.uint64))
    drawn = np.random.RandomState(seed_of("test", list(range(30)))).permutation(30)[:6]
    assert hold_out(split, split.by_class(1), 0.2, "test")[1].tolist() == sorted(drawn)


def test_only_searches_whose_validation_images_moved_get_new_keys(tmp_path):
    twice = {"name": "mine", "root": str(write_twice(tmp_path / "twice")), "tasks": 2}
    for experiment, moved in zip(plan_of(tmp_path, datasets=[DIGITS, twice]).experiments, (False, True), strict=True):
        assert ("validation" in experiment.run({}, 0, "validation").spec.model_dump()) == moved
        assert "validation" not in experiment.run({}, 0, "test").spec.model_dump()


def test_training_copies_of_given_test_images_are_dropped(pets):
    clean = stream_of(pets).key
    shutil.copy(pets / "test/cat/test000_0.png", pets / "train/cat/copy.png")
    shutil.copy(pets / "test/cat/test000_1.png", pets / "train/dog/copy.png")
    assert stream_of(pets).key == clean
    assert "2 of 14 training images are left out" in dataset_of(pets).cautions[0]


def test_a_part_does_not_train_on_another_parts_test_images(pets, tmp_path):
    other = write_folders(tmp_path / "other", PETS, salt="other")
    shutil.copy(pets / "test/cat/test000_0.png", other / "train/cat/copy.png")
    stream = stream_of(parts=[{"name": "a", "root": pets}, {"name": "b", "root": other}], scenario="domain")
    assert len(stream.train) == 24 and not set(stream.train.digests) & set(stream.test.digests)


def test_a_benchmark_stays_as_published_unless_its_copy_is_far_from_that(tmp_path):
    keys, [first, *_] = miniature("cifar10", tmp_path), words(10)
    root = tmp_path / "cifar10"
    shutil.copy(root / f"test/{first}/test000_0.png", root / f"train/{first}/copy.png")
    assert len(dataset_of(**keys).train) == 31
    shutil.copytree(root / "test", root / "train", dirs_exist_ok=True)
    assert len(dataset_of(**keys).train) == 30


def test_a_search_on_one_video_a_class_is_refused(tmp_path):
    keys = miniature("core50", tmp_path)
    entry = {"name": "core50", "scenario": "domain", "parts": [keys | {"domain": name} for name in ("s1", "s2")]}
    assert plan_of(tmp_path, datasets=[entry])
    with pytest.raises(InputError, match="one video"):
        plan_of(tmp_path, datasets=[entry], methods=[{"name": "lda", "search": "default"}])


def test_a_class_of_one_image_stored_twice_has_no_test_image(tmp_path):
    for name in ("a", "b"):
        put(write_twice(tmp_path) / f"owl/{name}.png", picture("owl"))
    assert "no test images: owl" in refusal(tmp_path)


def test_every_seed_orders_the_same_slice_of_classes():
    orders = [stream_of(name="digits", classes=6, order_seed="per_seed", seed=seed).classes for seed in range(4)]
    assert orders[0] == stream_of(name="digits", classes=6).classes
    assert len(set(orders)) == 4 and len(set(map(frozenset, orders))) == 1
