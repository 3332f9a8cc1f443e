"""All of a user's code that a run executes is in its key, or the run is refused."""

import importlib
import sys

import pytest

from raycl.contract.toys import TINY
from raycl.errors import InputError
from raycl.methods import base
from tests.methods.test_plugins import planned, write
from tests.support import finish, run_of

CELL = """
import functools
import pydantic
import torch
from raycl.methods.families.closed_form.ncm import NearestClassMean

SIGN, TABLE, WEIGHT = 1, {"factor": [2]}, torch.ones(3)
SEEDS = [0]

class Options(pydantic.BaseModel):
    power: int = 1

@functools.cache
def factor(times=3):
    return SIGN * TABLE["factor"][0] * times * WEIGHT.sum(dim=0) ** Options().power

class Mine(NearestClassMean, name="mine"):
    'Scales the logits.'
    offset = 5

    @property
    def shift(self):
        return self.offset + 7

    @torch.no_grad()
    def predictor(self):
        predict = super().predictor()
        return lambda batch: factor() * predict(batch) + self.shift
"""


@pytest.fixture(autouse=True)
def forget_what_a_test_defines(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    defined = set(base.DEFINED)
    yield
    for module, name in set(base.DEFINED) - defined:
        if not module.startswith("raycl."):
            del base.DEFINED[module, name]
    for module in ("my_method", "my_helper", "my_models", "my_models.first"):
        sys.modules.pop(module, None)


def run_cell(folder, cell):
    exec(cell, {"__name__": "__main__"})
    return run_of(folder, "mine", dataset=TINY)


def test_a_method_from_a_script_or_a_cell_gets_the_figures_of_its_edited_code(tmp_path):
    right = finish(run_cell(tmp_path, CELL))[-1].metrics["accuracy"]
    negated = finish(run_cell(tmp_path, CELL.replace("batch: factor()", "batch: -factor()")))[-1].metrics["accuracy"]
    assert (right, negated) == (finish(run_of(tmp_path, "ncm", dataset=TINY))[-1].metrics["accuracy"], 0)


def test_its_key_covers_all_that_the_class_refers_to_and_nothing_else(tmp_path):
    def key(old, new):
        assert old in CELL
        return run_cell(tmp_path, CELL.replace(old, new)).key

    edits = {"= 1, {": "= -1, {", "[2]": "[4]", "ones": "zeros", "times=3": "times=4", "= 5": "= 6", "+ 7": "+ 8"}
    edits |= {"int = 1": "int = 2", "dim=0": "axis=0", "": ""}
    assert len({key(*edit) for edit in edits.items()}) == len(edits)
    harmless = {"SEEDS = [0]": "SEEDS = [0, 1]", "Scales": "Multiplies", "class Mine": "# Why.\n\nclass Mine", "": ""}
    assert len({key(*edit) for edit in harmless.items()}) == 1


def test_an_imported_method_is_keyed_on_a_helper_that_it_imports_late(tmp_path):
    sys.path.insert(0, str(tmp_path))
    write(tmp_path / "my_method.py", "0\n\n    def late(self):\n        from my_helper import VALUE")
    keys = []
    for text in ("VALUE = 1", "VALUE = 22"):
        (tmp_path / "my_helper.py").write_text(text)
        importlib.invalidate_caches()
        importlib.reload(importlib.import_module("my_helper"))
        importlib.import_module("my_method")
        keys.append(run_of(tmp_path, "mine", dataset=TINY).key)
    assert keys[0] != keys[1]


def test_a_run_is_refused_if_its_class_was_redefined_after_planning(tmp_path):
    run = run_cell(tmp_path, CELL)
    assert run.key != run_cell(tmp_path, CELL.replace("= 5", "= 6")).key
    with pytest.raises(InputError, match="is not what its runs were planned with"):
        finish(run)


@pytest.mark.parametrize(
    "code",
    [
        "importlib.import_module('my_helper')",
        "importlib.import_module(str(self))",
        "__import__('my_helper')",
        "importlib.util.spec_from_file_location('my_helper', 'my_helper.py')",
        "runpy.run_path('my_helper.py')",
        "exec(open('my_helper.py').read())",
    ],
)
def test_code_that_no_import_statement_names_is_refused(code, tmp_path):
    with pytest.raises(InputError, match=r"mine\.py, line 10, loads code with .* Use an import statement"):
        planned(tmp_path, file := write(tmp_path / "mine.py", code))
    with pytest.raises(InputError, match=r"Mine\.value in .* loads code with"):
        assert run_cell(tmp_path, file.read_text()).key


def test_installed_modules_may_be_imported_by_name_and_other_plugins_may_not(tmp_path):
    assert planned(tmp_path, write(tmp_path / "mine.py", "__import__('math').pi")).method.value() > 3
    first, second = write(tmp_path / "a.py", name="a"), write(tmp_path / "b.py", imports="import raycl_plugin_a")
    with pytest.raises(InputError, match="beside it, and import a"):
        planned(tmp_path, first, second)


def test_a_package_that_imports_its_modules_by_name_is_in_the_key_whole(tmp_path):
    (package := tmp_path / "library" / "my_models").mkdir(parents=True)
    (package / "__init__.py").write_text("import importlib\nget = lambda name: importlib.import_module(name).VALUE")
    imports = f"import sys; sys.path.insert(0, {str(package.parent)!r}); import my_models"
    file, found = write(tmp_path / "mine.py", "my_models.get('my_models.first')", imports), {}
    for value in (1, 22):
        (package / "first.py").write_text(f"VALUE = {value}")
        run = planned(tmp_path, file)
        found[run.key] = run.method.value()
    assert list(found.values()) == [1, 22]


def test_a_helper_that_the_script_imported_before_an_edit_is_imported_again(tmp_path):
    (library := tmp_path / "library").mkdir()
    sys.path.insert(0, str(library))
    (library / "my_helper.py").write_text("VALUE = 1")
    importlib.import_module("my_helper")
    (library / "my_helper.py").write_text("VALUE = 22")
    assert planned(tmp_path, write(tmp_path / "mine.py", "VALUE", "from my_helper import VALUE")).method.value() == 22


@pytest.mark.parametrize("as_plugin", [True, False])
def test_a_helper_that_is_found_only_during_the_run_stores_nothing(as_plugin, tmp_path):
    (library := tmp_path / "library").mkdir()
    (library / "my_helper.py").write_text("VALUE = 1")
    grow = f"def grow(self): super().grow(); sys.path.insert(0, {str(library)!r}); import my_helper"
    file = write(tmp_path / "mine.py", f"0\n\n    {grow}", "import sys")
    run = planned(tmp_path, file) if as_plugin else run_cell(tmp_path, file.read_text())
    with pytest.raises(InputError, match="imports my_helper, which Python could not find"):
        finish(run)
    assert not run.output.run(run.key).steps()
