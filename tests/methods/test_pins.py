import pytest

from raycl.methods.loading.registry import built_in_methods
from tests.methods.pins import Pins, pin_bench


@pytest.fixture(scope="module")
def pinning(tmp_path_factory):
    return pin_bench(tmp_path_factory.mktemp("pins"))


@pytest.mark.parametrize("name", sorted(built_in_methods()))
def test_results_change_only_with_the_version(name, pinning):
    assert not Pins.measure(name, *pinning).objection(Pins.stored(name))


def test_only_a_change_under_the_same_key_is_refused():
    def pins(version, logit):
        return Pins("any", {"small": {"versions": {"any": version}, "settings": "", "logits": [10.0, logit]}})

    assert pins(1, 1.01).objection(pins(1, 1.0)) is None
    assert "Raise its version" in pins(1, 1.1).objection(pins(1, 1.0))
    assert not pins(2, 1.1).unversioned(pins(1, 1.0))
