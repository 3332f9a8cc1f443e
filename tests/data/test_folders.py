import os
import pickle
import shutil
import unicodedata

import numpy as np
import pytest

from raycl.data.dataset import readable
from raycl.data.files import verify
from raycl.data.files.images import decode, decode_and_measure
from raycl.errors import InputError
from tests.data.miniatures import examples, picture, put, write_folders
from tests.data.support import NAMES, PETS, dataset_of, refusal, stream_of


def test_classes_are_the_sorted_folders_and_images_follow_their_labels(pets):
    dataset = pickle.loads(pickle.dumps(dataset_of(pets)))
    assert dataset.classes == NAMES
    assert dataset.test.labels.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert np.array_equal(dataset.test.image(5), decode(pets / "test/dog/test002_1.png"))
    assert {dataset.train.source: 1}[dataset.train.source] and all(p.exists() for p in dataset.train.source.paths())


def test_an_ordinary_folder_gives_the_clean_result(pets, tmp_path, warnings):
    root = write_folders(tmp_path / "my photos", [unicodedata.normalize("NFD", name) for name in PETS], test="Val")
    for litter in (".DS_Store", "Thumbs.db", "._a.png", "__MACOSX/x/a.png", ".ipynb_checkpoints/a-checkpoint.png"):
        for folder in ("", "train", "train/cat"):
            put(root / folder / litter, "litter")
    (root / "train/cat/train000_0.png").rename(root / "train/cat/train000_0 é.JPEG")
    (root / "train/cat/train000_1.png").rename(tmp_path / "linked")
    (root / "train/cat/train000_1.PNG").symlink_to(tmp_path / "linked")
    shutil.rmtree(root / "train/dog")
    (root / "train/dog").symlink_to(pets / "train/dog")
    shutil.rmtree(root / "Val/dog")
    (root / "Val/dog").mkdir()
    (root / "Val/dog/batch 1").symlink_to(pets / "test/dog")
    assert stream_of(root).key == stream_of(pets).key
    assert not warnings()


def test_nothing_is_left_out_silently(pets, warnings):
    put(pets / "train/cat/notes.doc", "?")
    put(pets / "train/stray.png", picture("stray"))
    shutil.copytree(pets / "train", pets / "val")
    dataset_of(pets)
    text = warnings()
    assert all(word in text for word in ("train/cat/notes.doc", "train/stray.png", "val is not used"))
    assert "every training image of these classes is a test image too: cat" in refusal(pets, test="val")
    put(pets / "train/cat/IMG_1.HEIC", "?")
    assert "IMG_1.HEIC (not an image in a known format)" in refusal(pets)


@pytest.mark.parametrize(
    "splits", [("train", "test"), ("train2017", "val2017", "annotations"), ("seg_train", "seg_test")]
)
def test_splits_never_become_classes(tmp_path, splits):
    for split, label, file, content in examples(2):
        put(tmp_path / splits[split == "test"] / (PETS[label] if "seg" in splits[0] else "") / file, content)
    (tmp_path / splits[-1]).mkdir(exist_ok=True)
    assert "look like splits, not classes" in refusal(tmp_path)
    assert dataset_of(tmp_path, format="folder", subset=splits[:2], test_share=0.5).classes[0] in map(readable, splits)


@pytest.mark.parametrize(
    ("folders", "names", "is_unclear"),
    [
        (["001.Grey_Heron", "017.Barn_Owl"], ("Grey Heron", "Barn Owl"), False),
        (["0_real", "1_fake"], ("real", "fake"), False),
        (["1. heron", "2. owl"], ("heron", "owl"), False),
        (["1_euro", "2_euro"], ("1 euro", "2 euro"), False),
        (["0.5 litres", "1.5 kilos"], ("0.5 litres", "1.5 kilos"), False),
        (["2012_Audi", "2013_BMW"], ("2012 Audi", "2013 BMW"), False),
        (["1_seat_kart", "2_door_coupe"], ("1 seat kart", "2 door coupe"), True),
    ],
)
def test_numbers_that_only_sort_the_classes_stay_out_of_their_names(tmp_path, folders, names, is_unclear):
    dataset = dataset_of(write_folders(tmp_path, folders))
    assert (dataset.classes, bool(dataset.unfit_names)) == (names, is_unclear)
    assert not dataset_of(tmp_path, class_names=list(names)).unfit_names


