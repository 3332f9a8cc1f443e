"""A local folder or a bucket prefix, in which a file appears whole or not at all."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from raycl.errors import InputError, StorageError, redact

if TYPE_CHECKING:
    from raycl.store.buckets import Prefix


def cache_folder(*parts: str) -> Path:
    """A folder on this machine's disk, for what can be fetched or computed again."""
    root = os.environ.get("RAYCL_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "raycl"
    path = _make_private(Path(root).expanduser()).joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path


def _make_private(cache: Path) -> Path:
    """Create the cache, and close it to other users: it holds copies of images, and files that runs trust."""
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "posix":
        found = cache.stat()
        # The sticky bit marks a folder for all users, such as /tmp. A link's owner could point it elsewhere.
        if (
            found.st_mode & stat.S_ISVTX
            or found.st_uid != os.geteuid()
            or cache.lstat().st_uid not in (0, os.geteuid())
        ):
            raise InputError(
                f"the cache {cache} belongs to another user or to all, who could read or replace its files. "
                "Set RAYCL_CACHE to a folder of your own, or to a new one."
            )
        if found.st_mode & 0o077:
            cache.chmod(0o700)
    return cache


class Stat(NamedTuple):
    size: int
    modified: float
    """When the file was last written, by the clock of the disk or the bucket."""


@dataclass(frozen=True, repr=False)
class Folder:
    """A local folder or a bucket prefix. Printing it never shows the credentials in its address."""

    address: str

    @classmethod
    def at(cls, address: str | Path) -> "Folder":
        scheme, separator, _ = str(address).partition("://")
        if not separator:
            try:
                return cls(os.path.abspath(Path(address).expanduser()))  # noqa: PTH100 (keeps symbolic links)
            except RuntimeError:
                home = Path(address).parts[0]
                raise InputError(f"{home} is no user's home folder. For your own, begin with ~/.") from None
        if scheme not in ("s3", "gs"):
            raise InputError(f"{scheme}:// is not supported. Give a folder, s3://… or gs://….")
        base, mark, query = str(address).partition("?")
        return cls(base.rstrip("/") + mark + query)

    def __truediv__(self, name: str) -> "Folder":
        if self.path:
            return Folder(str(self.path / name))
        base, mark, query = self.address.partition("?")
        return Folder(f"{base}/{name}{mark}{query}")

    def __repr__(self) -> str:
        return self.address if self.path else redact(self.address.partition("?")[0])

    @property
    def shareable(self) -> str:
        """The address with its options, but without its credentials."""
        return self.address if self.path else redact(self.address)

    @property
    def path(self) -> Path | None:
        """Where the folder lies on disk; None for a bucket."""
        return None if self.address.startswith(("s3://", "gs://")) else Path(self.address)

    @property
    def name(self) -> str:
        return Path(str(self)).name

    @property
    def parent(self) -> "Folder":
        if self.path:
            return Folder(str(self.path.parent))
        base, mark, query = self.address.partition("?")
        return Folder(base.rpartition("/")[0] + mark + query)

    @property
    def is_top(self) -> bool:
        """Whether this is the root of a file system or of a bucket."""
        return self == self.parent if self.path else "/" not in str(self).partition("://")[2]

    def files(self) -> dict[str, int]:
        """The size of each file, by name. A folder that does not exist is empty."""
        return {name: file.size for name, file in self.stats().items()}

    def stats(self) -> dict[str, Stat]:
        return {name: Stat(*values) for name, values in self._listing()[0].items() if not name.startswith(".")}

    def folders(self) -> list[str]:
        return sorted(name for name in self._listing()[1] if not name.startswith("."))

    def walk(self) -> Iterator[tuple["Folder", dict[str, Stat]]]:
        """This folder and every one inside it, each with its files, hidden ones too. Links are not followed."""
        files, folders = self._listing()
        yield self, {name: Stat(*values) for name, values in files.items()}
        for name in sorted(folders):
            if not (self.path and (self.path / name).is_symlink()):
                yield from (self / name).walk()

    def read(self, name: str) -> bytes:
        """A file's content. Raises FileNotFoundError if there is no such file."""
        return (self.path / name).read_bytes() if self.path else self._bucket().read(name)

    def write(self, name: str, data: bytes, *, replace: bool = True) -> bool:
        """Write a whole file. Without `replace`, the first writer wins, and a later one gets False."""
        with self._writing(name):
            if self.path:
                return _write_file(self.path / name, data, replace)
            return self._bucket().write(name, data, replace)

    def delete(self, name: str) -> None:
        with self._writing(name), suppress(FileNotFoundError):
            if self.path:
                (self.path / name).unlink()
            else:
                self._bucket().delete(name)

    def remove(self) -> None:
        """Delete the folder with all that it holds."""
        for folder, files in reversed(list(self.walk())):
            for name in files:
                folder.delete(name)
            if folder.path:
                with suppress(OSError):  # the folder is absent, or another process has just written into it
                    folder.path.rmdir()

    def _listing(self) -> tuple[dict[str, tuple[int, float]], list[str]]:
        if not self.path:
            return self._bucket().listing()
        files, folders = {}, []
        with suppress(FileNotFoundError, NotADirectoryError):
            for entry in os.scandir(self.path):
                with suppress(FileNotFoundError):  # deleted since it was listed
                    if entry.is_dir():
                        folders.append(entry.name)
                    else:
                        files[entry.name] = (entry.stat().st_size, entry.stat().st_mtime)
        return files, folders

    def _bucket(self) -> "Prefix":
        from raycl.store.buckets import Prefix  # so that a local output needs no obstore

        return Prefix(self.address)

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(str(self / name), redact(error.strerror or str(error)).rstrip(".")) from None


def _write_file(path: Path, data: bytes, replace: bool) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        if not replace:
            try:
                path.hardlink_to(partial)  # unlike a rename, this fails if the name is taken
                return True
            except OSError:
                if path.exists():
                    return False
        partial.replace(path)
        return True
    finally:
        partial.unlink(missing_ok=True)
