"""The Python API, methods from a user's own file, and `raycl init`."""

import json
import logging
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import raycl as package
from raycl import SweepFailed
from raycl.plan.file import SHIPPED, _parse, read_sweep
from raycl.plan.plan import make_plan
from tests.support import finish, raycl, run_of, sweep_values, work, write_sweep

EXAMPLE = Path(__file__).parents[1] / "examples/linear_probe.py"


def test_a_sweep_from_python_returns_its_frames(tmp_path):
    results = package.run_sweep(sweep_values(tmp_path, methods=["ncm", "lda"]), ["seeds=[0, 1]"], ray=False)
    assert (results.finished, len(results.steps), len(results.trials)) == (True, 2 * 2 * 3, 0)
    assert results.summary.last_mean.tolist() == pytest.approx(
        pd.read_csv(tmp_path / "test/summary.csv").last_mean.tolist()
    )
    assert package.read_results(results.folder).steps.equals(results.steps)
    assert len(results.matrix) == len(pd.read_csv(tmp_path / "test/matrix.csv")) > 0
    with pytest.raises(package.InputError, match="Did you mean lda"):
        package.run_sweep(sweep_values(tmp_path, methods=["ldaa"]))


def test_a_failed_run_raises_once_the_others_have_finished(tmp_path):
    methods = [{"name": "clap", "params": {"lr": 1e30}}, "ncm"]
    with pytest.raises(SweepFailed, match=r"clap on digits.*seed 0: The loss is not finite") as raised:
        package.run_sweep(sweep_values(tmp_path, methods=methods), ray=False)
    assert not raised.value.results.finished
    assert raised.value.results.summary.seeds.tolist() == [0, 1]


def test_a_missed_tolerance_fails_both_commands_and_the_api(tmp_path):
    def keys(published_last):
        published = {"source": "S", "tolerance": 1, "figures": {"ncm": published_last, "absent": 1}}
        return {"datasets": {"name": "digits", "tasks": 2, "train_per_class": 5}, "report": {"published": published}}

    with pytest.raises(SweepFailed, match="NOT within 1 of the published 5") as raised:
        package.run_sweep(sweep_values(tmp_path / "out", **keys(5)), ray=False)
    for last, status in ((5, 1), (float(raised.value.results.summary.last_mean[0]), 0)):
        assert raycl("run", write_sweep(tmp_path, **keys(last))).exit_code == status
        assert raycl("report", tmp_path / "out/test").exit_code == status


def test_a_sweeps_notes_reach_python_as_warnings(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("raycl"), "propagate", True)
    for methods in (["ncm", "lda"], ["ncm"]):
        package.run_sweep(sweep_values(tmp_path, methods=methods), ray=False)
    assert "This submission leaves out 1 of the runs" in caplog.text


def test_the_example_method_is_searched_and_beats_zero_shot(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLE.parents[1])
    schedule, _ = work(make_plan(read_sweep(EXAMPLE.with_suffix(".yaml"), [f"output={tmp_path}"])))
    zero_shot, probe = (finish(jobs[0].run)[-1].metrics["accuracy"] for jobs in schedule.finals.values())
    assert probe > zero_shot + 5


def test_editing_a_plugin_changes_its_own_runs_keys_alone(tmp_path):
    keys = []
    for source in (EXAMPLE.read_text(), EXAMPLE.read_text().replace("Adam", "SGD")):
        (file := tmp_path / EXAMPLE.name).write_text(source)
        keys.append([run_of(tmp_path, name, plugins=str(file)).key for name in ("linear_probe", "ncm")])
    assert (keys[0][0] != keys[1][0], keys[0][1] == keys[1][1]) == (True, True)


def test_init_writes_a_working_file_and_a_schema_that_fits_every_shipped_sweep(tmp_path):
    file = tmp_path / "mine.yaml"
    assert raycl("init", file).exit_code == 0
    assert "Runs to make, trials included: 17" in raycl("sweep", file, f"output={tmp_path}", "--dry-run").stdout
    file.write_text(edited := file.read_text() + "# mine\n")
    assert (raycl("init", file).exit_code, file.read_text()) == (2, edited)

    validator = jsonschema.Draft202012Validator(json.loads((tmp_path / "raycl.schema.json").read_text()))
    for sweep in [file, *SHIPPED.rglob("*.yaml")]:
        validator.validate(_parse(sweep.read_bytes()))
    for mistake in ({"sedes": 1}, {"methods": [{"name": "clap", "params": {"epochs": 0}}]}):
        assert not validator.is_valid(sweep_values(tmp_path) | mistake)


def test_the_table_says_which_data_each_method_keeps(tmp_path):
    methods = ["ncm", *({"name": name, "params": {"epochs": 1}} for name in ("clap", "clap_joint"))]
    package.run_sweep(sweep_values(tmp_path, methods=methods), ray=False)
    lines = (tmp_path / "test/table.md").read_text().splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in lines if line.startswith("|"))
    assert [row[header.index("Exemplars")] for row in rows] == ["0", "100", "all"]
