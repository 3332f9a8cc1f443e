"""A run's folder: what it is, and one manifest for each finished task step.

A step's tensor files are written first and its manifest last, so a step exists whole or not at all.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from raycl.errors import Damaged, StorageError
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.keys import digest, key_of

if TYPE_CHECKING:
    import numpy as np

Keep = Literal["none", "last", "all"]
"""Which steps of a finished run still have their checkpoints."""
KEEPS: tuple[Keep, ...] = ("none", "last", "all")

Loss = tuple[int, str, float]
"""An epoch, which counts from 1 within its step, and the name and value of a loss term. The rate is `lr`."""

DESCRIPTION, FAILURE, RETENTION, LOCATION = "run.json", "failure.json", "keep.json", "location.json"
SUSPECT = "suspect"


class Blob(BaseModel, frozen=True):
    """An immutable file of the run."""

    name: str
    size: int
    sha256: str


class Checkpoint(BaseModel):
    """A method's whole state. A tensor that a step left alone stays in an earlier step's file."""

    files: list[Blob] = []
    tensors: dict[str, tuple[int, str]] = {}
    """For each tensor: its file's position in `files`, and a hash of its value."""

    @property
    def key(self) -> str:
        return key_of(self.model_dump(mode="json"))


class Step(Document):
    step: int
    """The task's number, from 1."""
    time: float
    metrics: dict[str, float]
    """A figure that is undefined at this step is absent."""
    details: dict[str, Any]
    """Arrays behind the figures, such as the row of the accuracy matrix."""
    machine: dict[str, str | int | float]
    """Code version, device, workers and threads: recorded, but no part of the run's key."""
    notes: list[str]
    """Damage that was found and repaired during this step."""
    checkpoint: Checkpoint
    memo: Blob | None
    """Features of evaluation images that this step computed and later steps reuse."""
    losses: list[Loss] = []
    predictions: Blob | None = None
    follows: str | None = None
    """The key of the checkpoint that this step began from. It tells whether the step outlasts a repair of that one."""


class Description(Document):
    spec: dict[str, Any]
    """All that decides the run's results. The hash of this is the folder's name."""
    classes: list[str]
    """The class names, in order of arrival."""
    prompts: list[list[str]]
    task_sizes: list[int]
    sources: dict[str, Any]
    """Where the first writer found the backbone and the dataset."""


class Failure(Document):
    message: str
    traceback: str = ""
    diverged: bool = False
    transient: bool = False
    """Whether the cause lies outside the run, like a lost node or a full disk, so that it may not repeat."""


class Retention(Document):
    """A run's `keep.json`, which tells checkpoints that were pruned from those that were lost."""

    asked: Keep
    """The most checkpoints that any sweep has asked to keep while it worked on the run."""
    left: Keep = "all"
    """The checkpoints that pruning has left."""


class Location(Document):
    """The address of the run's folder in its store, kept in a copy that has no tensors."""

    address: str


