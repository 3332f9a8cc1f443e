"""Methods give the losses and logits that their sources' code gave, on the same weights, batches and draws.

benchmarks/evidence/NAME.yaml names that code, and says where raycl departs from it.
"""

from pathlib import Path

import pytest
import yaml

from tests.methods.authors.heads.cases import CASES, differences
from tests.methods.authors.heads.world import World


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("tiny_clip"))


@pytest.mark.parametrize(("name", "label"), [(name, label) for name, cases in CASES.items() for label in cases])
def test_a_method_gives_the_numbers_of_its_source(name, label, world):
    numbers = yaml.safe_load((Path(__file__).parent / f"numbers/{name}.yaml").read_text())[label]
    case = CASES[name][label]
    found = differences(case, world.run(name, case), numbers)
    assert all(difference < case.tolerance for difference in found.values()), found
