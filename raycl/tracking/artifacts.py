"""The files of an MLflow run: a final run's checkpoints, and the sweep's report."""

import os
import tempfile
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from raycl.report.index import INDEX, SUBFOLDERS
from raycl.store.folder import Folder
from raycl.store.keys import digest, key_of
from raycl.store.output import ACTIVITY, CHECKPOINTS
from raycl.store.runs import DESCRIPTION, LOCATION, Location, RunFolder, Step
from raycl.store.sweeps import SweepRecord
from raycl.tracking.address import Address
from raycl.tracking.notes import without_html

SLOWEST_UPLOAD = 100_000
"""Bytes a second. An upload times out only if it is slower still."""

LINK_SCRIPT = b"""for (const link of document.links) link.onclick = () => {
  document.getElementById(link.hash.slice(1)).scrollIntoView();
  return false;
};"""

Beat = Callable[[float], None]
"""Called at each sign of progress, with the seconds that the next piece of work may take beyond the usual."""


class Artifacts:
    def __init__(self, address: Address, uri: str, beat: Beat) -> None:
        self._address, self._uri, self._beat = address, uri, beat
        home = urlparse(uri)
        self.home = Path(url2pathname(home.path)) if home.scheme == "file" and address.artifacts else None
        """The artifacts' folder, if it is on this machine."""

    @cached_property
    def _repository(self) -> Any:
        # MLflow's client would fetch the whole run to learn this address, and cannot delete a file.
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        self._address.guard_credentials(self._uri)
        return get_artifact_repository(self._uri, tracking_uri=self._address.uri)

    def add_checkpoints(self, run: RunFolder, steps: list[Step], kept: list[Step], copy: bool) -> Iterator[None]:
        """Upload the folder that `raycl export` takes, yielding after each file.

        Without `copy`, the tensors stay where they are, and the folder holds their address.
        """
        names = [DESCRIPTION, *(run.manifest_name(step.step) for step in steps)]
        present, sizes = self._sizes(CHECKPOINTS), run.folder.files()
        if copy:
            names += dict.fromkeys(blob.name for step in kept for blob in step.checkpoint.files)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                Location(address=run.folder.shareable).save(Folder.at(scratch), LOCATION)
                self._copy(Folder.at(scratch), LOCATION, CHECKPOINTS)
        for name in names:
            if name in sizes and not self._link(run.folder, name) and present.get(name) != sizes[name]:
                self._beat(sizes[name] / SLOWEST_UPLOAD)
                self._copy(run.folder, name, CHECKPOINTS)
                yield

    def copy_report(self, folder: Folder) -> None:
        """Copy the sweep's folder, and delete the files that only an earlier report had."""
        for place in (None, *SUBFOLDERS):
            source = folder / place if place else folder
            names = source.files().keys() - {INDEX, ACTIVITY}
            for name in names:
                self._copy(source, name, place)
            for name in self._sizes(place).keys() - names:
                if place or Path(name).stem == "curves" or name == ACTIVITY:  # any other file at the top is the user's
                    self._repository.delete_artifacts(f"{place}/{name}" if place else name)

    def text(self, name: str) -> str:
        """An artifact's text, which is empty if there is no such file."""
        if name not in self._sizes(None):
            return ""
        with tempfile.TemporaryDirectory() as scratch:
            return Path(self._repository.download_artifacts(name, scratch)).read_bytes().decode()

    def write_text(self, name: str, text: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Folder.at(scratch)).write(name, text.encode(errors="backslashreplace"))
            self._copy(folder, name, None)

    def _sizes(self, place: str | None) -> dict[str, int]:
        files = self._repository.list_artifacts(place)
        return {Path(file.path).name: file.file_size for file in files if not file.is_dir}

    def _link(self, folder: Folder, name: str) -> bool:
        """Hard-link a checkpoint file among the artifacts. False if that fails, as across file systems."""
        if not (folder.path and self.home):
            return False
        source, target = folder.path / name, self.home / CHECKPOINTS / name
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            if not (target.exists() and target.samefile(source)):  # a repair replaces the store's file
                (link := target.with_name(f".{name}")).unlink(missing_ok=True)
                link.hardlink_to(source)
                link.replace(target)
            return True
        return False

    def _copy(self, folder: Folder, name: str, place: str | None) -> None:
        with suppress(FileNotFoundError), tempfile.TemporaryDirectory() as scratch:
            file = (folder.path or Path(scratch)) / name
            if adapt := without_html if file.suffix == ".md" else _with_link_script if name == "report.html" else None:
                file = Path(scratch, name)
                file.write_bytes(adapt(folder.read(name)))
            elif not folder.path:
                file.write_bytes(folder.read(name))
            self._beat(seconds := file.stat().st_size / SLOWEST_UPLOAD)
            with _longer_timeout(seconds):
                self._repository.log_artifact(str(file), place)


def _with_link_script(page: bytes) -> bytes:
    """The report with a script that follows its links. MLflow's sandboxed frame blocks even links within a page."""
    policy = b"default-src 'none'; script-src 'sha256-%b'" % b64encode(sha256(LINK_SCRIPT).digest())
    return page.replace(b"default-src 'none'", policy, 1).replace(
        b"</body>", b"<script>%b</script></body>" % LINK_SCRIPT
    )


@contextmanager
def _longer_timeout(seconds: float) -> Iterator[None]:
    """Allow an upload more time. MLflow has one timeout for uploads and for calls, which should fail soon."""
    name = "MLFLOW_HTTP_REQUEST_TIMEOUT"
    usual = os.environ[name]
    os.environ[name] = str(int(usual) + int(seconds))
    try:
        yield
    finally:
        os.environ[name] = usual


def report_mark(folder: Folder, record: SweepRecord) -> str:
    """A hash that changes when the sweep's folder does."""
    return key_of(record.updated, folder.files(), digest(_read(folder, INDEX)))


def report_table(folder: Folder) -> str:
    return without_html(_read(folder, "table.md")).decode()


def _read(folder: Folder, name: str) -> bytes:
    with suppress(FileNotFoundError):
        return folder.read(name)
    return b""
