import re
import shlex
import shutil
import threading
import time
from base64 import b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from raycl.report.write import write_report
from raycl.tracking import artifacts
from raycl.tracking.address import Address
from raycl.tracking.mirror import Mirror
from raycl.tracking.tags import NOTE, OUTPUT, PARENT
from tests.report.synthetic import Store, steady


class Tracked(Store):
    """A sweep of its own name in a database that all these tests share, as making one takes seconds."""

    def __init__(self, root, name):
        super().__init__(root)
        self.name, self.address = name, Address.of(self.output, None)
        self.client = self.address.client()

    def mirror(self):
        return Mirror(self.address, self.output, self.name)

    def publish(self, *rows, **keys):
        record = self.sweep(*rows, name=self.name, **keys)
        write_report(self.output, record)
        self.mirror().sync(record)
        return record

    def runs(self):
        found = self.client.search_runs([self.client.get_experiment_by_name(self.name).experiment_id])
        assert len({run.info.run_name for run in found}) == len(found)
        return {run.info.run_name: run for run in found}

    def files(self, run, place=None):
        return {file.path for file in self.client.list_artifacts(run.info.run_id, place)}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("tracked")


@pytest.fixture
def tracked(root, request, drawn):
    return Tracked(root, request.node.name)


def test_runs_are_named_nested_and_described_alike(tracked):
    study = tracked.study("A", trials=3)
    rows = [
        tracked.row("A", steady([90, 75]), seeds=[0], study=study.key),
        tracked.row("B", method="lda", seeds=[0], spec={"settings": {"shrinkage": 0.1}}),
    ]
    tracked.publish(*rows, studies=[study])
    runs = tracked.runs()
    a, b, search = (
        runs[f"{label} · {end} · digits · 2 tasks"]
        for label, end in [("A", "seed 0"), ("B", "seed 0"), ("A", "search")]
    )
    parent = runs[tracked.name]
    winner, other = runs["★ trial 0 · A · digits · 2 tasks"], runs["trial 1 · A · digits · 2 tasks"]
    assert [trial.data.tags.get("raycl.winner") for trial in (winner, other)] == ["true", None]
    assert other.data.tags["mlflow.parentRunId"] == search.info.run_id
    assert len({run.data.tags["mlflow.runColor"] for run in (a, b, winner, other)}) == 4
    for run, label in ((a, "a"), (b, "b")):
        command = shlex.split(run.data.tags[NOTE].partition("\n\n")[2].replace("\\\n", ""))
        target = f"model-{label}-{run.info.run_id[:8]}"
        assert command == ["raycl", "export", f"runs:/{run.info.run_id}", target, "--tracking", tracked.address.uri]
    assert search.data.tags[NOTE].startswith("Trial 0 has the best validation Last.")
    assert "| 1 | &emsp;fail |" in search.data.tags[NOTE]
    assert {run.data.tags["mlflow.parentRunId"] for run in (a, b, search)} == {parent.info.run_id}
    assert a.data.params.keys() ^ b.data.params.keys() == {"lr", "shrinkage"}
    assert a.data.metrics.keys() == b.data.metrics.keys()
    assert [a.data.metrics[name] for name in ("avg", "last", "total_train_seconds")] == [82.5, 75, 4]
    assert [(used.dataset.name, used.dataset.digest) for used in a.inputs.dataset_inputs] == [("digits", "data")]
    assert {"checkpoints/run.json", "checkpoints/step-002.json"} < tracked.files(a, "checkpoints")
    assert {"table.md", "curves.png", "report.html", "summary.csv", "tables", "plots"} < tracked.files(parent)
    page = Path(tracked.client.download_artifacts(parent.info.run_id, "report.html")).read_bytes()
    [script] = re.findall(rb"<script>(.*)</script>", page, re.DOTALL)
    assert b"script-src 'sha256-" + b64encode(sha256(script).digest()) in page
    table = Path(tracked.client.download_artifacts(parent.info.run_id, "table.md")).read_text("utf-8")
    assert "| **82.50** | **75.00** |" in table
    assert "| *75.00* | *70.00* |" in table
    assert "| &emsp;**82.50** | &emsp;**75.00** |" in parent.data.tags[NOTE]
    assert parent.data.tags[NOTE].replace("&emsp;", "").startswith(table)


def test_a_second_sync_writes_nothing_and_a_new_run_needs_no_search(tracked, monkeypatch):
    record = tracked.publish(first := tracked.row("once", seeds=[0]))
    mirror, calls = tracked.mirror(), []

    class Spy:
        def __getattr__(self, name):
            calls.append(name)
            return getattr(tracked.client, name)

    monkeypatch.setattr(mirror, "_client", Spy())
    mirror.sync(record)
    assert calls == []
    mirror.sync(tracked.sweep(first, tracked.row("added", seeds=[0]), name=tracked.name))
    assert calls.count("create_run") == 1
    assert "search_runs" not in calls


