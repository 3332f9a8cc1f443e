"""`references.bib`, and the citation of raycl itself."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from check_jsonschema.builtin_schemas import get_builtin_schema
from jsonschema import validate

from raycl import run_sweep
from raycl.data import registry
from raycl.data.benchmarks import Benchmark
from raycl.data.benchmarks.digits import BENCHMARK as DIGITS_BENCHMARK
from raycl.methods.loading.registry import built_in_methods
from raycl.plan.references import method_entries, references
from raycl.references import citation_key, entries_in, shipped_entries
from raycl.report.render.bibliography import bibliography
from raycl.report.results.stored import load_results
from raycl.store.folder import Folder
from raycl.store.output import Output
from raycl.store.sweeps import load_sweep
from tests.data.miniatures import miniature
from tests.support import DIGITS, plan_of, sweep_values

ROOT = Path(__file__).parents[2]
PLUGIN = '''
from raycl.methods.families.closed_form.ncm import {base}

class Mine({base}, name="mine"):
    r"""My method.

    {entry}
    """
'''
ENTRY = '@article{me2026,\n      author = {M{\\"u}ller, Ann},\n      title = {On {CLIP} at 50\\%}}'


def keys_in(text):
    return [citation_key(entry) for entry in entries_in(text)]


def test_every_built_in_method_and_benchmark_has_an_entry():
    assert [name for name, method in built_in_methods().items() if not method_entries(method)] == []
    assert [name for name, benchmark in registry.benchmarks().items() if not entries_in(benchmark.bibtex)] == []


def test_a_methods_entry_has_the_first_author_that_its_docstring_names():
    for name, method in built_in_methods().items():
        source = re.search(r"\n\s*\n\s*(\w+) et al\.", method.__doc__)
        if source:
            authors = [re.search(r"author = \{(.*?)( and |\},)", entry)[1] for entry in method_entries(method)]
            assert any(author.endswith(source[1]) for author in authors), name


@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs BibTeX")
def test_bibtex_reads_the_shipped_entries_without_a_warning(tmp_path):
    for kind in ("methods", "datasets"):
        shutil.copy(ROOT / f"raycl/references/{kind}.bib", tmp_path)
    (tmp_path / "paper.aux").write_text("\\citation{*}\n\\bibstyle{plain}\n\\bibdata{methods,datasets}\n")
    done = subprocess.run(["bibtex", "paper"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Warning" not in done.stdout, done.stdout
    entries = {entry for kind in ("methods", "datasets") for own in shipped_entries(kind).values() for entry in own}
    assert (tmp_path / "paper.bbl").read_text().count("\\bibitem") == len(entries)


def test_a_report_cites_each_source_once_and_a_plugins_citation_redoes_no_run(tmp_path):
    plugin, base = tmp_path / "mine.py", built_in_methods()["ncm"].__name__
    sweep = sweep_values(tmp_path / "out", methods=["zero_shot", "ncm", "mine"], plugins=[str(plugin)])
    plugin.write_text(PLUGIN.format(base=base, entry=""))
    before = run_sweep(sweep, ray=False)
    plugin.write_text(PLUGIN.format(base=base, entry=ENTRY))
    after = run_sweep(sweep, ray=False)

    text = (tmp_path / "out/test/references.bib").read_text("utf-8")
    assert keys_in(text) == ["thengane2022clip", "alpaydin1998optical", "zhou2024revisiting", "me2026", "raycl"]
    assert "% ncm, mine\n@article{zhou2024revisiting," in text
    assert '@article{me2026,\n  author = {M{\\"u}ller, Ann},\n  title = {On {CLIP} at 50\\%}}\n' in text
    assert list(after.steps["run_folder"]) == list(before.steps["run_folder"])

    output = Output(Folder.at(str(tmp_path / "out")))
    record = load_sweep(output.sweep("test"))
    unrecorded = [row.model_copy(update={"references": None, "label": "a\n@b{c,"}) for row in record.rows]
    text = bibliography(load_results(output, record.model_copy(update={"rows": unrecorded})))
    assert keys_in(text) == ["raycl"]
    assert text.endswith("% Submit the sweep again to add the sources of these rows: a b{c,\n")


def test_parts_retention_and_a_packages_benchmark_are_cited_and_own_data_is_not(tmp_path, monkeypatch):
    moths = Benchmark("moths", "Moths.", DIGITS_BENCHMARK.open, bibtex="@misc{moths2026, title = {Moths}}")
    known = registry.benchmarks() | {"moths": moths}
    monkeypatch.setattr(registry, "benchmarks", lambda: known)
    own = {"name": "pets", "root": str(miniature("cub200", tmp_path)["root"]), "classes": 2, "tasks": 1}
    joined = {"name": "joined", "parts": [own, DIGITS]}
    [experiment] = plan_of(tmp_path, datasets=[joined], retention=[{"name": "moths"}]).experiments
    cited = {name: list(map(citation_key, entries)) for name, entries in references(experiment).items()}
    assert cited == {"ncm": ["zhou2024revisiting"], "digits": ["alpaydin1998optical"], "moths": ["moths2026"]}


def test_an_entry_whose_braces_do_not_close_is_left_out():
    assert entries_in("mail me@home{a, b}\n@misc{a, title = {A}}\n@misc{b, title = {B}") == ["@misc{a, title = {A}}"]


def test_the_citation_file_is_valid_and_every_file_names_one_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    validate(citation, get_builtin_schema("citation-file-format"))
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    [entry] = shipped_entries("methods")["raycl"]
    assert citation["version"] == version
    assert f"version {version}}}" in entry and citation["title"] in entry
    assert re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1] == version
