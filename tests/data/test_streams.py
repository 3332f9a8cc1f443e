import pickle
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raycl.data.dataset import Split
from raycl.data.streams.splits import class_order, hold_out, increments, task_sizes
from raycl.errors import InputError
from tests.data.miniatures import picture, put, write_folders
from tests.data.support import NAMES, refusal, spec_of, stream_of
from tests.data.test_benchmarks import BIRDS
from tests.data.test_features import FEATURES, write_features
from tests.support import DIGITS, finish, plan_of, run_of


@pytest.mark.parametrize(
    ("classes", "start"),
    [
        (100, [68, 56, 78, 8, 23, 84, 90, 65, 74, 76]),
        (200, [168, 136, 51, 9, 183]),
        (196, [59, 134, 162, 9, 42]),
        (40, [24, 17, 36, 35, 16]),
    ],
)
def test_the_class_order_is_the_fields(classes, start):
    assert class_order(classes, 1993)[: len(start)] == start


def test_task_sizes_are_those_of_the_papers():
    assert task_sizes(196, 10) == increments(196, 0, 20) == (*[20] * 9, 16)
    assert task_sizes(100, 6, base=50) == increments(100, 50, 10) == (50, 10, 10, 10, 10, 10)
    assert increments(100, 0, 30) == (30, 30, 30, 10)
    with pytest.raises(InputError, match=r"Use 5 tasks \(of 2 classes\) or 10 \(of 1\)"):
        task_sizes(10, 6)


@given(st.integers(1, 60), st.integers(1, 30), st.integers(0, 30))
def test_tasks_cover_the_classes_or_the_number_is_refused(classes, tasks, base):
    possible = [
        sizes for n in range(1, classes + 1) if base < classes and len(sizes := increments(classes, base, n)) == tasks
    ]
    if not possible:
        with pytest.raises(InputError):
            task_sizes(classes, tasks, base)
    else:
        assert task_sizes(classes, tasks, base) == possible[0] and sum(possible[0]) == classes


def test_validation_is_a_tenth_of_each_class_in_any_order():
    labels = np.repeat([0, 1, 2, 3], [500, 30, 2, 1])
    split = Split.whole(None, labels, np.random.default_rng(0).integers(2**63, size=len(labels), dtype=np.uint64))
    kept, held = hold_out(split, split.by_class(4), 0.1, "validation")
    assert np.bincount(labels[held], minlength=4).tolist() == [50, 3, 1, 0]
    assert sorted([*kept, *held]) == list(range(len(labels)))
    shuffled = split.take(np.random.default_rng(1).permutation(len(labels)))
    assert set(shuffled.digests[hold_out(shuffled, shuffled.by_class(4), 0.1, "validation")[1]]) == set(
        split.digests[held]
    )


def test_stored_runs_of_digits_keep_their_keys():
    stream = stream_of(name="digits", seed=1)
    assert (stream.key, stream.fingerprint) == ("d2be6daa5df0d40c3c90", "3a11a942b86c")


def test_the_fingerprint_follows_the_split_and_nothing_else(pets, tmp_path):
    fingerprint = stream_of(pets).fingerprint
    moved = shutil.copytree(pets, tmp_path / "elsewhere")
    (moved / "train/cat/train000_0.png").rename(moved / "train/cat/z.png")
    assert stream_of(moved, tasks=4, order_seed=5, class_names={"dog": "hound"}).fingerprint == fingerprint
    (moved / "train/cat/z.png").rename(moved / "test/cat/z.png")
    in_test = stream_of(moved).fingerprint
    (moved / "test/cat/z.png").rename(moved / "train/dog/z.png")
    relabelled = stream_of(moved).fingerprint
    put(pets / "test/dog/test002_0.png", picture("another"))
    assert len({fingerprint, in_test, relabelled, stream_of(pets).fingerprint}) == 4


def test_the_order_has_its_own_seed_unless_it_follows_the_runs(pets):
    def expected(seed):
        return tuple(NAMES[label] for label in np.random.RandomState(seed).permutation(4))

    assert stream_of(pets, seed=2).classes == expected(1993)
    assert stream_of(pets, seed=2, order_seed="per_seed").classes == expected(1995) != expected(1993)


