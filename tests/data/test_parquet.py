import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from raycl.data.formats.parquet import Parquet
from raycl.errors import InputError
from tests.data.miniatures import examples, put
from tests.data.support import NAMES, PETS, dataset_of, refusal, stream_of, write_parquet


def write_table(file, **columns):
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), file)
    return file


def test_parquet_gives_the_folders_stream_and_images_in_any_order(pets, tmp_path):
    write_parquet(tmp_path / "hub/cifar100", PETS, image="img", label="fine_label")
    for keys in ({}, {"subset": ["cat", "guinea pig"]}):
        folders, parquet = stream_of(pets, **keys), pickle.loads(pickle.dumps(stream_of(tmp_path / "hub", **keys)))
        assert parquet.key == folders.key
        for index in np.random.RandomState(0).permutation(len(folders.train)):
            assert np.array_equal(parquet.train.image(index), folders.train.image(index))


def test_columns_and_splits_are_named_in_the_sweep_file(pets, tmp_path):
    for split, name in (("train", "learn"), ("test", "exam")):
        rows = [row for row in examples(4) if row[0] == split]
        write_table(tmp_path / f"own/{name}/0000.parquet", png=[r[3] for r in rows], pet=[PETS[r[1]] for r in rows])
    keys = {"train": "learn", "test": "exam", "image_column": "PNG", "label_column": "pet"}
    assert stream_of(tmp_path / "own", **keys).key == stream_of(pets).key
    assert "only exam, learn" in refusal(tmp_path / "own")
    assert "has the columns png, pet" in refusal(tmp_path / "own", train="learn")
    assert "not image files' bytes" in refusal(tmp_path / "own", **keys | {"image_column": "pet"})


def test_a_single_file_gets_a_seeded_split(tmp_path):
    rows = list(examples(4))
    file = write_table(tmp_path / "pets_2024.parquet", image=[r[3] for r in rows], label=[r[1] + 1 for r in rows])
    for root in (tmp_path, file):
        dataset = dataset_of(root, class_names=list(NAMES))
        assert (dataset.classes, np.bincount(dataset.test.labels).tolist()) == (NAMES, [1] * 4)


def test_of_several_configurations_the_user_chooses(tmp_path):
    write_parquet(tmp_path / "small", PETS[:2])
    write_parquet(tmp_path / "large", PETS)
    assert "in each of large, small" in refusal(tmp_path)
    assert dataset_of(tmp_path, train="small/train", test="small/test").classes == NAMES[:2]


def test_bad_rows_and_files_are_named(tmp_path):
    contents = [row[3] for row in examples(1)]
    file = write_table(tmp_path / "data.parquet", image=[*contents, b"cut", None], label=[0] * 7)
    assert f"row 5 of {file} (not an image" in refusal(tmp_path) and "row 6 of" in refusal(tmp_path)
    write_table(file, image=contents, label=[0, -1, 0, None, 0])
    assert "no label in rows 1, 3" in refusal(tmp_path)
    put(file, file.read_bytes()[:100])
    assert f"{file} cannot be read as parquet" in refusal(tmp_path)


def test_splits_whose_class_names_differ_are_refused(tmp_path):
    write_parquet(tmp_path, PETS, {"train": "train"})
    write_parquet(tmp_path, PETS[::-1], {"test": "test"})
    assert "other columns or class names" in refusal(tmp_path)


def test_images_are_streamed_not_held(tmp_path):
    count, size = 1024, 16_384
    random = np.random.default_rng(0)
    file = tmp_path / "train.parquet"
    pq.write_table(pa.table({"image": [random.bytes(size) for _ in range(count)]}), file, write_batch_size=16)
    source = Parquet((file,), np.array([0, count]), "image", np.arange(count))
    before = pa.total_allocated_bytes()
    most = max(pa.total_allocated_bytes() for _ in source.contents(source.rows))
    assert most - before < count * size / 2


def test_reopening_reads_no_image(tmp_path, monkeypatch):
    key = stream_of(write_parquet(tmp_path, PETS)).key
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", lambda *_, **__: pytest.fail("images were read"))
    assert stream_of(tmp_path).key == key


def test_files_that_may_belong_to_a_split_are_left_out_only_on_request(tmp_path):
    write_parquet(tmp_path, PETS)
    assert not dataset_of(tmp_path).cautions
    put(tmp_path / "train-rest.parquet", "never read")
    assert "may belong to train: train-rest.parquet" in refusal(tmp_path)
    assert len(dataset_of(tmp_path, train="train").train) == 12


def test_a_damaged_copy_is_noticed_and_made_again(tmp_path, own_data_cache):
    train = dataset_of(write_parquet(tmp_path, PETS)).train
    first = train.image(0)
    [copy] = (own_data_cache / "parquet").iterdir()
    put(copy, b"?" + copy.read_bytes()[1:])
    with pytest.raises(InputError, match=r"row 0 of .* has changed since"):
        train.image(0)
    assert np.array_equal(train.image(0), first)
