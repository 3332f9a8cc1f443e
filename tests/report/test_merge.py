import pytest

from raycl.report.results.merge import merge
from tests.report.synthetic import Store


@pytest.fixture
def merged(tmp_path):
    """Merges sweeps of one row each, which lie in outputs of their own."""

    def build(*rows, names="abc"):
        stores = [Store(tmp_path / str(index)) for index in range(len(rows))]
        sweeps = zip(stores, rows, names, strict=False)
        results = merge([store.results(store.row("m", **row), name=name) for store, row, name in sweeps])
        return {
            (cell.row.label, *cell.column[:2]): [run.record.seed for run in cell.finished] for cell in results.cells
        }

    return build


def test_seeds_of_the_same_setting_are_pooled_and_none_counts_twice(merged):
    assert merged({"seeds": [0, 1], "stored": {1: 1}}, {"seeds": [0, 1, 2]}) == {("m", "toy", "digits"): [0, 1, 2]}


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"spec": {"backbone": "other weights"}}, ("m", "toy [b]", "digits")),
        ({"spec": {"stream": "another order"}}, ("m", "toy", "digits [b]")),
        ({"fingerprint": "other images"}, ("m", "toy", "digits [b]")),
        ({"metric": "mean_class_recall"}, ("m", "toy", "digits [b]")),
        ({"spec": {"prompts": "other templates"}}, ("m [b]", "toy", "digits")),
        ({"spec": {"settings": {"lr": 9}}}, ("m [b]", "toy", "digits")),
        ({"spec": {"precision": "bf16"}}, ("m [b]", "toy", "digits")),
        ({"spec": {"version": 2}}, ("m [b]", "toy", "digits")),
        ({"protocol": "published"}, ("m [b]", "toy", "digits")),
        ({"method": "lda"}, ("m [b]", "toy", "digits")),
        ({"dataset": "letters", "spec": {"settings": {"lr": 9}}}, ("m", "toy", "letters")),
    ],
)
def test_runs_that_differ_are_never_averaged(merged, change, place):
    rows = [{"seeds": [0]}, {"seeds": [1], **change}, {"seeds": [2], **change}]
    assert merged(*rows) == {("m", "toy", "digits"): [0], place: [1, 2]}


def test_the_same_weights_share_a_table_whatever_their_folder_is_called(merged):
    other = {"seeds": [2], "backbone": "third", "spec": {"backbone": "other weights"}}
    assert merged({"seeds": [0]}, {"seeds": [1], "backbone": "renamed"}, other) == {
        ("m", "toy", "digits"): [0, 1],
        ("m", "third", "digits"): [2],
    }


def test_class_orders_drawn_from_the_seed_pool_only_with_each_other(merged):
    drawn = {"spec": {"stream": lambda seed: f"order {seed}"}}
    rows = [{"seeds": [0, 1], **drawn}, {"seeds": [1, 2], **drawn}, {"seeds": [0, 3], "spec": {"stream": "order 0"}}]
    assert merged(*rows) == {("m", "toy", "digits"): [0, 1, 2], ("m", "toy", "digits [c]"): [0, 3]}


def test_sweeps_of_one_name_stay_apart(merged):
    rows = [{"spec": {"settings": {"lr": lr}}} for lr in range(3)]
    assert [label for label, *_ in merged(*rows, names="aaa")] == ["m", "m [a]", "m [a 2]"]


def test_grids_that_stay_apart_are_separate_lines(store):
    def sweep(name, version):
        return store.results(store.row("m (n=1)", entry="m", grid={"n": 1}, spec={"version": version}), name=name)

    assert [cell.row.entry for cell in merge([sweep("a", 1), sweep("b", 2)]).cells] == ["m", "m [b]"]