class RunFolder:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    @staticmethod
    def manifest_name(step: int) -> str:
        return f"step-{step:03d}.json"

    def describe(self, description: Description) -> None:
        with suppress(Damaged):
            if self.description() == description:
                return
        description.save(self.folder, DESCRIPTION)

    def description(self) -> Description | None:
        return Description.load(self.folder, DESCRIPTION)

    def step(self, number: int) -> Step | None:
        """A stored step, or None if its manifest is missing or damaged."""
        with suppress(Damaged):
            return Step.load(self.folder, self.manifest_name(number))
        return None

    def steps(self, after: int = 0) -> list[Step]:
        """The stored steps that follow `after`, up to the first that is missing or damaged."""
        steps: list[Step] = []
        while step := self.step(after + len(steps) + 1):
            steps.append(step)
        return steps

    def commit(self, step: Step, *, replace: bool = False) -> bool:
        """Store a step's manifest. Returns False if another writer stored this step first."""
        return step.save(self.folder, self.manifest_name(step.step), replace=replace)

    def manifests(self) -> list[int]:
        """The steps that have a manifest, intact or not."""
        return sorted(
            int(found[1]) for name in self.folder.files() if (found := re.fullmatch(r"step-(\d+)\.json", name))
        )

    def discard(self, after: int) -> None:
        """Forget the steps that follow `after`, latest first, so that they can be learned again."""
        for step in reversed(self.manifests()):
            if step > after:
                self.folder.delete(self.manifest_name(step))

    def clear(self) -> None:
        """Delete the run. Its manifests go first, so that an interruption leaves a shorter run and no damaged one."""
        self.discard(after=0)
        self.folder.remove()

    def replace_with(self, new: "RunFolder") -> None:
        """Put a run that was learned anew in this one's place."""
        if self.folder.path and new.folder.path:
            aside = self.folder.parent / f"{self.folder.name}.replaced"
            aside.remove()
            with suppress(FileNotFoundError):
                self.folder.path.rename(aside.address)
            new.folder.path.rename(self.folder.path)
            aside.remove()
            return
        # A bucket cannot rename. The old run stays whole until the new one's tensors have been copied.
        manifests, names = list(map(new.manifest_name, new.manifests())), new.folder.files().keys()
        for name in names - {*manifests, RETENTION}:
            self.folder.write(name, new.folder.read(name))
        self.discard(after=0)
        for name in [*(names & {RETENTION}), *manifests]:
            self.folder.write(name, new.folder.read(name))
        for name in self.folder.files().keys() - names:
            self.folder.delete(name)
        new.clear()

    def put(self, stem: str, data: bytes, suffix: str = ".safetensors") -> Blob:
        sha256 = digest(data)
        blob = Blob(name=f"{stem}-{sha256[:16]}{suffix}", size=len(data), sha256=sha256)
        self.folder.write(blob.name, data)
        return blob

    def get(self, blob: Blob) -> bytes:
        with suppress(FileNotFoundError):
            if digest(data := self.folder.read(blob.name)) == blob.sha256:
                return data
        raise Damaged(f"{self.folder / blob.name} is missing or damaged")

    def put_arrays(self, stem: str, arrays: Mapping[str, "np.ndarray"]) -> Blob:
        import numpy as np

        np.savez_compressed(file := BytesIO(), allow_pickle=False, **arrays)
        return self.put(stem, file.getvalue(), ".npz")

    def get_arrays(self, blob: Blob) -> dict[str, "np.ndarray"]:
        import numpy as np

        return dict(np.load(BytesIO(self.get(blob))))

    def suspect(self) -> None:
        """Mark that a file is damaged. The next submission then reads all files, and repairs the run."""
        with suppress(StorageError):
            self.folder.write(SUSPECT, b"")

    def lacking(self, steps: Iterable[Step]) -> list[tuple[int, Blob]]:
        """Checkpoint files of `steps` that are absent or cut short, each with its step. Reads none."""
        sizes = self.folder.files()
        return [
            (step.step, blob) for step in steps for blob in step.checkpoint.files if sizes.get(blob.name) != blob.size
        ]

    def retention(self) -> Retention | None:
        with suppress(Damaged):
            return Retention.load(self.folder, RETENTION)
        return None

    def retain(self, retention: Retention) -> None:
        retention.save(self.folder, RETENTION)

    def prune(self, steps: list[Step], keep: Keep) -> None:
        """Delete the tensor files that `keep` does not ask for. Every step's metrics and predictions stay."""
        if keep != "all":
            self.retain(Retention(asked=keep, left=keep))
            for blob in surplus(steps, keep):
                self.folder.delete(blob.name)

    def write_log(self, started: float, text: str) -> None:
        """Replace the printed output of the attempt that began at `started`. A bucket cannot append to a file."""
        self.folder.write(f"log-{int(started * 1000):013d}.txt", text.encode(errors="backslashreplace"))

    def log(self) -> str:
        """The logs of all attempts, the earliest first."""
        names = sorted(name for name in self.folder.files() if re.fullmatch(r"log-\d+\.txt", name))
        return "".join(self.folder.read(name).decode(errors="replace") for name in names)

    def fail(self, failure: Failure) -> None:
        failure.save(self.folder, FAILURE)

    def failure(self) -> Failure | None:
        with suppress(Damaged):
            return Failure.load(self.folder, FAILURE)
        return None

    def clear_failure(self) -> None:
        self.folder.delete(FAILURE)


def kept(steps: list[Step], keep: Keep) -> list[Step]:
    return {"none": [], "last": steps[-1:], "all": steps}[keep]


def surplus(steps: list[Step], keep: Keep) -> set[Blob]:
    """The tensor files that pruning to `last` or `none` deletes."""
    wanted = {blob for step in kept(steps, keep) for blob in step.checkpoint.files}
    return {blob for step in steps for blob in [*step.checkpoint.files, step.memo] if blob} - wanted
