"""Work is neither deleted nor redone unless it is damaged, and submitting again repairs what is."""

import hashlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import raycl as api
from raycl.run import loop
from raycl.run.resume import finished_steps
from raycl.store import audit
from raycl.store.folder import Folder
from raycl.store.runs import RunFolder
from tests.support import CPU, finish, raycl, run_of, state_of, sweep_values, write_sweep

DATA = {"name": "digits", "tasks": 3, "classes": 6, "train_per_class": 4, "test_per_class": 4}
PLUGIN = '''
import os
import torch
from raycl import Method, MethodSettings


class Walk(Method, name="walk"):
    """Each step changes one tensor, and adds another that later steps leave in its file."""

    class Settings(MethodSettings):
        noise: float = 0.1

    def setup(self):
        self.register_buffer("shift_D", torch.zeros(self.backbone.width))

    def grow(self):
        self.register_buffer(f"means_{len(self.tasks) - 1}", torch.zeros(len(self.tasks[-1]), self.backbone.width))

    def learn(self, task):
        self.shift_D += self.settings.noise * torch.randn(len(self.shift_D)) + float(os.environ.get("ROUNDING", 0))
        means = [task.train.features[task.train.labels == label].mean(0) for label in task.classes]
        self.get_buffer(f"means_{task.index}").copy_(torch.stack(means) + self.shift_D)

    def predictor(self):
        means_CD = torch.cat([self.get_buffer(f"means_{index}") for index in range(len(self.tasks))])
        return lambda batch: -torch.cdist(batch.features, means_CD)


class Follow(Walk, name="follow"):
    """Reads `walk` as its first stage."""

    @classmethod
    def first_stage(cls, settings):
        return Walk, Walk.Settings()

    def learn(self, task):
        self.shift_D += self.stage.shift_D
        super().learn(task)
'''


def cut_short(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def flip_a_bit(file):
    data = bytearray(file.read_bytes() or b"0")
    data[max(len(data) - 40, 0)] ^= 1
    file.write_bytes(data)


DAMAGE = [cut_short, flip_a_bit, Path.unlink]


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    (file := tmp_path_factory.mktemp("repair") / "walks.py").write_text(PLUGIN)
    return str(file)


@pytest.fixture
def learned(monkeypatch):
    """The method and the number of each step that is learned."""
    steps, commit = [], loop.commit_step

    def watch(run, earlier, step):
        steps.append((run.method_name, step.step))
        return commit(run, earlier, step)

    monkeypatch.setattr(loop, "commit_step", watch)
    return steps


@pytest.fixture
def walk(plugin, tmp_path):
    return lambda method="walk", **keys: run_of(tmp_path / "out", method, dataset=DATA, plugins=[plugin], **keys)


def path_of(run):
    return run.output.run(run.key).folder.path


def contents(run):
    return [(step.checkpoint, step.details) for step in finished_steps(run)]


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "as raycl 0.1 left it"])
def test_asking_for_all_checkpoints_keeps_a_pruned_run(tmp_path, learned, recorded):
    steps = finish(run := run_of(tmp_path, "lda", dataset=DATA, checkpoints="last"))
    assert len(list(path_of(run).glob("step-*.safetensors"))) == 1
    if not recorded:
        (path_of(run) / "keep.json").unlink()
    assert finished_steps(replace(run, keep="all")) == finish(replace(run, keep="all")) == steps
    assert len(learned) == 3


def test_a_first_stage_gets_its_pruned_checkpoints_back(walk, learned):
    finish(first := walk())
    before = contents(first)
    first.output.run(first.key).prune(finished_steps(first), "none")
    learned.clear()
    finish(walk("follow"))
    assert learned == [(name, step) for name in ("walk", "follow") for step in (1, 2, 3)]
    assert contents(first) == before
    assert first.output.run(first.key).retention().left == "all"


