import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from raycl.report.earlier import keep_earlier
from raycl.report.write import write_report
from tests.support import raycl, write_sweep


def files_in(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_real_run_ends_with_the_whole_report(tmp_path, drawn):
    done = raycl("run", write_sweep(tmp_path, methods=["zero_shot", "ncm"], seeds=[0, 1]))
    assert done.exit_code == 0, done.output
    folder = tmp_path / "out/test"
    tables = {"accuracy", "baseline", "transfer", "forgetting", "calibration", "novelty", "cost", "fingerprints"}
    assert {file.stem for file in folder.glob("tables/*")} == tables
    last = pd.read_csv(folder / "summary.csv")["last_mean"]
    assert pd.read_csv(folder / "tables/accuracy.csv")["digits, 3 tasks: Last"].tolist() == pytest.approx(list(last))
    assert f"{last[1]:.2f} ± 0.00" in done.output
    assert "test is finished: 4 of 4 final runs (12 of 12 task steps)." in raycl("status", folder).output

    assert "Train (s)" not in pd.read_csv(folder / "tables/baseline.csv")
    assert raycl("report", folder, "--cost").exit_code == 0
    accuracy, baseline = (pd.read_csv(folder / f"tables/{name}.csv") for name in ("accuracy", "baseline"))
    assert baseline["Train (s)"].tolist() == accuracy["Train (s)"].tolist()[1:]


def test_a_real_sweep_has_its_grid_matrix_losses_predictions_and_verdicts_in_the_report(tmp_path, drawn):
    published = {"source": "S", "tolerance": 100, "figures": {"zero_shot": 50}}
    methods = ["zero_shot", {"name": "clip_adapter", "params": {"epochs": 2}, "grid": {"lr": [0.01, 0.1]}}]
    datasets = [{"name": "digits", "base": 4, "increment": 3, "train_per_class": 5}]
    keys = {"methods": methods, "datasets": datasets, "predictions": True, "report": {"published": published}}
    done = raycl("run", write_sweep(tmp_path, **keys))
    assert done.exit_code == 0, done.output
    assert "is within 100 of the published 50 (S)" in done.output.splitlines()[-1]
    folder = tmp_path / "out/test"
    steps, summary, matrix, losses, classes, predictions = (
        pd.read_csv(folder / f"{name}.csv")
        for name in ("results", "summary", "matrix", "losses", "classes", "predictions")
    )
    assert set(steps["scenario"]) == set(summary["scenario"]) == {"class"}
    assert summary["params.lr"].tolist()[1:] == [0.01, 0.1]
    assert "digits, B4 Inc3: Last" in pd.read_csv(folder / "tables/accuracy.csv")
    assert {"plots/grid-lr-digits-3", "plots/losses-digits-3", "plots/classes-digits-3"} <= set(drawn)

    def by_step(frame, column):
        return frame.groupby(["label", "step"], sort=False)[column].mean().tolist()

    assert by_step(matrix, "accuracy") == pytest.approx(steps["task_mean_accuracy"].tolist())
    assert by_step(classes, "accuracy") == pytest.approx(steps["mean_class_recall"].tolist())
    predictions["right"] = 100 * (predictions["class"] == predictions["predicted"])
    assert by_step(predictions, "right") == pytest.approx(summary["last_mean"].tolist())
    assert {"loss", "lr"} <= set(losses["name"]) and set(losses["step"]) == {1, 2, 3}

    page = (folder / "report.html").read_text("utf-8")
    assert f"raycl export {steps['run_folder'][0]} model-zero_shot" in page
    assert re.search(r"Warning for clip_adapter .* on digits, B4 Inc3: .*updates", page)


@pytest.mark.parametrize("state", ["finished", "stopped"])
@pytest.mark.parametrize("delete", [False, True])
def test_a_damaged_run_is_called_damaged(store, drawn, state, delete):
    record = store.sweep(store.row("hurt", seeds=[0]), store.row("half"), state=state)
    for row in record.rows:
        manifest = store.root / "store/runs" / row.runs[0].key / "step-001.json"
        manifest.unlink() if delete else manifest.write_text("{")
    done = raycl("report", store.root / "test")
    assert "Damaged: hurt on digits, 2 tasks, seed 0" in done.output
    for file in ("table.md", "report.html"):
        text = (store.root / "test" / file).read_text("utf-8")
        assert "not run" not in text and "1 of 2 seeds, 1 damaged" in text and "Submit the sweep again" in text


def test_control_characters_do_not_reach_the_terminal(store, drawn):
    label = "a\x1b[2J\x9b\rb"
    store.sweep(store.row(label, dataset=label, backbone=label, cautions=[label], stored={1: 0}, errors={1: label}))
    output = raycl("report", store.root / "test").output
    assert "a[2Jb" in output
    assert set("\x1b\x9b\r").isdisjoint(output + (store.root / "test/table.md").read_text("utf-8"))


def test_a_narrower_submission_keeps_the_full_report_once_and_says_where(tmp_path, drawn):
    file, out = write_sweep(tmp_path, methods=["zero_shot", "ncm"]), tmp_path / "out"
    assert raycl("run", file).exit_code == 0
    full = files_in(out / "test")
    done = raycl("run", file, "methods=[ncm]")
    [kept] = out.glob("test@*")
    assert str(kept) in done.output
    assert {**files_in(kept), "sweep.json": b""} == {**full, "sweep.json": b""}
    assert pd.read_csv(out / "test/summary.csv")["label"].tolist() == ["ncm"]
    assert "zero_shot" in raycl("report", kept).output
    for overrides in ([], ["methods=[zero_shot]"]):
        assert raycl("run", file, *overrides).exit_code == 0
    assert list(out.glob("test@*")) == [kept]


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"seeds": [0]}, True),
        ({"fingerprint": "fewer images"}, True),
        ({"scored_on": "validation", "spec": {"scored_on": "validation"}}, True),
        ({"seeds": [0, 1, 2]}, False),
        ({"spec": {"settings": {"lr": 9}}}, False),
    ],
)
def test_only_a_submission_that_drops_runs_from_the_tables_keeps_a_copy(store, change, kept):
    record = store.sweep(store.row("a"))
    note = keep_earlier(store.output, record.model_copy(update={"rows": [store.row("a", **change)]}))
    assert bool(note) == bool(list(store.root.glob("test@*"))) == kept


