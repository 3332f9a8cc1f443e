"""Bring one MLflow experiment up to date with the store. Doing so twice adds nothing."""

import json
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from raycl.errors import Damaged
from raycl.store.keys import key_of
from raycl.store.output import Output
from raycl.store.runs import Description, RunFolder, Step, kept
from raycl.store.sweeps import SweepRecord
from raycl.tracking.address import Address
from raycl.tracking.artifacts import Artifacts, Beat, report_mark, report_table
from raycl.tracking.database import relocate
from raycl.tracking.entries import SWEEP, Entry, entries
from raycl.tracking.notes import LIMIT, around, export_note, fitted, note_mark, released_table_note, table_note
from raycl.tracking.ownership import output_id, own_untagged, steps_mark
from raycl.tracking.points import Point, step_points, work_seconds
from raycl.tracking.tags import (
    COLOUR,
    EARLIER,
    FILES,
    IDENTITY,
    LAST_STEP,
    NOTE,
    OUTPUT,
    OWN_NOTE,
    PARENT,
    RUN_FOLDER,
    SHOWN,
    STEPS,
    WRITER,
)


@dataclass
class _Run:
    id: str
    name: str
    artifacts: str
    status: str
    start: int
    """When the run started, in milliseconds."""
    tags: dict[str, str]

    @classmethod
    def of(cls, run: Any) -> "_Run":
        info = run.info
        return cls(info.run_id, info.run_name, info.artifact_uri, info.status, info.start_time, dict(run.data.tags))


