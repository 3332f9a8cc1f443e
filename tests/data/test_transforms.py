"""Long tails, wrong labels, and online and blurry orders, on an index with CIFAR-100's names and sizes."""

from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

from raycl.data.dataset import Dataset, FeatureSource, Split, readable
from raycl.data.spec import DatasetSpec
from raycl.data.streams.options import Online
from raycl.data.streams.stream import make_stream
from raycl.errors import InputError

NAMES = tuple(map(readable, files("raycl.data.benchmarks").joinpath("lists/cifar100.txt").read_text("utf-8").split()))


class Unread(FeatureSource):
    width = 1

    def paths(self):
        return []

    def features(self, rows):
        raise AssertionError("making a stream reads no example")


def index(names=NAMES, per_class=500, seed=0):
    generator = np.random.RandomState(seed)

    def split(count):
        labels = generator.permutation(np.repeat(np.arange(len(names)), count))
        return Split.whole(Unread(), labels, generator.randint(2**62, size=len(labels)).astype("<u8"))

    return Dataset(names, split(per_class), split(3))


CIFAR = index()


def stream_of(seed=0, data=CIFAR, **keys):
    return make_stream(data, DatasetSpec.parse({"name": "made up", "tasks": 10} | keys), None, seed)


def labelled(stream, split="train"):
    """Each example's true name and the name that the stream gives it, by row."""
    examples, truth = getattr(stream, split), getattr(CIFAR, split).labels
    pairs = zip(examples.rows.tolist(), examples.labels.tolist(), strict=True)
    return {row: (NAMES[truth[row]], stream.classes[label]) for row, label in pairs}


@pytest.mark.parametrize(("ratio", "total", "fewest"), [(0.01, 10847, 5), (0.02, 12608, 10), (0.1, 19573, 50)])
def test_a_long_tail_has_the_published_sizes(ratio, total, fewest):
    stream = stream_of(imbalance={"ratio": ratio})
    sizes = Counter(given for _, given in labelled(stream).values())
    assert (len(stream.train), sizes["apple"], sizes["worm"]) == (total, 500, fewest)
    assert stream.class_images == tuple(sizes[name] for name in stream.classes)
    assert stream.classes == stream_of().classes and labelled(stream, "test") == labelled(stream_of(), "test")


def test_ordered_and_shuffled_tails_have_the_same_images():
    ordered, shuffled = (stream_of(imbalance={"ratio": 0.01, "order": order}) for order in ("ordered", "shuffled"))
    assert labelled(ordered) == labelled(shuffled) and ordered.classes == NAMES
    assert list(ordered.class_images) == sorted(shuffled.class_images, reverse=True) != list(shuffled.class_images)


def test_a_tail_follows_the_entrys_own_class_order():
    unshuffled = Dataset(NAMES, CIFAR.train, CIFAR.test, order=tuple(range(100)))
    shuffled = stream_of(data=unshuffled, imbalance={"ratio": 0.01})
    assert shuffled.classes == NAMES and shuffled.class_images == stream_of(imbalance={"ratio": 0.01}).class_images
    ordered = stream_of(order_seed=7, imbalance={"ratio": 0.01, "order": "ordered"})
    assert ordered.classes == stream_of(order_seed=7).classes and (np.diff(ordered.class_images) <= 0).all()


@pytest.mark.parametrize("kind", ["symmetric", "next_label", "superclass"])
def test_noise_is_exact_and_seeded_and_spares_the_test_set(kind):
    noise = {"label_noise": {"rate": 0.4, "kind": kind}}
    stream = stream_of(**noise)
    wrong = Counter(true for true, given in labelled(stream).values() if true != given)
    assert wrong == dict.fromkeys(NAMES, 200) and len(stream.train) == 50000
    assert labelled(stream, "test") == labelled(stream_of(), "test")
    assert stream.key == stream_of(**noise).key != stream_of(1, **noise).key
    assert labelled(stream) == labelled(stream_of(order_seed=5, **noise))
    assert all(set(stream.train.labels[task.train]) == set(task.new) for task in stream.task_data)


def test_each_kind_of_noise_goes_where_it_says():
    def mistaken(kind, name):
        pairs = labelled(stream_of(label_noise={"rate": 0.4, "kind": kind})).values()
        return {given for true, given in pairs if true == name != given}

    assert len(mistaken("symmetric", "apple")) > 70
    assert (mistaken("next_label", "apple"), mistaken("next_label", "beaver")) == ({"aquarium fish"}, {"apple"})
    assert (mistaken("superclass", "apple"), mistaken("superclass", "whale")) == ({"mushroom"}, {"beaver"})