def test_only_plots_that_changed_are_drawn_again(store, drawn):
    rows = [store.row("a"), store.row("a", tasks=3)]
    write_report(store.output, record := store.sweep(*rows))
    before, folder = files_in(store.root / "test"), store.root / "test"
    drawn.clear()
    write_report(store.output, record)
    assert (drawn, files_in(folder)) == ([], before)

    (folder / "plots/matrix-digits-2.png").write_bytes(b"damaged")
    write_report(store.output, store.sweep(rows[0], store.row("a", tasks=3, seeds=range(3))))
    assert {name for name in drawn if not name.endswith("-3")} == {"curves", "plots/matrix-digits-2"}
    assert files_in(folder)["plots/matrix-digits-2.png"] == before["plots/matrix-digits-2.png"]


def test_a_new_report_deletes_the_old_ones_files_and_no_others(store, drawn):
    write_report(store.output, store.sweep(store.row("a"), store.row("b"), studies=[store.study("a")]))
    (store.root / "test/plots/mine.png").write_bytes(b"mine")
    write_report(store.output, store.sweep(store.row("c", stored={0: 0, 1: 0}), state="stopped"))
    left = files_in(store.root / "test")
    assert [name for name in left if name.endswith((".png", ".pdf"))] == ["plots/mine.png"]
    assert "tables/baseline.tex" not in left
    assert b"not run" in left["table.md"]


def test_a_plot_that_fails_loses_nothing_else_and_leaves_no_stale_picture(store, drawn, monkeypatch):
    write_report(store.output, store.sweep(store.row("a")))
    store.sweep(store.row("b"))
    monkeypatch.setattr("raycl.report.plots.draw.render", lambda plot: 1 / 0)
    done, folder = raycl("report", store.root / "test"), store.root / "test"
    assert done.exit_code == 0
    assert "curves.png could not be drawn (ZeroDivisionError" in done.output
    assert pd.read_csv(folder / "summary.csv")["label"].tolist() == ["b"]
    assert not list(folder.rglob("*.png"))
    assert "could not be drawn" in (folder / "report.html").read_text("utf-8")


