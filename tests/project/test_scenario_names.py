"""Only the scenarios' package compares a scenario's name. Other code asks a `Scenario` what it needs to know."""

import ast
from pathlib import Path

import pytest

import raycl
from raycl.data.streams.scenario import SCENARIOS

PACKAGE = Path(raycl.__file__).parent
NAMES = {*SCENARIOS, "few_shot"}


def comparisons(source):
    """The lines that compare, match or look up a scenario by a name that is written out."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.Match):
            written = {own.value for own in ast.walk(node) if isinstance(own, ast.Constant)}
            subject = node.subject if isinstance(node, ast.Match) else node
            if written & NAMES and "scenario" in ast.unparse(subject).lower():
                yield node.lineno
        elif isinstance(node, ast.Dict) and len({getattr(key, "value", None) for key in node.keys} & NAMES) > 1:
            yield node.lineno


@pytest.mark.parametrize(
    "line",
    [
        'row.scenario != "task"',
        'scenario.name in ("open", "x")',
        '{"task": 1, "open": 2}',
        'match scenario:\n case "open": 1',
    ],
)
def test_a_comparison_is_found(line):
    assert list(comparisons(line)) == [1]


def test_no_other_package_compares_a_scenarios_name():
    files = [file for file in PACKAGE.rglob("*.py") if file.parent != PACKAGE / "data/streams"]
    sources = {file: text for file in files if "scenario" in (text := file.read_text(encoding="utf-8")).lower()}
    assert [f"{file}:{line}" for file, text in sources.items() for line in comparisons(text)] == []
