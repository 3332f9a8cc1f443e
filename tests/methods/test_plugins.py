"""Which code a plugin's run executes, and what its key covers."""

import pdb
import pickle
import sys
import traceback
from dataclasses import asdict, replace
from io import StringIO

import pytest

import raycl as package
from raycl.contract.toys import TINY
from raycl.errors import InputError
from raycl.methods import base
from raycl.methods.loading import registry
from raycl.methods.loading.importing import visible_to_pdb
from raycl.methods.loading.plugins import Plugin
from raycl.methods.loading.registry import built_in_methods, find_method, load_plugins
from raycl.store.keys import key_of
from tests.support import finish, plan_of, raycl, run_of

MINE = '''import raycl
from raycl.methods.families.closed_form.ncm import NearestClassMean
{imports}

class Mine(NearestClassMean, name="{name}"):
    """A user's own."""

    @staticmethod
    def value():
        return {value}
'''


def write(file, value=1, imports="", name="mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(MINE.format(value=value, imports=imports, name=name))
    return file


def planned(folder, *plugins, name="mine"):
    return run_of(folder / "out", name, dataset=TINY, plugins=list(map(str, plugins)))


def test_undoing_an_edit_runs_the_first_code_under_the_first_key(tmp_path):
    first, second, third = (planned(tmp_path, write(tmp_path / "mine.py", value)) for value in (1, 2, 1))
    assert [run.method.value() for run in (third, second, first)] == [1, 2, 1]
    assert first.key == third.key != second.key


def test_comments_docstrings_and_layout_are_no_part_of_the_key(tmp_path):
    before = planned(tmp_path, file := write(tmp_path / "mine.py")).key
    edited = "# Why.\n" + file.read_text().replace("A user's own.", "Mine.").replace("return 1", "return (\n1)")
    file.write_bytes(edited.replace("\n", "\r\n").encode("utf-8-sig"))
    assert planned(tmp_path, file).key == before


def test_runs_that_were_keyed_on_the_whole_text_are_found_even_after_a_comment(tmp_path):
    run = planned(tmp_path, file := write(tmp_path / "mine.py"))
    text = file.read_text()
    old = replace(run, inputs=replace(run.inputs, plugins=(replace(run.inputs.plugins[0], keyed_as=text),)))
    assert old.spec.source == key_of([text])  # as raycl 0.1 computed it
    finish(old)
    file.write_text(f"# Why.\n{text}")
    assert [planned(tmp_path, file).key for _ in range(2)] == [old.key] * 2
    assert planned(tmp_path, write(file, 2)).key != old.key


@pytest.mark.parametrize(
    ("plugin", "imports", "helper"),
    [
        ("mine.py", "from helper import VALUE", "helper.py"),
        ("mine.py", "import parts.helper; VALUE = parts.helper.VALUE", "parts/helper.py"),
        ("mine", "from .helper import VALUE", "mine/helper.py"),
        ("mine", "from helper import VALUE", "mine/helper.py"),
        ("mine", "from mine.parts.helper import VALUE", "mine/parts/helper.py"),
    ],
)
def test_helpers_travel_with_a_plugin_and_are_part_of_its_key(plugin, imports, helper, tmp_path):
    code, runs = tmp_path / "code", []
    write(code / (plugin if plugin.endswith(".py") else f"{plugin}/method.py"), "VALUE", imports)
    (code / helper).parent.mkdir(exist_ok=True)
    (code / helper).with_name("script.py").write_text("raise SystemExit")
    for text in ("VALUE = 1", "VALUE = 2", "VALUE = 1  # again"):
        (code / helper).write_text(text)
        runs.append(pickle.loads(pickle.dumps(planned(tmp_path, code / plugin))))
    code.rename(tmp_path / "gone")
    assert [run.method.value() for run in runs] == [1, 2, 1]
    assert runs[0].key == runs[2].key != runs[1].key

    entry, files = Plugin(**asdict(runs[1].plugins[0])).layout()  # as an exported model holds it
    for name, text in files.items():
        (file := tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    assert find_method("mine", [Plugin.read(tmp_path / "model" / entry)]).value() == 2


def test_editing_a_module_on_the_python_path_renews_the_key_and_stops_runs_planned_before(tmp_path, monkeypatch):
    (library := tmp_path / "library").mkdir()
    (library / "my_tools.py").write_text("from my_values import VALUE")
    (library / "my_values.py").write_text("VALUE = 1")
    monkeypatch.syspath_prepend(library)
    first = planned(tmp_path, file := write(tmp_path / "mine.py", "my_tools.VALUE", "import my_tools"))
    key = first.key
    (library / "my_values.py").write_text("VALUE = 22")
    second = planned(tmp_path, file)
    assert (second.method.value(), second.key != key) == (22, True)
    with pytest.raises(InputError, match="imports my_values, whose code here is not"):
        first.method.value()


def test_a_plugin_wins_a_built_in_name_in_its_own_sweep_alone(tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr(registry.log, "warning", lambda text, *parts: notes.append(text % parts))
    file = write(tmp_path / "mine.py", name="tsa")
    own, whole = plan_of(tmp_path, methods=["TSA", "tsa_mop"], datasets=[TINY], plugins=[str(file)]).experiments
    assert own.run({}, 0, "test").method.value() == 1
    assert notes == [f"{file} defines tsa, which is also the name of a built-in method. Yours is used."]
    staged = whole.run({}, 0, "test")
    assert staged.stage.method is built_in_methods()["tsa"] is find_method("tsa")
    assert staged.key == run_of(tmp_path, "tsa_mop", dataset=TINY).key


def test_an_imported_method_wins_too_and_has_keys_of_its_own(tmp_path, monkeypatch):
    built_in = run_of(tmp_path, "ncm", dataset=TINY).key
    monkeypatch.setitem(base.DEFINED, (__name__, "ncm"), None)  # removes the class below afterwards

    class Theirs(package.Method, name="ncm"):
        version = built_in_methods()["ncm"].version

    run = run_of(tmp_path, "ncm", dataset=TINY)
    assert (run.method, run.key != built_in) == (Theirs, True)


def test_raising_the_version_of_an_ancestor_or_an_inner_method_renews_the_key(tmp_path, monkeypatch):
    file = write(tmp_path / "mine.py")
    file.write_text(file.read_text() + "    version = 7\n")

    def keys():
        return planned(tmp_path, file).key, run_of(tmp_path, "tsa_mop", {"branches": 1}, TINY).key

    before = keys()
    for name in ("ncm", "mop"):
        monkeypatch.setattr(built_in_methods()[name], "version", 99)
    assert not set(keys()) & set(before)


def test_two_plugins_each_get_their_own_helper_of_one_name(tmp_path):
    late = "0\n\n    @staticmethod\n    def late():\n        import utils\n        return utils.VALUE"
    files = [write(tmp_path / name / f"{name}.py", late, name=name) for name in ("first", "second")]
    for value, file in enumerate(files):
        file.with_name("utils.py").write_text(f"VALUE = {value}")
    plugins = load_plugins(files)
    assert [method.late() for method in [find_method(name, plugins) for name in ("first", "second")]] == [0, 1]


def test_tracebacks_and_pdb_know_the_file(tmp_path):
    plugins, path = load_plugins([file := write(tmp_path / "mine.py", "1 / 0 or breakpoint()")]), list(sys.path)
    method = find_method("mine", plugins)
    with pytest.raises(ZeroDivisionError) as raised:
        method.value()
    frame = traceback.extract_tb(raised.tb)[-1]
    assert (frame.filename, frame.lineno, frame.line) == (str(file), 10, "return 1 / 0 or breakpoint()")
    debugger = pdb.Pdb(
        stdin=StringIO("b mine.py:10\nc\nq\n"), stdout=(shown := StringIO()), nosigint=True, readrc=False
    )
    with visible_to_pdb(plugins):
        debugger.runcall(lambda: method.value())
    assert sys.path == path
    debugger.clear_all_breaks()
    assert f"> {file}(10)value()" in shown.getvalue()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.py": "def"}, r"plugins\[0\]: importing it raised SyntaxError"),
        ({"__init__.py": "\nimport nowhere"}, r"No module named 'nowhere' \(.*__init__.py, line 2\)"),
        ({"notes.txt": ""}, "has no Python file"),
        (dict.fromkeys(["a.py", "b.py"], MINE.format(value=1, imports="", name="mine")), "both define mine"),
    ],
)
def test_a_faulty_folder_is_explained(files, message, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_plugins([tmp_path])


def test_a_plugins_methods_are_listed(tmp_path):
    file = write(tmp_path / "mine.py", name="my_own")
    assert "my_own: A user's own." in raycl("list", "methods", file).stdout
    assert {"my_own", "ncm"} <= set(raycl("list", "methods", "--plugin", file).stdout.split())
    assert "my_own" not in raycl("list", "methods").stdout
