"""`raycl clean` and `raycl pack`."""

import os
import shutil
from unittest import mock

import pandas as pd
import pytest

from raycl import read_results
from raycl.run import loop
from raycl.run.claims import claiming
from raycl.store.cleaning import Stock
from tests.export.support import contents
from tests.support import finish, raycl, run_of, write_sweep

DATA = {"name": "digits", "tasks": 2, "classes": 4, "train_per_class": 4, "test_per_class": 4}
STAGED = {"name": "tsa_mop", "params": {"epochs": 1, "pseudo_features": 8}}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """An output with two sweeps. `gone` alone has an `lda` run and the features in half precision."""
    folder = tmp_path_factory.mktemp("clean")
    file = write_sweep(folder, methods=["ncm", STAGED], datasets=[DATA], predictions=True)
    with mock.patch("raycl.report.write.list_plots", return_value=[]):
        assert raycl("run", file).exit_code == 0
        assert raycl("run", file, "name=gone", "methods=[lda]", "precision=bf16").exit_code == 0
    return folder


@pytest.fixture
def out(original, tmp_path):
    write_sweep(tmp_path, methods=["ncm", STAGED], datasets=[DATA], predictions=True)
    return shutil.copytree(original / "out", tmp_path / "out")


def stored(out):
    return {kind: len(list(out.glob(f"store/{kind}/*"))) for kind in ("runs", "features")}


def test_it_lists_sweeps_and_removes_only_what_none_refers_to_and_only_with_yes(out, tmp_path):
    before = contents(out)
    assert "Nothing to remove" in raycl("clean", out, "--yes").stdout
    assert contents(out) == before
    assert raycl("sync", out).exit_code == 0
    shutil.rmtree(out / "gone")
    before, linked = contents(out), set(out.glob("mlartifacts/test/**/*.safetensors"))

    listed = raycl("clean", out).stdout
    assert [line.split()[:3] for line in listed.splitlines() if line.startswith(("test", "runs"))] == [
        ["test", "finished", "3"],  # with the first stage
        ["runs", "lda", "1"],
    ]
    assert (contents(out), "Add --yes" in listed) == (before, True)

    assert raycl("clean", out, "--yes").exit_code == 0
    assert stored(out) == {"runs": 3, "features": 1}
    assert set(out.glob("mlartifacts/**/*.safetensors")) == linked != set()
    planned = raycl("sweep", tmp_path / "sweep.yaml", "--dry-run").stdout
    assert "Runs to make, trials included: 0" in planned


def test_it_removes_old_files_that_no_manifest_names(out):
    run = next(out.glob("store/runs/*"))
    old, young = ([run / f".{age}.partial", run / f"step-001-{age * 16}.safetensors"] for age in "01")
    for file in [*old, *young]:
        file.write_bytes(b"left behind")
    for file in [*old, *run.glob("step-*.json"), *run.glob("step-002-*")]:
        os.utime(file, (0, 0))
    before = set(run.iterdir())
    raycl("clean", out, "--yes")
    assert before - set(run.iterdir()) == set(old)


def test_a_sweep_that_runs_or_was_stopped_keeps_what_it_has_not_recorded(out, tmp_path):
    """Its first stage and its features are named by no file yet."""
    shutil.rmtree(out / "gone")
    commit, learned = loop.commit_step, []

    def clean_at_each_step(run, earlier, step):
        learned.append(step.step)
        won = commit(run, earlier, step)
        assert raycl("clean", out, "--yes").exit_code == 0
        if len(learned) == 1:
            raise KeyboardInterrupt
        return won

    command = ["run", tmp_path / "sweep.yaml", "name=new", "seeds=[1]", "precision=fp16"]
    with mock.patch.object(loop, "commit_step", clean_at_each_step):
        assert raycl(*command).exit_code == 130
        assert "may need them" in raycl("clean", out, "--yes").stdout
        assert raycl(*command).exit_code == 0
    assert len(learned) == 3 * 2
    assert stored(out) == {"runs": 6, "features": 2}
    assert not list(out.glob("store/claims/*"))


def test_a_sweep_that_starts_during_cleaning_keeps_the_old_runs_that_it_could_use(out):
    finish(run := run_of(out, "lda", dataset=DATA))
    stock = Stock(run.output)
    assert [item.folder.name for item in stock.unused] == [run.key]
    with claiming(run.output, "new", [run_of(out, "lda", {"shrinkage": 0.5}, DATA)]):
        assert stock.clean() == Stock(run.output).unused == []
    assert len(Stock(run.output).clean()) == 1


@pytest.mark.parametrize("pattern", ["test/sweep.json", "store/runs/*/run.json"])
def test_damage_that_hides_what_is_needed_stops_it(out, pattern):
    next(out.glob(pattern)).write_text("")
    before, result = contents(out), raycl("clean", out, "--yes")
    assert (result.exit_code, "damaged" in result.stderr, contents(out)) == (2, True, before)


def test_it_refuses_what_is_no_output(out, tmp_path):
    assert f"Give {out}." in raycl("clean", out / "test", "--yes").stderr
    assert "holds no store" in raycl("clean", tmp_path, "--yes").stderr


def test_a_pack_has_no_tensors_and_reports_like_its_sweep(out, tmp_path):
    pack, expected = tmp_path / "elsewhere/pack", read_results(out / "test").steps.drop(columns="run_folder")
    assert "results of 2 runs" in raycl("pack", out / "test", pack).stdout
    assert "exists already" in raycl("pack", out / "test", pack).stderr
    assert "inside" in raycl("pack", out / "test", out / "test/pack").stderr
    table = (out / "test/table.md").read_bytes()
    shutil.rmtree(out)

    assert (len(list(pack.rglob("*.safetensors"))), len(list(pack.rglob("*.npz")))) == (0, 4)
    pd.testing.assert_frame_equal(read_results(pack).steps.drop(columns="run_folder"), expected)
    (pack / "table.md").unlink()
    assert raycl("report", pack).exit_code == 0
    assert (pack / "table.md").read_bytes() == table
    assert "packed sweep" in raycl("export", next(pack.glob("store/runs/*")), tmp_path / "model").stderr
    assert "results of 2 runs" in raycl("pack", pack, tmp_path / "again").stdout
