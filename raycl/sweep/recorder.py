"""The observer that keeps `sweep.json`, `activity.json` and MLflow current."""

import time
from collections.abc import Callable
from contextlib import suppress

from raycl.errors import StorageError
from raycl.plan.experiments import Experiment
from raycl.report.earlier import keep_earlier
from raycl.store.references import register
from raycl.store.runs import Step
from raycl.store.sweeps import SweepRecord, SweepState, save_sweep
from raycl.sweep import activity
from raycl.sweep.coordinator import Observer
from raycl.sweep.jobs import Job, RunJob
from raycl.sweep.record import describe_sweep
from raycl.sweep.retry import patiently
from raycl.sweep.schedule import Schedule


class Recorder(Observer):
    def __init__(self, schedule: Schedule, publish: Callable[[SweepRecord, set[str]], None] | None = None) -> None:
        """`publish` is given each saved record, and the keys of the runs that have changed since the last."""
        self._schedule, self._publish = schedule, publish
        self._output, self._started, self._begun = schedule.plan.output, time.time(), False
        self._changed: set[str] = set()
        self._shown: list[tuple[Job, int, bool]] = []
        self._shown_at = 0.0

    def begin(self, note: Callable[[str], None]) -> None:
        """Before the folder is first written: set its report aside, if this submission lacks some of its runs."""
        if not self._begun and (kept := patiently(lambda: keep_earlier(self._output, self.record("running")))):
            note(kept)
        self._begun = True

    def stepped(self, job: RunJob, steps: list[Step]) -> None:
        self._changed.add(job.run.key)

    def ended(self, job: RunJob, steps: list[Step]) -> None:
        self._changed.add(job.run.key)

    def polled(self, schedule: Schedule, running: list[Job]) -> None:
        shown = [(job, job.stored, job.stalled_for > 0) for job in running]
        with suppress(StorageError):  # the next poll tries again, and the runs report a full disk themselves
            if self._changed:
                self._save(self.record("running"))
            if shown != self._shown or time.time() - self._shown_at > activity.REFRESH_SECONDS:
                now = activity.Activity(updated=time.time(), running=list(map(_describe, running)))
                now.save(schedule.plan.folder, activity.FILE)
                self._shown, self._shown_at = shown, now.updated

    def save(self, state: SweepState) -> SweepRecord:
        record = self.record(state)
        patiently(lambda: self._save(record))
        with suppress(StorageError):
            self._schedule.plan.folder.delete(activity.FILE)
        return record

    def record(self, state: SweepState) -> SweepRecord:
        schedule = self._schedule
        studies = {experiment: study.record() for experiment, study in schedule.studies.items()}
        return describe_sweep(schedule.plan, state, self._started, self._final_run, studies, schedule.scored_on)

    def _save(self, record: SweepRecord) -> None:
        save_sweep(self._output, record)
        register(self._output, record.name)
        if self._publish:
            self._publish(record, self._changed)
        self._changed = set()

    def _final_run(self, experiment: Experiment, seed: int) -> tuple[str | None, str | None]:
        if job := self._schedule.finals[experiment].get(seed):
            return job.run.key, job.failure.message if job.failure else None
        return None, self._schedule.blocked.get(experiment)


def _describe(job: Job) -> activity.RunningJob:
    key, steps = (job.run.key, job.run.steps) if isinstance(job, RunJob) else (None, 0)
    return activity.RunningJob(title=job.title, run=key, stored=job.stored, steps=steps, stalled_for=job.stalled_for)
