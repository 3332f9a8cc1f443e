"""What happens when an executor starts a job, when the job ends, and in between."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from raycl.errors import StorageError
from raycl.learning.pulse import PATIENCE
from raycl.run.resume import begin_rerun, end_rerun, finished_steps
from raycl.store.runs import Failure, Step
from raycl.sweep.jobs import EncodeJob, Job, RunJob
from raycl.sweep.retry import Verdict, judge, patiently
from raycl.sweep.schedule import Schedule


class Observer:
    """Receives a sweep's events. This base class ignores them all."""

    def phase(self, text: str) -> None: ...

    def note(self, text: str) -> None: ...

    def stepped(self, job: RunJob, steps: list[Step]) -> None:
        """The job has stored these further steps."""

    def ended(self, job: RunJob, steps: list[Step]) -> None: ...

    def polled(self, schedule: Schedule, running: list[Job]) -> None: ...


class Coordinator:
    """An executor takes a job from `schedule`, calls `start`, has it carried out, and calls `finish`."""

    def __init__(self, schedule: Schedule, *observers: Observer) -> None:
        self.schedule, self._observers = schedule, observers
        self._running: list[Job] = []
        self._noted: set[tuple[Job, str]] = set()
        minutes = schedule.plan.file.resources.stall_minutes
        self._stall_limit = 60 * minutes if minutes else float("inf")
        self.patience = min(PATIENCE, self._stall_limit / 2)
        """Seconds without progress, after which a job is reported as stalled."""
        self.poll_seconds = min(1.0 if schedule.plan.output.root.path else 5.0, self.patience)
        self._polled = 0.0

    @property
    def poll_is_due(self) -> bool:
        return time.monotonic() - self._polled >= self.poll_seconds

    def start(self, job: Job) -> None:
        job.state, job.started, job.stalled_for = "running", time.time(), 0
        self._running.append(job)
        if isinstance(job, RunJob):
            if job.rerun:
                job.run, job.rerun = patiently(lambda: begin_rerun(job.run)), False
            with suppress(StorageError):
                job.run.output.run(job.run.key).clear_failure()

    def finish(self, job: Job, failure: Failure | None, shared_gpu: bool = False) -> None:
        """Judge how an attempt ended, and then either make the job ready again or settle it."""
        self._running.remove(job)
        steps: list[Step] = []
        if isinstance(job, RunJob):
            steps, failure = self._check_store(job, failure)
        verdict = judge(failure, job.accidents, shared_gpu)
        if verdict in (Verdict.RETRY, Verdict.RETRY_ALONE):
            assert failure
            self._retry(job, failure, alone=verdict is Verdict.RETRY_ALONE)
            return
        if isinstance(job, RunJob) and failure:
            with suppress(StorageError):
                job.run.output.run(job.run.key).fail(failure)
        elif isinstance(job, RunJob) and job.run.output.rerun:
            job.run = patiently(lambda: end_rerun(job.run))
        self.schedule.settle(job, failure, steps, pause=verdict is Verdict.PAUSE)
        if isinstance(job, EncodeJob):
            job.stored = job.encoding.images
        elif isinstance(job, RunJob):
            for observer in self._observers:
                observer.ended(job, steps)

    def poll(self, quiet: Mapping[Job, float]) -> list[Job]:
        """Look for new steps. `quiet` has each job's seconds without progress. Returns the jobs to stop for that."""
        for job in self._running:
            if isinstance(job, RunJob):
                self._look(job)
            seconds = quiet.get(job, 0)
            if seconds > self.patience and not job.stalled_for:
                self.note(f"{job.title} has shown no progress for {timedelta(seconds=round(seconds))}.")
            job.stalled_for = seconds if seconds > self.patience else 0
        for observer in self._observers:
            observer.polled(self.schedule, list(self._running))
        self._polled = time.monotonic()
        return [job for job in self._running if job.stalled_for > self._stall_limit]

    def phase(self, text: str) -> None:
        for observer in self._observers:
            observer.phase(text)

    def note(self, text: str) -> None:
        for observer in self._observers:
            observer.note(text)

    def _check_store(self, job: RunJob, failure: Failure | None) -> tuple[list[Step], Failure | None]:
        """The run's steps if it has finished, or else its failure. The store decides, whatever the worker reported."""
        self._look(job)
        try:
            steps = patiently(lambda: finished_steps(job.run))
        except OSError as error:
            return [], failure or Failure(message=f"Its results could not be read: {error}", transient=True)
        if steps:
            self._pass_on_notes(job, [step for step in steps if step.time > job.started])  # also of repaired steps
            return steps, None
        unseen = f"Its results did not appear in {job.run.output.root}. Do all nodes share that folder?"
        return [], failure or Failure(message=unseen, transient=True)

    def _retry(self, job: Job, failure: Failure, alone: bool) -> None:
        job.accidents += 1
        if isinstance(job, RunJob):
            job.whole_gpu |= alone
            where = ", on a whole GPU" if alone else ""
            self.note(f"{job.title} will go on from task {job.stored + 1}{where}. {failure.message}")
        self.schedule.release(job)

    def _look(self, job: RunJob) -> None:
        try:
            steps = job.run.output.run(job.run.key).steps(after=job.stored)
        except OSError:
            return  # the next poll finds the same steps
        if steps:
            job.stored, job.accidents = steps[-1].step, 0
            self._pass_on_notes(job, steps)
            for observer in self._observers:
                observer.stepped(job, steps)

    def _pass_on_notes(self, job: RunJob, steps: list[Step]) -> None:
        for note in (note for step in steps for note in step.notes):
            if (job, note) not in self._noted:
                self._noted.add((job, note))
                self.note(note)
