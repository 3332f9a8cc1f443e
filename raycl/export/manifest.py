"""`model.json`: what a model's folder holds."""

from pathlib import Path
from typing import Any, Self

from raycl.backbone.spec import Precision
from raycl.data.streams.scenario import CLASS, ScenarioName
from raycl.errors import InputError
from raycl.methods.base import ClassText
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.runs import Blob

FILE = "model.json"
EARLIER = "earlier"
"""The subfolder in which `learn` keeps each state that it replaced."""


class Recipe(Document):
    """All that builds the method and its classes, before a state is loaded."""

    run: str
    """The key of the run that the model came from."""
    method: str
    version: int
    inner: dict[str, int] | None = None
    """The raised versions of the method's ancestors and parts, as in a run's key. None if they were not recorded."""
    source: str | None = None
    """A hash of a user's code that defines the method. None for a built-in method, or if it was not recorded."""
    settings: dict[str, Any]
    seed: int
    planned_tasks: int
    planned_classes: int = 0
    scenario: ScenarioName = CLASS.name
    backbone: str
    precision: Precision
    tasks: list[list[ClassText]]
    """The classes that each task was the first to bring."""
    templates: list[str]
    """The prompt templates for classes that the model is taught later."""
    bit_depth: int | None = None
    """The bits that its dataset's 16-bit images use. It reads such images at the same scale."""


class Manifest(Recipe):
    plugins: list[str]
    """The Python files in the folder that define a user's method."""
    backbone_files: dict[str, str]
    """The SHA-256 of each file in `backbone/`."""
    state: Blob
    exemplars: Blob | None
    images_in_state: bool = False
    """Whether the method keeps training images in a buffer, where they cannot be left out."""
    reference_logits: list[list[float]] | None = None
    """The model's logits for `reference_images`. They show whether changed code still predicts the same."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        if manifest := cls.load(Folder.at(folder), FILE):
            return manifest
        raise InputError(f"{folder} holds no {FILE}. Give a folder that `raycl export` wrote.")

    @property
    def blobs(self) -> list[Blob]:
        return [blob for blob in (self.state, self.exemplars) if blob]

    def write(self, folder: Path) -> None:
        """Call it after writing the files that it names: this one atomic step replaces the folder's model."""
        self.save(Folder.at(folder), FILE)
        current = [blob.name for blob in self.blobs]
        for pattern in ("state-*.safetensors", "exemplars-*.safetensors", ".*.partial"):
            for file in folder.glob(pattern):
                if file.name not in current:
                    file.unlink()


def earlier_folder(folder: Path, step: int) -> Path:
    """Where a model keeps the manifest, state and exemplars that it had after task `step`."""
    return folder / EARLIER / f"task-{step:03d}"


def local_folder(address: str | Path) -> Path:
    if path := Folder.at(address).path:
        return path
    raise InputError(f"{Folder.at(address)} is a bucket, and a model lies on a disk. Give a local folder.")
