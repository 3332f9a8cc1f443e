"""Methods that train a tower, adapters or prompts give the numbers that their sources' code gave.

recorded/NAME.yaml holds what that code computed from the weights, first values and batches of `tiny`. Its source, and
what was changed in it, are in benchmarks/evidence/NAME.yaml. Never rewrite these numbers from raycl's results.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.methods.authors.towers.tiny import make_backbone, write_references
from tests.methods.authors.towers.trace import Case, Trace

TOLERANCE = 1e-4
CASES = [
    pytest.param(file.stem, Case(**case), id=f"{file.stem}-{label}")
    for file in sorted((Path(__file__).parent / "recorded").glob("*.yaml"))
    for label, case in yaml.safe_load(file.read_text()).items()
]


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    return cache(lambda kind: make_backbone(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    return write_references(tmp_path_factory.mktemp("references"))


@pytest.mark.parametrize(("name", "case"), CASES)
def test_losses_and_scores_equal_those_of_the_source(name, case, backbones, references):
    trace = Trace(name, case, backbones(case.backbone), references)
    for ours, theirs in zip([trace.losses, *trace.scores], [case.losses, *case.scores], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE)