class Mirror:
    def __init__(
        self, address: Address, output: Output, name: str, beat: Beat = lambda _: None, copy: bool = False
    ) -> None:
        """With `copy`, checkpoints in a bucket are copied to MLflow, which otherwise gets their address."""
        self._address, self._output, self._beat = address, output, beat
        self._copy = copy or output.root.path is not None
        self._client = address.client()
        with address.lock:
            self._owner = output_id(output)
            self.experiment = self._open_experiment(name)
            self._writer, self._alone = uuid.uuid4().hex, True
            self._client.set_experiment_tag(self.experiment, WRITER, self._writer)
        self._runs = self._own_runs()
        self._seen: dict[str, Entry] = {}
        self._seconds: dict[str, float] = {}
        """Each stored run's seconds of training and testing, by its key."""
        self._unsent: dict[str, Entry] = {}
        """The entries whose checkpoints MLflow may lack."""

    def sync(
        self, record: SweepRecord, changed: Collection[str] | None = None, busy: Callable[[], bool] = lambda: False
    ) -> None:
        """`changed` lists the stored runs that have new steps since the last call; by default, any may have.

        Checkpoints come last, as they can take long. Once `busy` is true, the rest of them wait for the next call.
        """
        current = list(entries(record))
        parents = [entry for entry in current if entry.children is not None]
        for entry in parents:
            self._run_for(entry, [], record)
        # A parent's duration is the sum of its children's, so the children are read first.
        for entry in [*(entry for entry in current if entry.children is None), *parents]:
            if changed is None or entry.run in changed or self._seen.get(entry.identity) != entry:
                self._sync_entry(entry, record)
                self._seen[entry.identity] = entry
                self._beat(0)
        if changed is None:
            self._log_report(self._runs[SWEEP], record)
            if record.state in ("finished", "failed"):
                self._set_aside(self._runs.keys() - {entry.identity for entry in current})
        for _ in self._send_checkpoints():
            if busy():
                return

    def _open_experiment(self, name: str) -> str:
        home = self._address.artifacts
        location = (home / name).as_uri() if home else None
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            return self._client.create_experiment(name, location)
        if experiment.lifecycle_stage == "deleted":
            self._client.restore_experiment(experiment.experiment_id)
        old = experiment.artifact_location
        if location and (file := self._address.own_database) and old != location and "/mlartifacts/" in old:
            relocate(file, experiment.experiment_id, old, location)  # the output was moved or copied
        return experiment.experiment_id

    def _own_runs(self) -> dict[str, _Run]:
        """The experiment's runs that this output logged, by identity. No other run is ever changed."""
        found, page = [], None
        while page is None or page.token:
            page = self._client.search_runs([self.experiment], page_token=page.token if page else None)
            found += [run for run in page if IDENTITY in run.data.tags]
        holder = self._client.get_experiment(self.experiment).tags.get(OUTPUT)
        if self._address.own_database:  # a copied output has a new id, and its database still has the old one
            inherited = [run for run in found if run.data.tags.get(OUTPUT) in (None, holder)]
        else:
            inherited = own_untagged(found, self._output)
        logged = [*inherited, *(run for run in found if run.data.tags.get(OUTPUT) == self._owner)]
        runs = {run.data.tags[IDENTITY]: _Run.of(run) for run in logged}
        for run in runs.values():
            if run.tags.get(OUTPUT) != self._owner:
                self._tag(run, {OUTPUT: self._owner})
        if self._address.own_database and holder != self._owner:
            self._client.set_experiment_tag(self.experiment, OUTPUT, self._owner)
        return runs

    def _sync_entry(self, entry: Entry, record: SweepRecord) -> None:
        from mlflow.entities import Metric, Param

        folder = self._output.run(entry.run) if entry.run else None
        steps = folder.steps() if folder else []
        complete = bool(steps) and len(steps) == entry.params["tasks"]
        status = entry.status or ("FINISHED" if complete else "RUNNING" if record.state == "running" else "KILLED")
        if entry.run:
            self._seconds[entry.run] = work_seconds(steps)
        if folder and not steps and status != "FAILED" and entry.identity not in self._runs:
            return  # it has not started
        run = self._run_for(entry, steps, record)
        if steps and entry.checkpoints != "none":
            self._unsent[entry.identity] = entry
        seconds = sum(self._seconds.get(key, 0) for key in entry.children or filter(None, [entry.run]))
        tags: dict[str, Any] = entry.tags | {EARLIER: None}
        if entry.parent:
            tags |= {PARENT: self._runs[entry.parent].id, COLOUR: entry.colour}
        if folder and steps:
            tags |= {f"raycl.{name}": value for name, value in steps[-1].machine.items()}
            tags |= {RUN_FOLDER: str(folder.folder)}
        elif entry.identity == SWEEP:
            tags |= {"raycl.folder": str(self._output.sweep(record.name))}
        shown = key_of(
            status,
            tags,
            entry.figures,
            entry.note,
            str(self._address),
            steps_mark(steps),
            status != "RUNNING" and seconds,
        )
        if run.tags.get(SHOWN) == shown:
            return

        logged, params = int(run.tags.get(STEPS, 0)), entry.params
        points = [point._replace(name=entry.prefix + point.name) for point in step_points(steps, after=logged)]
        figures = entry.figures | entry.whole_run(steps)
        points += [Point(name, value, steps[-1].time if steps else 0, 0) for name, value in figures.items()]
        if folder and steps and (description := _description(folder)):
            spec = description.spec
            params = spec["settings"] | {name: spec[name] for name in ("seed", "precision", "scored_on")} | params
            if not logged:
                self._client.log_inputs(run.id, [_dataset(entry, description)])
            if complete and entry.checkpoints != "none":
                note = export_note(run.id, params["label"], str(self._address), plugin=spec.get("source") is not None)
                self._describe(run, lambda _: note)
        if entry.note:
            self._describe(run, partial(fitted, entry.note))
        self._client.log_batch(
            run.id,
            [Metric(point.name, point.value, int(point.time * 1000), point.step) for point in points],
            [Param(name, value if isinstance(value, str) else json.dumps(value)) for name, value in params.items()],
        )
        if folder and status == "FAILED" and (failure := folder.failure()):
            Artifacts(self._address, run.artifacts, self._beat).write_text(
                "error.txt", failure.traceback or failure.message
            )

        if run.name != entry.name and (EARLIER in run.tags or entry.tags["raycl.kind"] == "trial"):
            self._client.update_run(run.id, name=entry.name)
        if status != "RUNNING":
            self._client.set_terminated(run.id, status, run.start + int(seconds * 1000))
        elif status != run.status:
            self._client.update_run(run.id, status)
        run.name, run.status = entry.name, status
        # The hashes are written last, so that a sync that is cut short is made again.
        self._tag(run, tags | {STEPS: len(steps), LAST_STEP: steps_mark(steps), SHOWN: shown})

    def _tag(self, run: _Run, tags: dict[str, Any]) -> None:
        """Set these tags on the run, and delete those whose value is None."""
        from mlflow.entities import RunTag

        for name in [name for name, value in tags.items() if value is None and name in run.tags]:
            self._client.delete_tag(run.id, name)
            del run.tags[name]
        texts = {name: str(value) for name, value in tags.items() if value is not None}
        self._client.log_batch(run.id, tags=[RunTag(name, value) for name, value in texts.items()])
        run.tags |= texts

    def _describe(self, run: _Run, text_within: Callable[[int], str]) -> None:
        """Replace raycl's part of the run's description with a text of at most so many characters."""
        before, after = self._typed_around_note(run)
        text = text_within(LIMIT - len(before + after))
        self._tag(run, {NOTE: before + text + after, OWN_NOTE: note_mark(text)})

    def _typed_around_note(self, run: _Run) -> tuple[str, str]:
        """The user's text before and after raycl's part of the description."""
        description = self._client.get_run(run.id).data.tags.get(NOTE, "")  # the user may have just typed into it
        return around(description, run.tags.get(OWN_NOTE) or note_mark(""))

    def _run_for(self, entry: Entry, steps: list[Step], record: SweepRecord) -> _Run:
        run, typed = self._runs.get(entry.identity), ""
        if run and run.tags.get(LAST_STEP, steps_mark([])) != steps_mark(steps[: int(run.tags.get(STEPS, 0))]):
            # The run's steps were learned again, and MLflow cannot replace a point. A new run gets the user's text.
            typed = "".join(self._typed_around_note(run)).strip()
            self._client.delete_run(run.id)
            run = None
        if run is None:
            tags = {IDENTITY: entry.identity, OUTPUT: self._owner} | ({NOTE: typed} if typed else {})
            tags |= {PARENT: self._runs[entry.parent].id} if entry.parent else {}
            start = steps[0].time - work_seconds(steps[:1]) if steps else min(record.started, time.time())
            with self._address.lock:
                created = self._made_by_another(entry) or self._client.create_run(
                    self.experiment, int(start * 1000), tags, entry.name
                )
            run = self._runs[entry.identity] = _Run.of(created)
        return run

    def _made_by_another(self, entry: Entry) -> Any:
        """The MLflow run, if another process created it.

        `search_runs` is slow, so it is called only once the experiment's writer tag has changed.
        """
        if self._client.get_experiment(self.experiment).tags.get(WRITER) != self._writer:
            self._alone = False
            self._client.set_experiment_tag(self.experiment, WRITER, self._writer)
        if self._alone:
            return None
        wanted = f"tags.`{IDENTITY}` = '{entry.identity}' AND tags.`{OUTPUT}` = '{self._owner}'"
        return next(iter(self._client.search_runs([self.experiment], wanted)), None)

    def _log_report(self, run: _Run, record: SweepRecord) -> None:
        folder, artifacts = self._output.sweep(record.name), Artifacts(self._address, run.artifacts, self._beat)
        mark = key_of(report_mark(folder, record), run.artifacts)
        if run.tags.get(FILES) != mark or (artifacts.home and not artifacts.home.exists()):
            if NOTE in run.tags and OWN_NOTE not in run.tags:  # raycl 0.1 set no such tag, but logged the same table
                run.tags[OWN_NOTE] = note_mark(released_table_note(artifacts.text("table.md")))
            self._describe(run, partial(table_note, report_table(folder)))
            artifacts.copy_report(folder)
            self._tag(run, {FILES: mark})

    def _send_checkpoints(self) -> Iterator[None]:
        """Upload missing checkpoints, yielding after each file. Errors wait until the end, to hold up no other."""
        failures = []
        for identity, entry in list(self._unsent.items()):
            assert entry.run
            run, folder = self._runs[identity], self._output.run(entry.run)
            steps, artifacts = folder.steps(), Artifacts(self._address, run.artifacts, self._beat)
            wanted = kept(steps, entry.checkpoints)
            if entry.checkpoints == "last" and len(steps) < entry.params["tasks"]:
                wanted = []
            mark = key_of([step.time for step in steps], len(wanted), self._copy, run.artifacts, str(folder.folder))
            try:
                if wanted and (run.tags.get(FILES) != mark or (artifacts.home and not artifacts.home.exists())):
                    yield from artifacts.add_checkpoints(folder, steps, wanted, self._copy)
                    self._tag(run, {FILES: mark})
                del self._unsent[identity]
            except Exception as error:
                failures.append(error)
                if len(failures) == 3:  # then the server is at fault, and not a file
                    break
        if failures:
            raise failures[0]

    def _set_aside(self, identities: Collection[str]) -> None:
        """Rename the runs of earlier submissions, which would have the same names as those that replaced them."""
        alive = {run.id for run in self._runs.values()}
        for identity in identities:
            run = self._runs[identity]
            if run.tags.get(PARENT) not in alive:  # its parent was deleted in MLflow
                self._tag(run, {PARENT: self._runs[SWEEP].id})
            if EARLIER not in run.tags:
                run.name = run.name.removesuffix(" (earlier)") + " (earlier)"
                run.status = "KILLED" if run.status == "RUNNING" else run.status
                self._client.update_run(run.id, run.status, run.name)
                self._tag(run, {SHOWN: "", EARLIER: "true"})
                self._seen.pop(identity, None)
                self._beat(0)


def _description(folder: RunFolder) -> Description | None:
    with suppress(Damaged):
        return folder.description()
    return None


def _dataset(entry: Entry, description: Description) -> Any:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    spec = description.sources["dataset"]
    kind, source = ("local", {"uri": spec["root"]}) if spec["root"] else ("code", {"tags": {"name": spec["name"]}})
    profile = json.dumps({"classes": len(description.classes)})
    digest = entry.params.get("fingerprint") or description.spec["stream"]  # a dataset of `search.tune_on` has none
    dataset = Dataset(entry.params["dataset"], digest, kind, json.dumps(source), profile=profile)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", description.spec["scored_on"])])