def test_an_unchanged_report_imports_nothing_heavy(store, drawn):
    write_report(store.output, store.sweep(store.row("a")))
    script = (
        "import sys; from raycl.cli.results import report; from raycl.cli.watching import status;"
        " status(sys.argv[1]); report(sys.argv[1:]);"
        "assert not (found := {'torch', 'ray', 'mlflow', 'matplotlib', 'optuna'} & sys.modules.keys()), found"
    )
    subprocess.run([sys.executable, "-c", script, store.root / "test"], check=True, capture_output=True)


def test_several_sweeps_finished_or_not_make_one_report_elsewhere(store, drawn):
    store.sweep(store.row("Zero", method="zero_shot"), store.row("LDA", method="lda"), name="a")
    store.sweep(store.row("new", stored={1: 1}), name="b", state="running")
    done = raycl("report", store.root / "a", f"{store.root}/b/", store.root / "a", "--baseline", "lda")
    assert done.exit_code == 0, done.output
    assert list(files_in(store.root / "a")) == ["sweep.json"]
    summary = pd.read_csv(store.root / "a+b/summary.csv")
    assert dict(zip(summary["label"], summary["seeds"], strict=True)) == {"Zero": 2, "LDA": 2, "new": 1}
    assert "Difference from LDA" in (store.root / "a+b/tables/baseline.md").read_text("utf-8")


def test_chosen_rows_go_to_a_folder_of_their_own_in_the_order_given(store, drawn, tmp_path):
    store.sweep(*map(store.row, "abc"))
    (tmp_path / "link").symlink_to(store.root / "test")
    assert raycl("report", tmp_path / "link", "--only", "C", "--only", "a", "--to", tmp_path / "paper").exit_code == 0
    assert pd.read_csv(tmp_path / "paper/tables/accuracy.csv")["Method"].tolist() == ["c", "a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["test", "--baseline", "frist"], "Did you mean first?"),
        (["test", "--baseline", "ncm"], "could mean first or unrun"),
        (["test", "--baseline", "unrun"], "has no finished run"),
        (["test", "--only", "first"], "Give --to FOLDER"),
        (["test", "--only", "first", "--to", "test"], "is a sweep's folder"),
        (["test", "other", "--to", "other"], "is a sweep's folder"),
        (["test", "--to", "test/sweep.json"], "is a file"),
        (["test", "nowhere"], "is not a sweep's folder"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(store, monkeypatch, arguments, message):
    store.sweep(store.row("first"), store.row("unrun", stored={0: 0, 1: 0}))
    store.sweep(store.row("second"), name="other")
    monkeypatch.chdir(store.root)
    before = files_in(store.root)
    done = raycl("report", *arguments)
    assert (done.exit_code, files_in(store.root)) == (2, before)
    assert message in done.output


def test_a_folder_copied_without_its_store_keeps_its_report(store, drawn, tmp_path):
    write_report(store.output, store.sweep(store.row("a"), state="failed"))
    copy = shutil.copytree(store.root / "test", tmp_path / "copy")
    for command in ("report", "status"):
        done = raycl(command, copy)
        assert (done.exit_code, files_in(copy)) == (2, files_in(store.root / "test"))
        assert "Copy the whole output" in done.output


def test_status_shows_what_is_done_running_and_failed(store):
    study = store.study("searching", trials=4).model_copy(update={"budget": 30, "winner": None})
    store.sweep(
        store.row("done"),
        store.row("mixed", seeds=range(4), tasks=3, stored={1: 2, 2: 1, 3: 0}, errors={2: "Out of memory."}),
        store.row("searching", stored={0: 0, 1: 0}, study=study.key),
        studies=[study],
        state="running",
    )
    done = raycl("status", store.root / "test")
    assert done.exit_code == 0
    for text in (
        "test is running: 4 of 30 trials, 3 of 8 final runs (10 of 20 task steps).",
        "seed 1 after task 2; seed 2 failed after task 1; 1 seed with no step yet",
        "4 of 30, 1 failed",
        "Failed: mixed on digits, 3 tasks, seed 2: Out of memory.",
        "submit the same command again",
    ):
        assert text in done.output
    assert list(files_in(store.root / "test")) == ["sweep.json"]
