"""The layout of an output folder: one store, shared by all sweeps, and a folder for each sweep."""

import os
import uuid
from dataclasses import dataclass
from typing import Literal

from raycl.errors import InputError, StorageError
from raycl.store.features import FeatureStore
from raycl.store.folder import Folder
from raycl.store.runs import RunFolder

Kind = Literal["runs", "studies", "features"]
KINDS: tuple[Kind, ...] = ("runs", "studies", "features")
"""The store's folders of work."""

DATABASE, ARTIFACTS, CHECKPOINTS = "mlflow.db", "mlartifacts", "checkpoints"
"""MLflow's files in an output, and the folder of checkpoints among each run's artifacts."""
ACTIVITY = "activity.json"
"""In a sweep's folder while it runs: the jobs of this moment."""
IDENTITY_FILE = "output.json"
"""Holds the id by which MLflow tells this output's runs from another's."""
RESERVED_NAMES = ("store", DATABASE, ARTIFACTS, IDENTITY_FILE, "default")
"""No sweep can be called any of these. MLflow makes an experiment `Default` for itself."""


def default_output() -> str:
    """A cluster sets RAYCL_OUTPUT to its bucket, so that shipped sweeps run there unchanged."""
    return os.environ.get("RAYCL_OUTPUT") or "~/raycl_results"


@dataclass(frozen=True)
class Output:
    root: Folder
    rerun: str | None = None
    """The key of a run that is being learned anew, in a folder beside the stored run that it will replace."""

    def require_writable(self) -> None:
        """Raise an InputError unless a file can be written here, and only its first writer wins."""
        probe = f".probe-{uuid.uuid4().hex}"
        try:
            self.root.write(probe, b"")
            overwritten = self.root.write(probe, b"", replace=False)
            self.root.delete(probe)
        except StorageError as error:
            raise InputError(
                f"{self.root} cannot be written: {error.cause}. Check the address and your access.", "output"
            ) from None
        if overwritten:
            raise InputError(
                f"the server of {self.root} ignores If-None-Match on a write, so two attempts at one run could mix "
                "their steps. Upgrade the server, or give a folder or another bucket.",
                "output",
            )

    def sweep(self, name: str) -> Folder:
        return self.root / name

    @property
    def store(self) -> Folder:
        return self.root / "store"

    @property
    def claims(self) -> Folder:
        return self.store / "claims"

    def run(self, key: str) -> RunFolder:
        return RunFolder(self.store / "runs" / (f"{key}.rerun" if key == self.rerun else key))

    def study(self, key: str) -> Folder:
        return self.store / "studies" / key

    def features(self, encoder: str) -> FeatureStore:
        return FeatureStore(self.store / "features" / encoder)
