"""What a user gets: the sweeps, the commands in the docs, and the wheel."""

import os
import re
import shlex
import subprocess
import sys
from unittest import mock

import pytest
import typer
from PIL import Image

from raycl import run_sweep
from raycl.cli.app import app
from raycl.methods.base import DEFINED
from raycl.methods.loading.registry import built_in_methods, find_method
from raycl.plan.file import SHIPPED, _parse, read_sweep, sweep_from
from raycl.plan.plan import make_plan
from tests.export.support import export
from tests.l4 import too_large_for_an_l4
from tests.methods.test_catalogue import facts
from tests.miniature_backbones import transformers_backbone
from tests.on_ray.harness import ROOT
from tests.shipped import SWEEPS, brief_method, keys_of, overrides, small_dataset
from tests.support import finish, run_of

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("benchmarks/*.md"))]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("miniatures")


def page_name(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Shared, so that a run which several sweeps have is made once."""
    return str(tmp_path_factory.mktemp("shipped"))


@pytest.mark.parametrize("name", SWEEPS)
def test_a_shipped_sweep_plans_fits_the_gpu_and_quotes_figures_for_its_own_columns(name, data, tmp_path):
    keys = keys_of(name, data) | {"output": str(tmp_path), "seeds": [0]}
    if name == "checks/dinov2.yaml":  # planning would download this model, to read its shape
        keys["backbone"]["model"] = transformers_backbone(tmp_path / "model")
        del keys["report"]["published"][0]["backbone"]
    plan = make_plan(sweep_from(keys))
    for entry in plan.file.report.published:
        column = [
            each
            for each in plan.experiments
            if entry.backbone in (None, each.weights.label)
            and entry.dataset in (None, each.column.label)
            and entry.tasks in (None, each.column.tasks)
        ]
        assert column, entry.source
        if name.startswith(("clap", "tsa_mop", "leaderboard")):  # other sweeps also quote methods that they do not run
            assert set(entry.figures) <= {each.variant.label for each in column}
    assert not too_large_for_an_l4(plan)
    assert f"sweeps/{name}" in (SHIPPED / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", SWEEPS)
def test_a_shipped_sweep_runs_when_shrunk(name, data, store):
    """Every method runs on the first dataset, and the first method on the others."""
    keys = keys_of(name, data)
    datasets, methods = list(map(small_dataset, keys["datasets"])), list(map(brief_method, keys["methods"]))
    small = overrides(output=store, backbone="demo-digits", seeds=[0], resources={}, search={"trials": 2})
    small += overrides(retention=[entry | {"test_per_class": 1} for entry in keys.get("retention", ())])
    for rows, columns in ((methods, datasets[:1]), (methods[:1], datasets[1:])):
        if not columns:
            continue
        own = [*small, *overrides(methods=rows, datasets=columns)]
        results = run_sweep(SHIPPED / name, own, ray=False)
        assert results.finished
        assert len(results.summary) >= len(rows) * len(columns)
        assert results.summary["last_mean"].notna().all()
        for figure in keys.get("report", {}).get("plots", ()):
            assert results.steps[figure].notna().any()


@pytest.mark.parametrize(("name", "has_text"), [("clip", True), ("vision", False)])
def test_a_leaderboard_has_every_method_that_its_backbone_can_run_and_searches_each(name, has_text):
    rows = {entry.name: bool(entry.search) for entry in read_sweep(SHIPPED / f"leaderboard/{name}.yaml", ()).methods}
    methods = {own: method for own, method in built_in_methods().items() if has_text or "text" not in facts(method)[0]}
    assert rows == {own: bool(method.space) for own, method in methods.items()}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_a_pages_links_commands_and_sweep_files_are_valid(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    assert not re.search(r"!\[[^\]]*\]\(https?:|<(img|script|link|iframe)\b", text), "the site loads no other host"

    commands = typer.main.get_command(app).commands
    lines = "\n".join(blocks(page, r"\w*")).replace("\\\n", " ").replace("python -m raycl.sweep", "raycl sweep")
    for name, rest in re.findall(r"(?m)(?:^|-- |-m |bin/)raycl ([\w-]+)(.*)$", lines):
        given = commands[name].make_context(name, shlex.split(rest, comments=True)).params
        if str(given.get("file")).startswith(("sweeps/", "examples/")) and name != "test-method":
            read_sweep(ROOT / given["file"], given.get("overrides") or ())

    for block in blocks(page, "yaml"):
        if re.search(r"(?m)^(datasets|methods):", block):
            sweep = sweep_from({"datasets": {"name": "digits", "tasks": 2}, "methods": "ncm"} | _parse(block))
            for entry in sweep.methods if not sweep.plugins else ():
                if entry.name:
                    given = {*entry.params, *entry.grid, *entry.search} - {"default"}
                    assert given <= set(find_method(entry.name).Settings.model_fields)


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """With the files that the pages' examples name."""
    folder = tmp_path_factory.mktemp("reader")
    finish(run := run_of(folder / "out", "ncm"))
    export(run, folder / "my_model")
    Image.new("RGB", (32, 32), "grey").save(folder / "cat.jpg")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=page_name)
def test_a_pages_python_examples_run(page, readers_folder, monkeypatch):
    monkeypatch.chdir(readers_folder)
    monkeypatch.setenv("RAYCL_OUTPUT", str(readers_folder / "results"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{readers_folder / 'mlflow.db'}")
    with mock.patch.dict(DEFINED):  # other tests must not find the examples' methods
        for example in blocks(page, "python"):
            exec(example, {"__name__": "example"})


def test_a_wheel_runs_a_shipped_sweep_outside_the_checkout(tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--target", tmp_path / "site", ROOT], check=True)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "RAYCL_OUTPUT": str(tmp_path / "out")}
    script = (
        "import raycl, raycl.cli.app as cli; print(raycl.__file__); cli.app(['init'], standalone_mode=False);"
        "cli.main(['run', 'sweeps/quickstart.yaml', 'methods=[lda]'])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert (tmp_path / "out/quickstart/summary.csv").exists()
    assert "hayes2020lifelong" in (tmp_path / "out/quickstart/references.bib").read_text("utf-8")