def test_checkpoints_stay_that_another_sweep_asked_for(tmp_path):
    run = run_of(tmp_path, "lda", dataset=DATA)
    with pytest.raises(KeyboardInterrupt):
        loop.execute(run, CPU, mock.Mock(side_effect=KeyboardInterrupt))
    finish(replace(run, keep="last"))
    assert len(list(path_of(run).glob("step-*.safetensors"))) == 3


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("pattern", "again"),
    [("step-002-*", [2]), ("step-001.json", [1]), ("step-003.json", [3]), ("predictions-002-*", [2]), ("run.json", [])],
)
def test_only_the_damaged_step_of_a_finished_run_is_learned_again(walk, learned, pattern, again, damage):
    finish(run := walk(predictions=True))
    before, [file] = contents(run), path_of(run).glob(pattern)
    damage(file)
    assert finished_steps(run) is None
    steps = finish(run)
    assert ([step for _, step in learned[3:]], contents(run)) == (again, before)
    if file.exists() and (pattern, damage) != ("step-003.json", Path.unlink):  # that is as if it was interrupted
        assert [step.step for step in steps for note in step.notes if str(file) in note] == again


@pytest.mark.parametrize("pattern", ["step-002-*", "step-002.json"])
def test_later_steps_are_learned_again_if_a_repair_gives_other_bits(walk, learned, monkeypatch, pattern):
    finish(run := walk())
    cut_short(next(path_of(run).glob(pattern)))
    monkeypatch.setenv("ROUNDING", "1e-4")  # as on a GPU
    steps = finish(run)
    assert [step for _, step in learned[3:]] == [2, 3]
    assert state_of(run)["means_1"].equal(state_of(run, 1)["means_1"])
    assert [step.follows for step in steps[1:]] == [step.checkpoint.key for step in steps[:-1]]


def test_a_large_run_is_read_only_if_a_file_was_touched_or_export_met_damage(walk, plugin, monkeypatch, tmp_path):
    monkeypatch.setattr(audit, "READ_ON_DISK", 0)
    finish(run := walk())
    with mock.patch.object(RunFolder, "get", side_effect=AssertionError):
        assert finished_steps(run)
    [file] = path_of(run).glob("step-003-*")
    written = file.stat().st_mtime
    flip_a_bit(file)
    os.utime(file, (0, written + 60))
    assert finished_steps(run) is None

    os.utime(file, (0, written - 1))  # as when a disk decays
    assert finished_steps(run)
    command = ["export", path_of(run), tmp_path / "model", "--trust-code"]
    assert f"{file} is missing or damaged. Submit" in raycl(*command).stderr
    assert raycl("run", write_sweep(tmp_path, methods=["walk"], datasets=[DATA], plugins=[plugin])).exit_code == 0
    assert raycl(*command).exit_code == 0
    assert not (path_of(run) / "suspect").exists()


def test_a_flipped_bit_in_a_format_is_damage_and_no_later_format(tmp_path):
    finish(run := run_of(tmp_path, "ncm", dataset=DATA))
    before, manifest = contents(run), path_of(run) / "step-002.json"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 3'))
    for shard in tmp_path.glob("store/features/*/*"):
        shard.write_bytes(shard.read_bytes().replace(b'"format":"1"', b'"format":"5"'))
    moved = run_of(shutil.copytree(tmp_path, tmp_path / "moved"), "ncm", dataset=DATA)  # so the shards are read
    finish(moved)
    assert contents(moved) == before