def test_a_noisy_tail_is_measured_by_true_labels():
    tail = {"imbalance": {"ratio": 0.01}}
    stream = stream_of(**tail, label_noise={"rate": 0.4}, online=True)
    sizes = Counter(true for true, _ in labelled(stream_of(**tail)).values())
    assert stream.class_images == tuple(sizes[name] for name in stream.classes)


def test_an_online_stream_has_the_same_tasks_in_a_seeded_order():
    ordinary, online = stream_of(), stream_of(online=True)
    assert labelled(online) == labelled(ordinary) and labelled(online, "test") == labelled(ordinary, "test")
    for theirs, task in zip(ordinary.task_data, online.task_data, strict=True):
        assert set(ordinary.train.rows[theirs.train]) == set(online.train.rows[task.train])
    assert list(dict.fromkeys(online.train.labels.tolist())) == list(range(100))
    others = (stream_of(1, online=True), stream_of(online={"batch": 10}), ordinary)
    assert len({stream.key for stream in (online, *others)}) == 4 and stream_of(online=False).key == ordinary.key


def test_tests_follow_the_batch_that_passes_each_multiple():
    pace = Online()
    counts = [before + count for before in range(0, 50000, 5000) for count in pace.tests_in(before, 5000)]
    assert len(counts) == 49 and all(0 < count - 1000 * k <= 64 for k, count in enumerate(counts, 1))
    assert Online(test_every=10, batch=5).tests_in(0, 30) == [15, 25]
    assert Online(test_every=2, batch=5).tests_in(0, 12) == [5, 10, 12]


def counts_by_task(stream):
    return np.array([np.bincount(stream.train.labels[task.train], minlength=100) for task in stream.task_data])


@pytest.mark.parametrize("seed", range(4))
def test_a_blurry_stream_has_every_image_once_and_half_its_classes_disjoint(seed):
    stream = stream_of(seed, scenario="blurry", tasks=5)
    assert len(stream.train) == 50000 and labelled(stream) == labelled(stream_of())
    assert labelled(stream, "test") == labelled(stream_of(), "test")
    counts = counts_by_task(stream)
    assert ((counts > 0).sum(0) == 1).sum() >= 50 and 0 < (500 - counts.max(0)).sum() <= 2500
    for task, seen in zip(stream.task_data, (counts.cumsum(0) > 0).sum(1), strict=True):
        assert task.new.stop == seen and set(stream.test.labels[task.test]) == set(task.new)


def test_i_blurry_has_equal_tasks_and_si_blurry_does_not():
    equal = stream_of(scenario="blurry", tasks=5, counts="equal")
    counts = counts_by_task(equal)
    assert equal.task_examples == (10000,) * 5 and ((counts > 400).sum(1) == 20).all()
    assert ((counts > 0).sum(0) == 1).sum() == 50
    assert 1900 < (500 - counts.max(0)).sum() < 2100  # of the 2,500 that move, a fifth are dealt back to their task
    assert len({stream_of(seed, scenario="blurry", tasks=5).task_examples for seed in range(3)}) == 3


def test_small_blurry_streams_have_no_empty_task_even_in_a_search():
    data = index(NAMES[:7], per_class=6)
    for seed in range(40):
        stream = stream_of(seed, data, scenario="blurry", tasks=4, blur=0.3)
        learned = stream.validation[0]
        assert len(stream.classes) == 7 and all(np.isin(task.train, learned).any() for task in stream.task_data)
        assert list(dict.fromkeys(stream.train.labels[learned].tolist())) == list(range(7))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"imbalance": {"ratio": 100}}, "imbalance.ratio"),
        ({"label_noise": {"rate": 40}}, "label_noise.rate"),
        ({"imbalance": {"ratio": 0.1}, "shots": 5}, "either `imbalance` or `shots`"),
        ({"blur": 0.3}, "only `scenario: blurry` has blur"),
        ({"scenario": "task", "online": True}, "tests among the classes seen so far"),
        ({"scenario": "blurry", "online": False}, "always online"),
        ({"scenario": "blurry", "base": 50}, "Remove base"),
        ({"scenario": "blurry", "imbalance": {"ratio": 0.1, "order": "ordered"}}, "largest classes first"),
        ({"scenario": "blurry", "classes": 3, "blur": 0}, "without an image"),
        ({"label_noise": {"rate": 0.2, "kind": "superclass"}, "classes": 10}, "no class to be mistaken for"),
        ({"label_noise": {"rate": 0.2, "kind": "superclass"}, "data": index(("a", "b")), "tasks": 1}, "only CIFAR"),
        ({"label_noise": {"rate": 0.9}, "train_per_class": 1}, "no training image keeps or gets"),
    ],
)
def test_impossible_keys_are_refused(keys, expected):
    with pytest.raises(InputError, match=expected):
        stream_of(**keys)
