"""Which of a run's stored files can be trusted, found without reading every large one."""

from functools import cached_property

from raycl.errors import Damaged
from raycl.store.runs import SUSPECT, Blob, Keep, Retention, RunFolder, Step, surplus

READ_ON_DISK, READ_IN_BUCKET = 64 << 20, 1 << 20
"""A run of at most this many bytes is always checked against its checksums."""


class Audit:
    """A run's folder as it stood at one moment."""

    def __init__(self, run: RunFolder, tasks: int) -> None:
        self._run, self._tasks = run, tasks
        self.files = run.folder.stats()
        present = (number for number in range(1, tasks + 1) if run.manifest_name(number) in self.files)
        self.steps = {step.step: step for step in map(run.step, present) if step}
        """The steps that have an intact manifest, by number, even those after a damaged one."""
        self._read: dict[Blob, bool] = {}
        limit = READ_ON_DISK if run.folder.path else READ_IN_BUCKET
        self._read_all = SUSPECT in self.files or sum(file.size for file in self.files.values()) <= limit

    def intact(self, blob: Blob, step: Step, *, thorough: bool = False) -> bool:
        """Whether a file is whole. Unless `thorough`, a large run's is trusted by its size and time of writing."""
        if (file := self.files.get(blob.name)) is None or file.size != blob.size:
            return False
        touched = file.modified > self.files[self._run.manifest_name(step.step)].modified
        if blob not in self._read and (thorough or touched or self._read_all):
            try:
                self._run.get(blob)
                self._read[blob] = True
            except Damaged:
                self._read[blob] = False
        return self._read.get(blob, True)

    @cached_property
    def retention(self) -> Retention | None:
        """The run's `keep.json`. Without one, a finished run that lacks just what `last` deletes counts as pruned."""
        if (recorded := self._run.retention()) or self._tasks not in self.steps:
            return recorded
        gone = surplus(list(self.steps.values()), "last")
        pruned = gone and not any(blob.name in self.files for blob in gone)
        return Retention(asked="last", left="last") if pruned else None

    @property
    def left(self) -> Keep:
        """The checkpoints that the run should still have."""
        return self.retention.left if self.retention and self.steps else "all"