class Sweep:
    """An output, and a user who keeps changing their sweep."""

    def __init__(self, root, plugin):
        self.root, self.plugin = Path(root), plugin
        self.methods, self.noise, self.checkpoints = ("walk",), 0.1, "all"
        self.stored = set()
        """Every step that was ever stored, as its run's key and its number."""
        self.damaged = set()
        """The keys of the runs that were ever damaged."""

    def submit(self, interrupt_at=None):
        """Ctrl-C comes before that write or deletion. No step whose files are whole may be learned again."""
        whole, commit, changes = set(self._whole_steps()), loop.commit_step, count()

        def watch(run, earlier, step):
            assert (run.key, step.step) not in whole
            if (run.key, step.step) in self.stored:  # then it was damaged, or pruned and needed by a later stage
                assert run.key in self.damaged or (run.method_name == "walk" and "follow" in self.methods)
            return commit(run, earlier, step)

        def interrupting(change):
            def interrupted(folder, *arguments, **options):
                if "store" in folder.path.parts and next(changes) == interrupt_at:
                    raise KeyboardInterrupt
                return change(folder, *arguments, **options)

            return interrupted

        methods = [{"name": name, "params": {} if name == "lda" else {"noise": self.noise}} for name in self.methods]
        keys = {"methods": methods, "datasets": [DATA], "plugins": [self.plugin], "checkpoints": self.checkpoints}
        try:
            with (
                mock.patch.object(loop, "commit_step", watch),
                mock.patch("raycl.sweep.driver.write_report"),  # the results are read from the store
                mock.patch.multiple(Folder, write=interrupting(Folder.write), delete=interrupting(Folder.delete)),
            ):
                return api.run_sweep(sweep_values(self.root, **keys), ray=False)
        finally:
            self.stored |= {
                (file.parent.name, int(file.stem[5:])) for file in self.root.glob("store/runs/*/step-*.json")
            }

    def damage(self, choice, how):
        if files := sorted(path for path in self.root.glob("store/*/*/*") if not path.name.startswith("log-")):
            runs = [file for file in files if file.parts[-3] == "runs"]
            file = (chosen := runs if runs and choice % 8 else files)[choice // 8 % len(chosen)]
            how(file)
            self.damaged.add(file.parent.name)

    def _whole_steps(self):
        for manifest in self.root.glob("store/runs/*/step-*.json"):
            with suppress(FileNotFoundError):
                if RunFolder(Folder.at(manifest.parent)).step(number := int(manifest.stem[5:])) and all(
                    hashlib.sha256((manifest.parent / file["name"]).read_bytes()).hexdigest() == file["sha256"]
                    for file in json.loads(manifest.read_bytes())["checkpoint"]["files"]
                ):
                    yield manifest.parent.name, number


def outcome(results):
    """Every step's figures, and the checksums of each run's last tensors, which must load."""
    assert results.finished
    states = {}
    for address in results.steps.run_folder.unique():
        folder = RunFolder(Folder.at(address))
        assert folder.description()
        states[folder.folder.name] = [
            hashlib.sha256(folder.get(blob)).digest() for blob in folder.steps()[-1].checkpoint.files
        ]
    return results.steps[["label", "step", "accuracy", "ece"]].to_dict("records"), states


@cache
def fresh_outcome(plugin, methods, noise):
    with tempfile.TemporaryDirectory() as root:
        sweep = Sweep(root, plugin)
        sweep.methods, sweep.noise = methods, noise
        return outcome(sweep.submit())


ACTIONS = st.one_of(
    st.tuples(st.just("submit"), st.none() | st.integers(0, 24)),
    st.tuples(st.just("noise"), st.sampled_from([0.1, 0.3])),
    st.tuples(st.just("methods"), st.sampled_from([("walk",), ("lda",), ("walk", "follow")])),
    st.tuples(st.just("checkpoints"), st.sampled_from(["all", "last"])),
    st.tuples(st.just("damage"), st.integers(0, 400), st.sampled_from(DAMAGE)),
)


@settings(max_examples=int(os.environ.get("REPAIR_EXAMPLES", "10")))
@given(st.lists(ACTIONS, min_size=4, max_size=8))
@example([("methods", ("lda",)), ("checkpoints", "last"), ("submit", None), ("checkpoints", "all")])
@example([("checkpoints", "last"), ("submit", None), ("methods", ("walk", "follow")), ("submit", 9)])
def test_any_history_ends_with_a_fresh_runs_numbers_and_no_whole_step_redone(plugin, actions):
    with tempfile.TemporaryDirectory() as root:
        sweep = Sweep(root, plugin)
        for action, *values in actions:
            if action == "submit" or (action == "damage" and not sweep.stored):
                with suppress(KeyboardInterrupt):
                    sweep.submit(values[0] if action == "submit" else None)
            if action == "damage":
                sweep.damage(*values)
            elif action != "submit":
                setattr(sweep, action, *values)
        assert outcome(sweep.submit()) == fresh_outcome(plugin, sweep.methods, sweep.noise)
