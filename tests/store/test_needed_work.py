"""No command deletes or overwrites what a report needs, or what the user wrote."""

import shutil
from unittest import mock

import pytest

from raycl import read_results
from raycl.run import loop
from tests.export.support import contents
from tests.support import raycl, write_sweep

DATA = {
    "name": "digits",
    "tasks": 2,
    "subset": ["one", "two", "three", "four", "five", "six"],
    "train_per_class": 10,
    "test_per_class": 4,
}
SEARCHED = {"name": "lda", "search": "default"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("needed")
    with mock.patch("raycl.report.write.list_plots", return_value=[]):
        assert (
            raycl("run", write_sweep(folder, methods=[SEARCHED], datasets=[DATA], search={"trials": 2})).exit_code == 0
        )
    return folder / "out"


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out")


@pytest.fixture
def submit(out, tmp_path):
    file = write_sweep(tmp_path, methods=[SEARCHED], datasets=[DATA], search={"trials": 2})

    def run(*arguments, status=0):
        result = raycl("run", file, *arguments)
        assert result.exit_code == status, result.output

    return run


def work(out):
    """The files of all runs, studies and features."""
    return {path: data for path, data in contents(out / "store").items() if len(path.parts[-2:][0]) == 20}


def survives_cleaning(before, out):
    assert raycl("clean", out, "--yes").exit_code == 0
    return before.items() <= work(out).items()


@pytest.mark.parametrize(
    "change",
    [
        "datasets.0.scenario=task",
        "datasets.0.order_seed=7",
        "datasets.0.base=4",
        "datasets.0.templates=['a {}']",
        "precision=bf16",
        "search.trials=1",
        "methods=[{name: ncm, label: lda}]",
    ],
)
def test_a_submission_under_other_conditions_keeps_the_earlier_report_and_its_runs(out, submit, change):
    before, table = work(out), (out / "test/table.md").read_bytes()
    submit(change)
    assert [(copy / "table.md").read_bytes() for copy in out.glob("test@*")] == [table]
    assert survives_cleaning(before, out)


def test_runs_of_a_methods_earlier_settings_are_freed(out, submit):
    before = work(out)
    submit("methods=[{name: lda, search: {shrinkage: [0.3, 0.4]}}]")
    assert not list(out.glob("test@*"))
    assert not survives_cleaning(before, out)


def test_a_report_whose_sweep_json_is_missing_keeps_its_runs_and_is_not_replaced(out, submit):
    before, table = work(out), (out / "test/table.md").read_bytes()
    (out / "test/sweep.json").unlink()
    assert survives_cleaning(before, out)
    submit("methods=[ncm]")
    assert [(copy / "table.md").read_bytes() for copy in out.glob("test@*")] == [table]
    assert survives_cleaning(before, out)


def test_a_sweep_in_a_subfolder_keeps_its_runs_and_opens(out):
    before = work(out)
    moved = shutil.move(out / "test", out / "archive/2026/test")
    assert survives_cleaning(before, out)
    assert read_results(moved).finished


def test_a_sweep_that_left_the_output_keeps_its_runs_until_it_is_deleted(out, submit, tmp_path):
    submit()
    before = work(out)
    (out / "test").rename(tmp_path / "archived")
    submit("methods=[ncm]")
    assert survives_cleaning(before, out)
    shutil.rmtree(tmp_path / "archived")
    assert not survives_cleaning(before, out)


@pytest.mark.parametrize("linked", ["store", "store/runs"])
def test_outputs_that_share_a_store_keep_each_others_runs(out, submit, tmp_path, linked):
    (link := tmp_path / "far/away" / linked).parent.mkdir(parents=True)
    link.symlink_to(out / linked)
    submit(f"output={(other := tmp_path / 'far/away')}", "methods=[ncm]")
    before = work(out)
    for folder in (out / "test", other / "test"):  # as on another disk, which no hard link reaches
        (folder / "copy").write_bytes((folder / "sweep.json").read_bytes())
        (folder / "copy").replace(folder / "sweep.json")
    assert survives_cleaning(before, out)
    assert raycl("clean", other, "--yes").exit_code == 0
    assert work(out) == before

    other.rename(tmp_path / "unmounted")
    result = raycl("clean", out, "--yes")
    assert (result.exit_code, str(other) in result.stderr, work(out)) == (2, True, before)


def test_a_rerun_keeps_the_checkpoints_that_another_sweep_asked_for(out, submit, tmp_path):
    folder = read_results(out / "test").steps.run_folder[0]
    before = work(out)
    submit("name=lean", "checkpoints=last", "--rerun", "lda")
    assert work(out) != before
    assert raycl("export", folder, tmp_path / "model", "--step", 1).exit_code == 0
    assert len(list(out.glob("store/runs/*"))) == 3


@pytest.mark.parametrize(("ending", "status"), [(KeyboardInterrupt, 130), (ValueError, 1)])
def test_a_rerun_that_does_not_finish_leaves_the_stored_run_whole(out, submit, ending, status):
    before, commit = work(out), loop.commit_step

    def end_after_one_step(*arguments):
        commit(*arguments)
        raise ending

    with mock.patch.object(loop, "commit_step", end_after_one_step):
        submit("name=other", "--rerun", "lda", status=status)
    assert (work(out), read_results(out / "test").finished) == (before, True)
    submit("name=other")
    raycl("clean", out, "--yes")
    assert len(list(out.glob("store/runs/*"))) == 3


def test_a_sweep_that_has_lost_a_step_is_not_finished(out):
    results = read_results(out / "test")
    (out / results.steps.run_folder[0] / "step-002.json").unlink()
    assert (results.finished, read_results(out / "test").finished) == (True, False)


@pytest.mark.parametrize("name", ["results.csv", "report.json", "tables/accuracy.tex"])
def test_a_report_elsewhere_overwrites_no_file_of_the_users(out, tmp_path, name):
    (file := tmp_path / "paper" / name).parent.mkdir(parents=True)
    file.write_text("mine")
    result = raycl("report", out / "test", "--to", tmp_path / "paper")
    assert (result.exit_code, name in result.stderr) == (2, True)
    assert list(contents(tmp_path / "paper").values()) == [b"mine"]


def test_a_report_elsewhere_replaces_its_own_files_until_one_is_edited(out, tmp_path):
    command = ["report", out / "test", "--to", paper := tmp_path / "paper"]
    assert [raycl(*command, *options).exit_code for options in ([], ["--brief"])] == [0, 0]
    (paper / "tables/accuracy.tex").write_text("edited")
    before = contents(paper)
    assert (raycl(*command).exit_code, contents(paper)) == (2, before)


def test_a_sweep_named_after_a_folder_of_the_users_sets_their_files_aside(out, submit):
    (out / "paper").mkdir()
    (out / "paper/results.csv").write_text("mine")
    submit("name=paper")
    assert [file.read_text() for file in out.glob("paper@*/results.csv")] == ["mine"]