def test_two_mirrors_of_one_sweep_make_each_run_once(tracked):
    mirrors, rows = [tracked.mirror(), tracked.mirror()], []
    for order in (mirrors[::-1], mirrors):
        rows.append(tracked.row(f"twin {len(rows)}", seeds=[0]))
        for mirror in order:
            mirror.sync(tracked.sweep(*rows, name=tracked.name))
    runs = tracked.runs()
    assert len(runs) == 3
    run = runs["twin 1 · seed 0 · digits · 2 tasks"]
    assert [point.step for point in tracked.client.get_metric_history(run.info.run_id, "accuracy")] == [1, 2]


def test_what_a_later_submission_replaced_is_set_aside_until_it_returns(tracked):
    old, new = (tracked.row("M", seeds=[0], spec={"settings": {"lr": lr}}) for lr in (1, 2))
    name = "M · seed 0 · digits · 2 tasks"

    def rates():
        return {name: run.data.params["lr"] for name, run in tracked.runs().items() if name.startswith("M")}

    tracked.publish(old, tracked.row("dropped", seeds=[0]))
    parent = tracked.runs()[tracked.name]
    tracked.client.log_text(parent.info.run_id, "mine", "notes.txt")
    assert "tables/baseline.tex" in tracked.files(parent, "tables")
    tracked.client.log_text(parent.info.run_id, "{}", "activity.json")
    tracked.output.sweep(tracked.name).write("activity.json", b"{}")
    tracked.publish(new)
    assert "activity.json" not in tracked.files(parent)
    assert rates() == {f"{name} (earlier)": "1", name: "2"}
    assert "tables/baseline.tex" not in tracked.files(parent, "tables")
    assert "notes.txt" in tracked.files(parent)
    tracked.publish(old)
    assert rates() == {name: "1", f"{name} (earlier)": "2"}


def test_losses_are_shown_by_epoch_and_durations_are_the_work_done(tracked):
    study = tracked.study("slow", trials=2)
    study.trials[0].run = tracked.row("trial", seeds=[0], metrics=lambda *_: {"train_seconds": 7}).runs[0].key
    row = tracked.row("slow", lambda *_: {"train_seconds": 90, "test_seconds": 1}, seeds=[0], study=study.key)
    folder = tracked.output.run(row.runs[0].key)
    for step in folder.steps():
        step.losses = [(epoch, name, step.step + epoch / 10) for epoch in (1, 2) for name in ("loss", "../kd@2")]
        folder.commit(step, replace=True)
    tracked.publish(row, studies=[study])
    runs = tracked.runs()
    final, search = (runs[f"slow · {part} · digits · 2 tasks"].info for part in ("seed 0", "search"))
    for name in ("train/loss", "train/__/kd_2"):
        history = tracked.client.get_metric_history(final.run_id, name)
        assert sorted((point.step, point.value) for point in history) == [(1, 1.1), (2, 1.2), (3, 2.1), (4, 2.2)]
    durations = [(info.end_time - info.start_time) / 1000 for info in (final, search, runs[tracked.name].info)]
    assert durations == [182, 14, 196]
    trial = runs["★ trial 0 · slow · digits · 2 tasks"].data.metrics
    assert ("validation/accuracy" in trial, "accuracy" in trial) == (True, False)


def test_the_children_of_a_deleted_run_get_its_successor_as_their_parent(tracked):
    study = tracked.study("A", trials=2)
    tracked.publish(tracked.row("dropped", seeds=[0]))
    record = tracked.publish(tracked.row("A", seeds=[0], study=study.key), studies=[study])
    before = tracked.runs()
    for name in (tracked.name, "A · search · digits · 2 tasks"):
        tracked.client.delete_run(before[name].info.run_id)
    tracked.mirror().sync(record)

    def parents(runs):
        names = {run.info.run_id: name for name, run in runs.items()}
        return {name: names[run.data.tags[PARENT]] for name, run in runs.items() if name != tracked.name}

    assert parents(tracked.runs()) == parents(before)


@pytest.mark.parametrize("tagged", [True, False], ids=["tagged", "as raycl 0.1 left it"])
def test_what_a_user_typed_into_a_description_stays(tracked, tagged):
    def note():
        return tracked.runs()[tracked.name].data.tags[NOTE]

    tracked.publish(tracked.row("first", seeds=[0]))
    run = tracked.runs()[tracked.name].info.run_id
    own = note() if tagged else note().replace("&emsp;", "")
    tracked.client.set_tag(run, NOTE, f"For the paper.\n\n{own}\n\nAsk about seeds.")
    if not tagged:
        tracked.client.delete_tag(run, "raycl.note")
    tracked.publish(tracked.row("second", seeds=[0]))
    assert note().startswith("For the paper.\n\n")
    assert note().endswith("\n\nAsk about seeds.")
    assert ("first" in note(), "| second " in note()) == (False, True)

    tracked.client.set_tag(run, NOTE, "Only this.")
    tracked.publish(tracked.row("third", seeds=[0]))
    assert (note().startswith("Only this.\n\n"), "| third " in note()) == (True, True)


