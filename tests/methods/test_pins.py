from itertools import combinations

import pytest

from raycl.methods.loading.registry import built_in_methods
from tests.methods.pins import Pins, moved, pin_bench


@pytest.fixture(scope="module")
def pinning(tmp_path_factory):
    return pin_bench(tmp_path_factory.mktemp("pins"))


@pytest.mark.parametrize("name", sorted(built_in_methods()))
def test_results_change_only_with_the_version(name, pinning):
    assert not Pins.measure(name, *pinning).objection(Pins.stored(name))


def test_no_pin_is_met_by_constant_logits_or_by_another_methods():
    pinned = [(name, case["logits"]) for name in built_in_methods() for case in Pins.stored(name).cases.values()]
    assert not [name for name, logits in pinned if not moved({"logits": [0] * len(logits)}, {"logits": logits})]
    alike = {
        tuple(sorted((first, second)))
        for (first, ours), (second, theirs) in combinations(pinned, 2)
        if first != second and not moved({"logits": ours}, {"logits": theirs})
    }
    assert not alike


def test_only_a_change_under_the_same_key_is_refused():
    def pins(version, logit):
        return Pins("any", {"small": {"versions": {"any": version}, "settings": "", "logits": [10.0, logit]}})

    assert pins(1, 1.01).objection(pins(1, 1.0)) is None
    assert "Raise its version" in pins(1, 1.1).objection(pins(1, 1.0))
    assert not pins(2, 1.1).unversioned(pins(1, 1.0))
