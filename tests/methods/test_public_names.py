"""The built-in methods are written on the names that a plugin has."""

import importlib
import inspect
import re
from pathlib import Path

import pytest
import torch
from pydantic import PositiveInt

import raycl
from raycl.methods.loading.registry import built_in_methods
from tests.support import finish, run_of, state_of

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("module", ["raycl", "raycl.blocks", "raycl.methods.shared"])
def test_every_public_name_resolves_and_is_documented(module):
    quoted = " ".join(re.findall(r"`([^`\n]+)`", "".join(page.read_text() for page in DOCS.rglob("*.md"))))
    package = importlib.import_module(module)
    assert all(getattr(package, name) is not None for name in package.__all__)
    assert set(package.__all__) - set(re.findall(r"\w+", quoted)) == set()


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("ncm", {}),
        ("lda", {}),
        ("clip_adapter", {"memory": 20}),
        ("er", {"memory": 20, "head_only": True, "augment": "flip"}),
    ],
)
def test_a_copied_method_runs_as_a_plugin_with_the_same_results(tmp_path, name, params):
    source = Path(inspect.getfile(built_in_methods()[name])).read_text()
    (plugin := tmp_path / "copied.py").write_text(source.replace(f'name="{name}"', 'name="copied"'))
    original, copy = run_of(tmp_path, name, params), run_of(tmp_path, "copied", params, plugins=[str(plugin)])
    assert [step.metrics["accuracy"] for step in finish(copy)] == [
        step.metrics["accuracy"] for step in finish(original)
    ]
    torch.testing.assert_close(state_of(copy), state_of(original), rtol=0, atol=0)


def test_a_setting_keeps_its_description_under_a_new_default():
    class Longer(raycl.TrainingSettings):
        epochs: PositiveInt = 20

    described = Longer.model_json_schema()["properties"]["epochs"]
    assert (described["default"], described["description"]) == (20, "Passes over each task.")
    assert raycl.TrainingSettings().epochs == 5