def test_a_run_that_is_learned_again_keeps_what_the_user_typed(tracked):
    record = tracked.publish(row := tracked.row("A", seeds=[0]))
    old = tracked.runs()[name := "A · seed 0 · digits · 2 tasks"]
    tracked.client.set_tag(old.info.run_id, NOTE, f"Figure 3.\n\n{old.data.tags[NOTE]}")
    folder = tracked.output.run(row.runs[0].key)
    folder.commit(folder.step(2).model_copy(update={"time": time.time()}), replace=True)
    tracked.mirror().sync(record)
    new = tracked.runs()[name]
    assert new.data.tags[NOTE].startswith("Figure 3.\n\nTo make a model")
    assert (new.info.run_id in new.data.tags[NOTE], old.info.run_id in new.data.tags[NOTE]) == (True, False)


class Guest(Tracked):
    """Another output, whose sweep of the same name goes to `host`'s database."""

    def __init__(self, root, host):
        Store.__init__(self, root)
        self.name, self.client, self.address = host.name, host.client, Address.of(self.output, host.address.uri)

    def publish_own_steps(self, *labels):
        """A run of one key has other times in each output."""
        rows = [self.row(label, seeds=[0]) for label in labels]
        for folder in (self.output.run(row.runs[0].key) for row in rows):
            for step in folder.steps():
                folder.commit(step.model_copy(update={"time": time.time()}), replace=True)
        return self.publish(*rows)

    def everything(self):
        """Each run of the experiment with its name, tags and table, by id."""
        found = self.client.search_runs([self.client.get_experiment_by_name(self.name).experiment_id])
        tables = {run: Path(run.info.artifact_uri.removeprefix("file://"), "table.md") for run in found}
        return {
            run.info.run_id: (run.info.run_name, run.data.tags, table.exists() and table.read_bytes())
            for run, table in tables.items()
        }


@pytest.mark.parametrize("origin", ["unrelated", "a copy", "before outputs had ids"])
def test_outputs_with_a_sweep_of_one_name_never_touch_each_others_runs(tracked, tmp_path, origin):
    record = (first := Guest(tmp_path / "first", tracked)).publish_own_steps("shared", "only first")
    if origin == "a copy":
        shutil.copytree(first.root, tmp_path / "second")
    if origin == "before outputs had ids":
        for run in first.everything():
            first.client.delete_tag(run, OUTPUT)
    before = first.everything()
    Guest(tmp_path / "second", tracked).publish_own_steps("shared", "only second")
    both = first.everything()
    assert (len(both), {run: both.get(run) for run in before}) == (6, before)

    moved = Guest(first.root.rename(tmp_path / "moved"), tracked)
    moved.mirror().sync(record)
    after = moved.everything()
    assert after.keys() == both.keys()
    assert all(after[run] == both[run] for run in both.keys() - before.keys())
    assert all(after[run][1].get("raycl.folder", "moved").count("moved") for run in before)


def test_an_upload_that_fails_holds_up_no_figure_and_no_other_upload(tracked, monkeypatch):
    rows, add = [tracked.row(label, seeds=[0]) for label in "XY"], artifacts.Artifacts.add_checkpoints

    def fail_for_the_first(self, run, *arguments):
        if run.folder.name == rows[0].runs[0].key:
            raise TimeoutError
        return add(self, run, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(artifacts.Artifacts, "add_checkpoints", fail_for_the_first)
        with pytest.raises(TimeoutError):
            tracked.publish(*rows)
    finals = [tracked.runs()[f"{label} · seed 0 · digits · 2 tasks"] for label in "XY"]
    assert [(run.data.metrics["last"], tracked.files(run)) for run in finals] == [(70, set()), (70, {"checkpoints"})]
    tracked.mirror().sync(tracked.sweep(*rows, name=tracked.name))
    assert tracked.files(finals[0]) == {"checkpoints"}


def test_an_upload_may_take_longer_than_a_call(store, monkeypatch):
    received = []

    class Slow(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        def do_PUT(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            time.sleep(1.2)
            self.do_GET()

    store.output.sweep("slow").write("large.bin", data := bytes(60 * artifacts.SLOWEST_UPLOAD))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with HTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = Address(f"http://127.0.0.1:{server.server_port}", None)
        place = artifacts.Artifacts(address, f"{address.uri}/api/2.0/mlflow-artifacts/artifacts/1", lambda _: None)
        place.copy_report(store.output.sweep("slow"))
        server.shutdown()
    assert received == [data]
