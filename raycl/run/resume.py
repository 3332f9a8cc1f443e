"""How much of a run the store holds, and how a step is added or repaired.

A damaged step is learned again from the latest whole checkpoint before it. If that gives the same state as before, as
it does on the same CPU, the later steps stand. If not, they follow from a state that is lost, and are learned again.
"""

import logging
from contextlib import suppress
from dataclasses import replace

from raycl.errors import Damaged
from raycl.run.spec import Run
from raycl.store.audit import Audit
from raycl.store.runs import KEEPS, SUSPECT, Blob, Keep, Retention, Step, kept

log = logging.getLogger(__name__)


def finished_steps(run: Run) -> list[Step] | None:
    """All of the run's steps, if it has ended and nothing that it should have is damaged."""
    state = _State(run)
    with suppress(Damaged):
        if state.finished and state.folder.description():
            return state.steps
    return None


def resumable_steps(run: Run) -> list[Step]:
    """The steps to go on from. If the next is stored already, a warning says why it is learned again."""
    state = _State(run)
    folder, audit = state.folder, state.audit
    if state.finished:
        if state.keep == "all" and audit.retention not in (None, Retention(asked="all")):
            folder.retain(Retention(asked="all"))  # it has every checkpoint again, and they are wanted
        if SUSPECT in audit.files and KEEPS.index(state.keep) >= KEEPS.index(audit.left):  # every file was read
            folder.folder.delete(SUSPECT)
        _prune(run, state.steps)
        return state.steps

    asked = max(state.keep, audit.retention.asked if audit.retention else "none", key=KEEPS.index)
    if (retention := Retention(asked=asked, left=audit.left)) != audit.retention:
        folder.retain(retention)
    steps, cause = state.sound_start()
    if cause:
        log.warning("%s, so task %d was learned again.", cause, len(steps) + 1)
    return steps


def commit_step(run: Run, earlier: list[Step], step: Step) -> bool:
    """Store `step`, whose files are written. After False, ask `resumable_steps` where to go on."""
    folder, number = run.output.run(run.key), step.step
    step.follows = earlier[-1].checkpoint.key if earlier else None
    if max(folder.manifests(), default=0) < number:
        won = folder.commit(step)
        if won and run.ends_at([*earlier, step]):
            _prune(run, [*earlier, step])
        return won

    stored = folder.step(number)
    if stored and stored.checkpoint == step.checkpoint:
        if step.notes:  # a repair, where a second writer would have nothing to add
            folder.commit(step, replace=True)
    elif not (state := _State(run)).finished and len(state.sound_start()[0]) == len(earlier):
        following = folder.step(number + 1)
        if stored or (following and following.follows != step.checkpoint.key):
            folder.discard(after=number)
        folder.commit(step, replace=True)
    return False


def begin_rerun(run: Run) -> Run:
    """The same run, to be learned anew in an empty folder. The stored run stays whole until `end_rerun`.

    The new run keeps at least the checkpoints that any sweep asked of the stored one.
    """
    stored = Audit(run.output.run(run.key), run.steps)
    if not stored.steps:
        return run
    anew = replace(run, output=replace(run.output, rerun=run.key))
    folder = anew.output.run(run.key)
    folder.clear()
    folder.retain(Retention(asked=stored.retention.asked if stored.retention else "all"))
    return anew


def end_rerun(anew: Run) -> Run:
    """Put a finished rerun in the stored run's place, and return the run that reads it there."""
    run = replace(anew, output=replace(anew.output, rerun=None))
    run.output.run(run.key).replace_with(anew.output.run(run.key))
    return run


def _prune(run: Run, steps: list[Step]) -> None:
    """Checkpoints stay if another sweep that worked on the run asked for them."""
    folder = run.output.run(run.key)
    if retention := folder.retention():
        folder.prune(steps, retention.asked)


class _State:
    """What `run` needs, held against what its folder has."""

    def __init__(self, run: Run) -> None:
        self.folder = run.output.run(run.key)
        self.audit = audit = Audit(self.folder, run.steps)
        self.steps: list[Step] = []
        """The stored steps, up to the run's end or to the first manifest that is missing or damaged."""
        while run.ends_at(self.steps) is None and (step := audit.steps.get(len(self.steps) + 1)):
            self.steps.append(step)
        self.ended = run.ends_at(self.steps) is not None
        # Pruned checkpoints are learned again only for a later stage, which cannot do without them.
        self.keep: Keep = run.keep if run.is_stage else min(run.keep, audit.left, key=KEEPS.index)

        checkpoints = kept(self.steps, self.keep) if self.ended or self.keep == "all" else []
        needed = [(blob, step) for step in checkpoints for blob in step.checkpoint.files]
        needed += [(step.predictions, step) for step in self.steps if step.predictions]
        self.damaged = {blob for blob, step in needed if not audit.intact(blob, step)}
        self.finished = self.ended and not self.damaged

    def sound_start(self) -> tuple[list[Step], str | None]:
        """The steps before the first damage, back to one whose checkpoint is whole, and why the next is no use."""
        count, cause = len(self.steps), None
        if max(self.folder.manifests(), default=0) > count and not self.ended and not self.folder.step(count + 1):
            cause = self._missing(self.folder.manifest_name(count + 1))
        for step in reversed(self.steps):
            if damaged := [blob for blob in [*step.checkpoint.files, step.predictions] if blob in self.damaged]:
                count, cause = step.step - 1, self._missing(damaged[0].name)
        while count and (blob := self._unreadable(self.steps[count - 1])):
            count, cause = count - 1, cause or self._missing(blob.name)
        return self.steps[:count], cause

    def _unreadable(self, step: Step) -> Blob | None:
        return next((blob for blob in step.checkpoint.files if not self.audit.intact(blob, step, thorough=True)), None)

    def _missing(self, name: str) -> str:
        pruned = self.audit.left != "all" and name not in self.audit.files and name.endswith(".safetensors")
        return f"{self.folder.folder / name} {'is needed, but was not kept' if pruned else 'is missing or damaged'}"
