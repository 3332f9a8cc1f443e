"""The cases that the contract suite runs: every built-in method, with each set of settings in cases/NAME.yaml.

A method without a file runs once, with `SMALL`. A file maps a case's name to what differs from `SMALL`.
A setting that names a user's file gets the one of its name in supplied/, which were made up for the digits.
"""

from pathlib import Path

import pytest
import yaml

from raycl.contract.candidate import Inapplicable, small_settings
from raycl.methods.loading.registry import built_in_methods

EXAMPLES = Path(__file__).parents[2] / "examples"
SUPPLIED = Path(__file__).parent / "supplied"


def supplied_for(method):
    return {name: str(next(SUPPLIED.glob(f"{name}*"))) for name in method.supplies(method.Settings())}


def _cases():
    for name, method in sorted(built_in_methods().items()):
        file = Path(__file__).parent / "cases" / f"{name}.yaml"
        for case, params in (yaml.safe_load(file.read_text()) if file.exists() else {"small": {}}).items():
            yield f"{name}-{case}", (name, small_settings(method) | supplied_for(method) | params)


CASES = dict(_cases())

SKIPS = yaml.safe_load((Path(__file__).parent / "skips.yaml").read_text())


def hold_to(check, candidate):
    """Run a check. It may be inapplicable only where skips.yaml says so, and must be unless it is under `may_skip`."""
    [case] = [case for case, given in CASES.items() if given == (candidate.name, candidate.settings)]
    listed = {rule: bool({candidate.name, case} & set(names)) for rule, names in SKIPS.get(check.__name__, {}).items()}
    expected = listed.get("skip") or listed.get("skip_all_but") is False
    try:
        check(candidate)
    except Inapplicable as reason:
        assert expected or listed.get("may_skip"), f"{reason} If that is right, say so in tests/methods/skips.yaml."
        pytest.skip(str(reason))
    assert not expected, f"The check applies to {case}. Correct tests/methods/skips.yaml."
