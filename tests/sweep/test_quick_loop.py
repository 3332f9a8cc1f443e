"""`raycl run` as someone who develops a method uses it: its flags, logs, failures and stalls."""

import json
import re
import time

import pandas as pd

from raycl.store.folder import Folder
from raycl.store.sweeps import load_sweep
from raycl.sweep import activity
from tests.support import raycl, write_sweep

PLUGIN = """
import time
from pathlib import Path

import torch

from raycl.methods.loading.registry import find_method


def multiply(width):
    return torch.ones(2, 3) @ torch.ones(width, 2)


class Mine(find_method("ncm"), name="mine"):
    def learn(self, task):
        print("learning task", task.index + 1)
        if task.index == 1:
            {second_task}
        super().learn(task)
"""


def sweep_with(folder, second_task="pass", **keys):
    (folder / "mine.py").write_text(PLUGIN.format(second_task=second_task))
    return write_sweep(folder, **{"methods": ["mine"], "plugins": str(folder / "mine.py")} | keys)


def test_a_failure_shows_the_users_frames_and_names_a_log_with_what_was_printed(tmp_path):
    result = raycl("run", sweep_with(tmp_path, "multiply(4)"))
    assert result.exit_code == 1
    frames = re.findall(r'File "(.*)", line (\d+)', result.stdout)
    assert frames == [(str(tmp_path / "mine.py"), n) for n in ("18", "11")]
    assert "learning task 2" in result.stdout
    log = raycl("logs", re.search(r"raycl logs (\S+)", result.stdout)[1]).stdout
    assert "learning task 1\nlearning task 2\nTraceback" in log
    assert (log.count("Traceback"), "loop.py" in log, "task steps" in log) == (1, True, False)
    assert raycl("logs", tmp_path).exit_code == 2


def test_pdb_opens_at_the_frame_that_raised(tmp_path, monkeypatch):
    seen = []

    def post_mortem(traceback):
        while traceback.tb_next:
            traceback = traceback.tb_next
        seen.append(traceback.tb_frame.f_locals["width"])

    monkeypatch.setattr("pdb.post_mortem", post_mortem)
    assert (raycl("run", sweep_with(tmp_path, "multiply(4)"), "--pdb").exit_code, seen) == (1, [4])


def test_rerun_replaces_one_rows_runs_and_no_others(tmp_path):
    def times():
        runs = pd.read_csv(tmp_path / "out/test/results.csv").groupby("label").run_folder.first()
        return {label: (tmp_path / folder / "step-001.json").read_text() for label, folder in runs.items()}

    raycl("run", file := sweep_with(tmp_path, methods=["mine", "ncm"]))
    before = times()
    assert "learning task" not in raycl("run", file).stdout
    assert "Did you mean mine?" in raycl("run", file, "--rerun", "mien").stderr
    assert raycl("run", file, "--rerun", "Mine").stdout.count("learning task") == 3
    assert {label: text == before[label] for label, text in times().items()} == {"mine": False, "ncm": True}


def test_validation_scores_held_out_images_and_leaves_the_test_tables(tmp_path):
    raycl("run", file := write_sweep(tmp_path))
    tables = (tmp_path / "out/test/table.md").read_text()
    result = raycl("run", file, "--validation")
    assert (result.exit_code, "validation accuracy" in result.stdout) == (0, True)
    assert (tmp_path / "out/test/table.md").read_text() == tables
    assert "validation" in (tmp_path / "out/test-validation/table.md").read_text().partition("|")[0].lower()
    [folder] = set(pd.read_csv(tmp_path / "out/test-validation/results.csv").run_folder)
    last = json.loads((tmp_path / folder / "step-003.json").read_text())
    assert sum(last["details"]["reliability"]["count"]) == 20  # a tenth of the 200 training images


def test_a_hung_run_is_named_then_stopped_and_goes_on_from_its_last_step(tmp_path, monkeypatch):
    raycl("run", write_sweep(tmp_path))  # so that nothing but the hang is slow
    hang = f"if not (flag := Path({str(tmp_path / 'hung')!r})).exists(): flag.touch(); time.sleep(300)"
    saved, save = [], activity.Activity.save
    monkeypatch.setattr(activity.Activity, "save", lambda self, *place: saved.append(self) or save(self, *place))
    result = raycl("run", file := sweep_with(tmp_path, hang, resources={"stall_minutes": 0.06}))
    assert result.exit_code == 0
    assert "mine · digits · 3 tasks · seed 0 has shown no progress" in result.stdout
    assert "will go on from task 2" in result.stdout
    assert re.search(r"No progress for.*mine\.py\", line 18", raycl("logs", find_run(tmp_path)).stdout, re.DOTALL)

    # What `status` would have shown during the hang, and after the driver had been killed in it.
    folder, during = tmp_path / "out/test", next(each for each in saved if each.running and each.running[0].stalled_for)
    assert not (folder / activity.FILE).exists()
    record = load_sweep(Folder.at(folder)).model_copy(update={"state": "running"})
    record.save(Folder.at(folder), "sweep.json")
    for age, text in ((0, "1 of 3 tasks stored\n    No progress for"), (600, "probably killed")):
        save(during.model_copy(update={"updated": time.time() - age}), Folder.at(folder), activity.FILE)
        assert text in raycl("status", file).stdout


def find_run(folder):
    return pd.read_csv(folder / "out/test/results.csv").run_folder[0]


def test_status_finds_a_sweep_by_its_file_or_its_name(tmp_path, monkeypatch):
    file = write_sweep(tmp_path)
    assert "has not started" in raycl("status", file).stderr
    raycl("run", file, "name=other")
    monkeypatch.setenv("RAYCL_OUTPUT", str(tmp_path / "out"))
    for arguments in (["other"], [file, "name=other"]):
        assert "other is finished" in raycl("status", *arguments).stdout
    assert "Did you mean" in raycl("status", tmp_path / "out").stderr


def test_no_escape_sequence_in_a_label_reaches_the_terminal(tmp_path):
    entry = {"name": "ncm", "label": "a\x1b]0;title\x07\x9b2Jb"}
    for methods in ([entry], [entry, entry]):  # progress and tables; an error
        output = raycl("run", write_sweep(tmp_path, methods=methods)).output
        assert ("title" in output, re.search("[\x1b\x07\x9b]", output)) == (True, None)
