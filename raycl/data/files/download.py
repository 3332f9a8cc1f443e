"""Downloads: once a node, resumed where they broke off, checked, and put in place whole or not at all."""

import hashlib
import socket
import tarfile
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from filelock import FileLock

from raycl.data.progress import progress
from raycl.errors import DownloadFailed, InputError
from raycl.store.folder import cache_folder
from raycl.store.keys import key_of

TIMEOUT_SECONDS = 60
PAUSES_SECONDS = (1, 4)
"""Before each further attempt at one address. An attempt that gets further than the last starts them afresh."""
RECEIPT = ".raycl-download"
"""An empty file in a folder that raycl unpacked. Another node can make the same folder for itself."""


@contextmanager
def staging(root: Path) -> Iterator[Path]:
    """Lock `root` on this node, and yield a scratch folder on its disk."""
    with FileLock(cache_folder("locks") / f"download-{key_of(str(root))}"):
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=root) as scratch:
            yield Path(scratch)


def may_pass(status: int | None) -> bool:
    """Whether a later attempt may succeed, after an answer with this HTTP status or after none."""
    return status is None or status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class FolderDownload(ABC):
    folder: str

    def into(self, root: Path) -> Path:
        """The folder under `root`, which is downloaded unless it is there."""
        target = root / self.folder
        if target.is_dir():
            return target
        try:
            with staging(root) as scratch:
                if not target.is_dir():
                    made = self.make(root, scratch)
                    (made / RECEIPT).touch()
                    made.rename(target)
        except (OSError, tarfile.TarError, InputError) as error:
            if not target.is_dir():  # else another node that shares this disk was quicker
                kind = DownloadFailed if isinstance(error, DownloadFailed) else InputError
                cause = error.message if isinstance(error, InputError) else error
                raise kind(
                    f"{target} is not there, and getting it failed: {cause}. {self.remedy(root)}, "
                    "or point this key at a copy of the data.",
                    "root",
                ) from None
        return target

    @abstractmethod
    def make(self, root: Path, scratch: Path) -> Path:
        """Make the folder somewhere in `scratch`, and return it."""

    def remedy(self, root: Path) -> str:
        return "Try again later"


@dataclass(frozen=True)
class Download(FolderDownload):
    """A tar archive. One that already lies in the root is used, and left there."""

    url: str
    md5: str
    folder: str
    """The folder at the top of the archive."""
    mirrors: tuple[str, ...] = ()
    """Addresses of the same file, which are tried before `url`."""

    def make(self, root: Path, scratch: Path) -> Path:
        archive = root / self.url.rpartition("/")[2]
        if archive.is_file():
            _verify(archive, "md5", self.md5)
        else:
            archive = fetch([*self.mirrors, self.url], root, "md5", self.md5).replace(scratch / archive.name)
        with progress(f"Unpacking {archive.name}", None), tarfile.open(archive) as tar:
            tar.extractall(scratch, filter="data")  # refuses links and paths that lead out of the folder
        return scratch / self.folder

    def remedy(self, root: Path) -> str:
        return f"Download {self.url} yourself and put it in {root}"


@dataclass(frozen=True)
class TorchvisionDownload(FolderDownload):
    """A dataset whose class in torchvision knows its addresses and checksums."""

    dataset: str
    made: str
    """Where that class puts the data."""
    folder: str

    def make(self, root: Path, scratch: Path) -> Path:
        from torchvision import datasets

        try:
            getattr(datasets, self.dataset)(scratch, download=True)
        except (OSError, HTTPException, RuntimeError) as error:  # a wrong checksum is a RuntimeError
            raise _failure([error], str(error)) from None
        for pattern in ("*.tgz", "*.tar.gz"):
            for archive in (scratch / self.made).glob(pattern):
                archive.unlink()
        return scratch / self.made


@dataclass(frozen=True)
class FileDownload:
    """A list that a paper published. It is kept in the cache."""

    url: str
    sha256: str

    def path(self, key: str) -> Path:
        folder = cache_folder("datasets", "lists")
        file = folder / self.url.rpartition("/")[2]
        try:
            with staging(folder):
                if file.is_file():
                    _verify(file, "sha256", self.sha256)
                else:
                    fetch([self.url], folder, "sha256", self.sha256).replace(file)
        except InputError as error:
            raise type(error)(f"{error.message}. Download {self.url} yourself, as {file}.", key) from None
        return file


def fetch(urls: Sequence[str], folder: Path, algorithm: str, checksum: str) -> Path:
    """Download one file from the first address that gives it. What arrived is kept in `folder` for the next attempt."""
    # The lock is this node's, so nodes that share a disk each have a file of their own.
    partial = folder / f".partial-{key_of(socket.gethostname(), checksum)}"
    errors: list[Exception] = []
    for url in urls:
        try:
            _with_retries(url, partial)
            _verify(partial, algorithm, checksum, url)
        except (OSError, HTTPException) as error:
            errors.append(error)
        except InputError as error:
            partial.unlink()
            errors.append(error)
        else:
            return partial
    raise _failure(errors, "; ".join(map(str, errors)))


def _failure(errors: Sequence[Exception], cause: str) -> InputError:
    passing = any(may_pass(error.code if isinstance(error, HTTPError) else None) for error in errors)
    return DownloadFailed(cause) if passing else InputError(cause)


def _with_retries(url: str, partial: Path) -> None:
    pauses, furthest = list(PAUSES_SECONDS), _size(partial)
    while True:
        try:
            return _resume(url, partial)
        except (OSError, HTTPException) as error:
            if _size(partial) > furthest:
                pauses, furthest = list(PAUSES_SECONDS), _size(partial)
            if not pauses or (isinstance(error, HTTPError) and not may_pass(error.code)):
                raise
            time.sleep(pauses.pop(0))


def _resume(url: str, partial: Path) -> None:
    start = _size(partial)
    headers = {"User-Agent": "raycl"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        response = urlopen(Request(url, headers=headers), timeout=TIMEOUT_SECONDS)
    except HTTPError as error:
        if start and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # it had all arrived
            return
        raise
    with (
        response,
        partial.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file,
        progress(f"Downloading {url}", response.length) as advance,
    ):
        while chunk := response.read1(2**20):
            advance(file.write(chunk))
        if response.length:
            raise OSError(f"the connection closed {response.length:,} bytes before the end")


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _verify(file: Path, algorithm: str, checksum: str, origin: str | None = None) -> None:
    with file.open("rb") as opened:
        found = hashlib.file_digest(opened, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()
    if found != checksum:
        raise InputError(f"{origin or file} has the {algorithm.upper()} checksum {found}, not {checksum}")
