"""Whatever a user does to an output, each table equals a fresh run's, and no run that a report needs is lost."""

import os
import random
import shutil
import threading
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

from raycl import read_results
from raycl.run import loop
from raycl.store.checkpoints import load_checkpoint
from raycl.store.folder import Folder
from raycl.store.sweeps import output_of
from tests.support import raycl, write_sweep

DATA = {"name": "digits", "tasks": 2, "classes": 4, "train_per_class": 4, "test_per_class": 4}
PLUGIN = """
import torch
from sharpness import SHARPNESS

import raycl


class Means(raycl.Method, name="means"):
    class Settings(raycl.MethodSettings):
        noise: float = 0.1

    def setup(self):
        self.register_buffer("means_CD", torch.zeros(4, self.backbone.width))

    def learn(self, task):
        for label in task.classes:
            self.means_CD[label] = task.train.features[task.train.labels == label].mean(0)
        self.means_CD += self.settings.noise * torch.randn(self.means_CD.shape)

    def predictor(self):
        means_CD = self.means_CD[: sum(map(len, self.tasks))]
        return lambda batch: SIGN * SHARPNESS * torch.cdist(batch.features, means_CD)
"""
CHANGES = [
    "methods.0.params.noise=0.3",
    "datasets.0.order_seed=7",
    "datasets.0.scenario=task",
    "seeds=[1]",
    "checkpoints=last",
    "name=other",
]
FIGURES = ["label", "seed", "step", "accuracy", "ece"]
SEEDS = range(int(os.environ.get("HISTORIES", "4")))


class Killed(BaseException):
    pass


@contextmanager
def killed_before(change):
    """That write or deletion fails, and so does each later one. As after SIGKILL, the process cannot tidy up."""
    changes, dead = count(), []

    def until_killed(function):
        def changing(folder, name, *arguments, **options):
            # Files that are written by the clock are not counted, so that a seed always kills at the same place.
            if not name.startswith(("activity", "sweep", "log-")) and next(changes) == change:
                dead.append(True)
            if dead and threading.current_thread() is threading.main_thread():
                raise Killed
            return None if dead else function(folder, name, *arguments, **options)

        return changing

    with (
        suppress(Killed),
        mock.patch.multiple(Folder, write=until_killed(Folder.write), delete=until_killed(Folder.delete)),
    ):
        yield


def write_files(folder, code):
    sign, sharpness = code
    (folder / "means.py").write_text(f"SIGN = {sign}\n{PLUGIN}")
    (folder / "sharpness.py").write_text(f"SHARPNESS = {sharpness}\n")
    return write_sweep(folder, methods=["means"], datasets=[DATA], plugins=[str(folder / "means.py")])


def figures(frame):
    return frame[FIGURES].round(6).to_numpy().tolist()


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """The figures of a submission to an empty output."""

    @cache
    def submit(code, changes):
        folder = tmp_path_factory.mktemp("fresh")
        assert raycl("run", write_files(folder, code), *changes).exit_code == 0
        return figures(pd.read_csv(folder / "out/test/results.csv"))

    return lambda code, changes: submit(code, tuple(sorted(changes - {"checkpoints=last", "name=other"})))


class User:
    def __init__(self, folder, seed, fresh):
        self.folder, self.random, self.fresh = folder, random.Random(seed), fresh
        self.out, self.code, self.changes = folder / "out", (-1, 1), set()
        self.tables = {}
        """The figures that a fresh run gives, by the keys of each table's runs."""
        self.whole = set()
        """The keys of the runs that finished with `checkpoints: all`, and with every checkpoint."""
        self.numbers = count()

    @property
    def sweep(self):
        return self.out / ("other" if "name=other" in self.changes else "test")

    def run(self, *options):
        return raycl("run", write_files(self.folder, self.code), f"output={self.out}", *sorted(self.changes), *options)

    def submit(self, *options):
        assert (result := self.run(*options)).exit_code == 0, result.output
        table = pd.read_csv(self.sweep / "results.csv")
        assert figures(table) == self.fresh(self.code, self.changes)
        self.tables[keys_of(table)] = figures(table)
        if "checkpoints=last" not in self.changes:
            self.whole |= {key for key in keys_of(table) if not self.stored(key).lacking(self.stored(key).steps())}

    def rerun(self):
        self.submit("--rerun", "means")

    def kill(self):
        options = self.random.choice([[], ["--rerun", "means"]])
        with killed_before(self.random.randrange(3, 24)):
            self.run(*options)

    def edit_plugin(self):
        self.code = self.random.choice([code for code in [(-1, 1), (1, 1), (-1, 5)] if code != self.code])

    def change_key(self):
        self.changes ^= {self.random.choice(CHANGES)}

    def clean(self):
        with killed_before(self.random.choice([None, None, 2])):
            assert (result := raycl("clean", self.out, "--yes")).exit_code == 0, result.output
        self.whole = {key for key in self.whole if len(self.stored(key).steps()) == DATA["tasks"]}

    def move_output(self):
        self.out = self.out.rename(self.folder / f"moved-{next(self.numbers)}")

    def archive_sweep(self):
        if self.sweep.exists():
            shutil.move(self.sweep, self.out / "archive" / str(next(self.numbers)))

    def stored(self, key):
        return output_of(Folder.at(self.out)).run(key)

    def check_reports(self):
        """Each results.csv, even a copied or an archived one, has all its runs, with their figures and checkpoints."""
        for file in self.out.rglob("results.csv"):
            table = pd.read_csv(file)
            assert figures(table) == self.tables.setdefault(keys_of(table), figures(table))
            runs = list(map(self.stored, keys_of(table)))
            steps = [step for run in runs for step in run.steps()]
            assert [round(step.metrics["ece"], 6) for step in steps] == list(table.ece.round(6)), file
            for key, run in zip(keys_of(table), runs, strict=True):
                for step in run.steps() if key in self.whole else run.steps()[-1:]:
                    assert "means_CD" in load_checkpoint(run, step.checkpoint)
            if file.with_name("sweep.json").exists() and (results := read_results(file.parent)).finished:
                assert figures(results.steps) == self.tables[keys_of(results.steps)]


def keys_of(table):
    return tuple(dict.fromkeys(Path(folder).name for folder in table.run_folder))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_history_gives_a_fresh_runs_tables_and_loses_no_run_of_a_report(tmp_path, fresh, seed, monkeypatch):
    monkeypatch.setattr("raycl.report.write.all_tables", lambda *_: {})  # they are made of results.csv's figures
    user = User(tmp_path, seed, fresh)
    changing = [user.edit_plugin, user.change_key, user.change_key, user.move_output, user.archive_sweep]
    history = [user.submit]
    for _ in range(4):
        history += user.random.sample(changing, user.random.randrange(3))
        history += user.random.choices([user.submit, user.rerun, user.kill, user.kill])
        history += [user.clean] * user.random.randrange(2)
    for action in [*history, user.submit, user.clean]:
        print(action.__name__, user.code, user.changes)
        action()
        user.check_reports()
    with mock.patch.object(loop, "commit_step", side_effect=AssertionError("a step was learned again")):
        user.submit()