def test_unsplit_folders_get_a_stratified_split_that_ignores_file_names(tmp_path):
    classes = ("bus", "test", "train", "tram")
    for index, (_, label, file, content) in enumerate(examples(4)):
        put(tmp_path / "a" / classes[label] / file, content)
        put(tmp_path / "b" / classes[label] / f"{99 - index}.png", content)
    dataset = dataset_of(tmp_path / "a", test_share=0.4)
    assert dataset.classes == classes
    assert np.bincount(dataset.test.labels).tolist() == [2] * 4
    assert not set(dataset.train.rows) & set(dataset.test.rows)
    assert stream_of(tmp_path / "a").fingerprint == stream_of(tmp_path / "b").fingerprint


def test_every_offender_is_named_at_once(pets):
    cut = pets / "train/cat/train000_1.png"
    cut.write_bytes(cut.read_bytes()[:60])
    put(pets / "test/dog/empty.jpg", "")
    (pets / "test/dog/gone.png").symlink_to(pets / "nowhere")
    (pets / "train/ferret").mkdir()
    put(pets / "test/zebra/a.png", picture("zebra"))
    message = refusal(pets)
    assert f"{cut} (" in message and "empty.jpg (not an image" in message and "gone.png (missing)" in message
    assert "no training images: ferret, zebra" in message and "no test images: ferret" in message


def test_many_offenders_are_counted(pets):
    for index in range(60):
        put(pets / f"train/cat/bad{index}.png", "")
    assert "and 10 more" in refusal(pets)


@pytest.mark.parametrize(
    ("root", "keys", "expected"),
    [
        ("pets/train/cat", {}, "has no class folders"),
        (".", {}, "holds a single folder"),
        ("pets/train/cat/train000_0.png", {}, "is a file"),
        ("typo", {}, "there is no"),
        ("pets", {"test": "tset"}, "Did you mean test?"),
        ("pets", {"test": "train"}, "training split too"),
        ("pets", {"test_share": 0.5}, "test split of its own"),
    ],
)
def test_a_wrong_root_or_split_is_explained(pets, root, keys, expected):
    assert expected in refusal(pets.parent / root, **keys)


def test_a_test_folder_without_classes_is_refused_unless_a_share_is_held_out(pets):
    shutil.rmtree(pets / "test")
    put(pets / "test/unlabelled.png", picture("unlabelled"))
    assert "has no class folders" in refusal(pets)
    assert len(dataset_of(pets, test_share=0.3).test) == 4


def test_a_loop_of_links_is_refused(pets):
    (pets / "train/cat/again").symlink_to(pets / "train/cat")
    assert "links to a folder that contains it" in refusal(pets)


def test_an_image_is_checked_once_until_it_changes(pets, monkeypatch, own_data_cache):
    decoded = []
    monkeypatch.setattr(verify, "decode_and_measure", lambda file: decoded.append(file) or decode_and_measure(file))
    first = stream_of(pets)
    assert (stream_of(pets).key, len(decoded)) == (first.key, 20)

    file = pets / "train/cat/train000_0.png"
    before = file.stat()
    file.write_bytes(picture("another"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file.stat().st_size == before.st_size
    changed = stream_of(pets)
    assert (changed.fingerprint != first.fingerprint, len(decoded)) == (True, 21)

    [cached] = (own_data_cache / "digests").iterdir()
    cached.write_bytes(cached.read_bytes()[:-40])
    assert (stream_of(pets).key, len(decoded)) == (changed.key, 41)
    file.write_bytes(b"damaged since")
    assert file.name in refusal(pets)


def test_an_image_that_changes_after_planning_is_refused_on_reading(pets):
    train = pickle.loads(pickle.dumps(stream_of(pets, order="unshuffled", subset=["dog", "guinea pig"]))).train
    put(pets / "train/dog/train002_1.png", picture("another"))
    assert np.array_equal(train.image(0), decode(pets / "train/dog/train002_0.png"))
    with pytest.raises(InputError, match=r"train002_1\.png has changed since the sweep was planned"):
        train.image(1)
