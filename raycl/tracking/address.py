"""Where a sweep's MLflow lives, and how to open it. Importing this does not load MLflow."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from raycl.errors import InputError, redact
from raycl.store.folder import cache_folder
from raycl.store.keys import key_of
from raycl.store.output import ARTIFACTS, DATABASE, Output
from raycl.tracking.database import replace_if_damaged, sqlite_uri

MLFLOW_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # With the defaults, one call to a server that is down blocks for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # its warnings may hold the address's password
}
CREDENTIALS = [f"MLFLOW_TRACKING_{name}" for name in ("TOKEN", "USERNAME", "PASSWORD", "AUTH", "AWS_SIGV4")]
CREDENTIALS_FILE = "~/.mlflow/credentials"
"""MLflow sends what these variables and this file hold to every server that it calls."""


@dataclass(frozen=True, repr=False)
class Address:
    uri: str
    artifacts: Path | None
    """Where a database that is opened directly keeps artifacts. A server decides that for itself."""
    chosen: bool = True
    """Whether `--tracking` or the environment gave the address. Only then may it get the environment's credentials."""

    @classmethod
    def of(cls, output: Output, tracking: str | None) -> "Address":
        """`--tracking`, else the environment's address, else the output's own database."""
        given = os.environ.get("MLFLOW_TRACKING_URI", "")
        # A stored or printed address has lost its credentials, which the environment's may still have.
        uri = given if not tracking or tracking.rstrip("/") == redact(given).rstrip("/") else tracking
        # SQLite cannot live in a bucket. `raycl sync` rebuilds it anywhere.
        home = output.root.path or cache_folder("mlflow", key_of(str(output.root)))
        is_server = uri.lower().startswith(("http:", "https:", "databricks"))
        return cls(uri or sqlite_uri(home / DATABASE), None if is_server else home / ARTIFACTS, chosen=bool(uri))

    @classmethod
    def from_file(cls, output: Output, tracking: str | None) -> "Address":
        """For the `tracking` of a sweep file or of `sweep.json`, which someone else may have written."""
        address = cls.of(output, tracking)
        return replace(address, chosen=address.uri == os.environ.get("MLFLOW_TRACKING_URI"))

    def __repr__(self) -> str:
        return redact(self.uri)

    @property
    def own_database(self) -> Path | None:
        """The SQLite file, if it is the output's own. raycl repairs no other."""
        file = self.artifacts and self.artifacts.with_name(DATABASE)
        return file if file and self.uri == sqlite_uri(file) else None

    @property
    def lock(self) -> FileLock:
        """Held while this machine creates the database or a run in it."""
        return FileLock(cache_folder("locks") / f"mlflow-{key_of(str(self))}")

    def guard_credentials(self, uri: str) -> None:
        """Raise an InputError if a call to `uri`, this address or its artifacts', would give credentials away."""
        if self.chosen or not uri.lower().lstrip().startswith(("http:", "https:", "mlflow-artifacts:")):
            return
        found = [name for name in CREDENTIALS if os.environ.get(name)]
        if found := found or [CREDENTIALS_FILE] * Path(CREDENTIALS_FILE).expanduser().is_file():
            raise InputError(
                f"{found[0]} would be sent to {redact(uri)}, which only a file names. "
                "If it is for that server, set MLFLOW_TRACKING_URI to it. If not, remove it."
            )

    def client(self) -> Any:
        self.guard_credentials(self.uri)
        for name, value in MLFLOW_SETTINGS.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient

        logging.getLogger("alembic").setLevel(logging.ERROR)
        with self.lock:  # processes that create one SQLite file together crash in its migrations
            if file := self.own_database:
                replace_if_damaged(file)
            client = MlflowClient(self.uri, registry_uri=self.uri)
            client.search_experiments(max_results=1)
        return client