@pytest.mark.parametrize("order", [["Dog", "guinea pig", "cat", "crème brûlée"], [2, 3, 0, 1], "lines.txt", "list.txt"])
def test_an_explicit_order_moves_images_with_their_names(pets, order):
    put(pets / "lines.txt", "\ufeffdog\r\nguinea_pig\r\n\r\ncat\r\ncrème brûlée\r\n")
    put(pets / "list.txt", "[2, 3, 0, 1]\n")
    stream = stream_of(pets, order=order, base=2, increment=1)
    assert (stream.classes, stream.sizes) == ((*NAMES[2:], *NAMES[:2]), (2, 1, 1))
    assert "/dog/" in stream.train.describe(0) and stream.train.labels[0] == 0


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"order": ["cat", "dog"]}, "order: it lacks these classes: crème brûlée, guinea pig"),
        ({"order": [0, 1, 2, 2]}, "more than once: dog"),
        ({"subset": ["cat", "cow"]}, "subset: these name no class of the data, or more than one: cow."),
        ({"order": "ordre.txt"}, "order: there is no file"),
        ({"order": 3}, "give the path of a file"),
        ({"tasks": 3, "increment": 2}, "makes 2 tasks, not 3"),
        ({"base": 5, "increment": 1}, "base: there are only 4 classes"),
        ({"tasks": None}, "give `tasks`"),
        ({"templates": "{}", "descriptions": "a.json"}, "either `templates` or `descriptions`"),
    ],
)
def test_keys_that_do_not_fit_are_refused(pets, keys, expected):
    assert expected in refusal(pets, **keys)


def test_parts_arrive_in_sequence_each_with_its_own_order_and_templates(pets, tmp_path):
    birds = {"name": "cub200", "root": str(write_folders(tmp_path / "birds", BIRDS, salt="birds")), "increment": 2}
    parts = [birds, {"name": "mine", "root": str(pets), "tasks": 2, "order_seed": 7}]
    run = run_of(tmp_path, "ncm", dataset={"name": "both", "parts": parts, "order_seed": "per_seed"}, seed=1)
    stream = pickle.loads(pickle.dumps(run.inputs.stream))
    first, second = stream_of(**birds, order_seed=1994), stream_of(**parts[1])
    assert (stream.classes, stream.sizes) == (first.classes + second.classes, (2, 1, 2, 2))
    assert stream.test.labels.tolist() == np.repeat(range(7), 2).tolist()
    assert np.array_equal(stream.train.image(4), first.train.image(4))
    assert np.array_equal(stream.train.image(9 + 5), second.train.image(5))
    assert [len(prompts) for prompts in run.inputs.prompts] == [2] * 3 + [18] * 4
    assert spec_of(**run.inputs.dataset.model_dump(mode="json")) == run.inputs.dataset


def test_a_cross_dataset_run_starts_as_its_first_part_does_and_is_tested_jointly(pets, tmp_path):
    entry = {"name": "both", "parts": [DIGITS, {"name": "mine", "root": str(pets), "tasks": 1}]}
    assert plan_of(tmp_path, datasets=[entry]).experiments[0].column.tasks == 4
    alone, joint = (finish(run_of(tmp_path, "ncm", dataset=dataset)) for dataset in (DIGITS, entry))
    assert [step.metrics["accuracy"] for step in joint[:3]] == [step.metrics["accuracy"] for step in alone]
    assert len(joint[3].details["task_accuracy"]) == 4


def test_parts_may_be_features_but_not_a_mixture(pets, tmp_path):
    part = {"name": "a", "root": write_features(tmp_path / "a"), "tasks": 1}
    stream = stream_of(parts=[part | {"subset": ["c"]}, part | {"subset": ["a"]}])
    assert np.array_equal(stream.train.source.features(stream.train.rows), FEATURES[[2, 5, 8, 0, 3, 6]])
    assert "features of width 5, images" in refusal(parts=[part, {"name": "b", "root": pets, "tasks": 1}])
    assert refusal(parts=[part, part | {"tasks": 9}]).startswith("parts[1].tasks:")
    assert "move these keys into one of the `parts`: classes" in refusal(parts=[part], classes=2)
