"""A report's folder, and its record of which files the report wrote."""

import logging
from contextlib import suppress

from raycl.errors import Damaged, InputError, some
from raycl.report.plots.figures import Plot
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.keys import digest

INDEX, SUBFOLDERS = "report.json", ("tables", "plots")

logger = logging.getLogger(__name__)


class Index(Document):
    """The files that a report wrote. The next report deletes no others."""

    files: dict[str, str] = {}
    """Each file's hash, by path."""
    plots: dict[str, str] = {}
    """Each plot's key, by name."""


class ReportFolder:
    def __init__(self, folder: Folder, shared: bool = False) -> None:
        """A `shared` folder may hold the user's files. `close` writes there, if none of them is in the way."""
        self.written: dict[str, bytes] = {}
        self._shared = shared
        self._folder, self._earlier, self._plots = folder, _index(folder), dict[str, str]()

    def write(self, path: str, data: bytes) -> None:
        self.written[path] = data
        if not self._shared:
            _write(self._folder, path, data)

    def draw(self, plot: Plot) -> None:
        key, paths = plot.key, [f"{plot.name}.png", f"{plot.name}.pdf"]
        if self._earlier.plots.get(plot.name) == key and all(kept := [self._intact(path) for path in paths]):
            self.written |= zip(paths, kept, strict=True)
        else:
            try:
                from raycl.report.plots.draw import render

                images = render(plot)
            except Exception as error:
                logger.warning(f"{plot.name}.png could not be drawn ({type(error).__name__}: {error}).")
                return
            for suffix, image in images.items():
                self.write(f"{plot.name}.{suffix}", image)
        self._plots[plot.name] = key

    def close(self) -> None:
        """Delete the files that only the earlier report had, unless they were edited, and list the new ones."""
        if self._shared:
            self._refuse_to_overwrite()
            for path, data in self.written.items():
                _write(self._folder, path, data)
        for path in self._earlier.files.keys() - self.written.keys():
            if self._intact(path):
                folder, name = _place(self._folder, path)
                folder.delete(name)
        files = {path: digest(data) for path, data in self.written.items()}
        Index(files=files, plots=self._plots).save(self._folder, INDEX)

    def _refuse_to_overwrite(self) -> None:
        theirs = [
            path
            for path, data in self.written.items()
            if _read(self._folder, path) not in (None, data) and not self._intact(path)
        ]
        if INDEX in self._folder.files() and not self._earlier.files:
            theirs.append(INDEX)
        if theirs:
            raise InputError(
                f"{self._folder} has files that raycl did not write, or that were edited since: {some(theirs)}. "
                "Move them away, or give another folder.",
                "--to",
            )

    def _intact(self, path: str) -> bytes:
        """A file's content if it is as the earlier report left it, and otherwise nothing."""
        data = _read(self._folder, path) or b""
        return data if digest(data) == self._earlier.files.get(path) else b""


def copy_report(source: Folder, target: Folder) -> None:
    """Copy the files that the report in `source` wrote, and its list of them."""
    for path in [*_index(source).files, INDEX]:
        if (data := _read(source, path)) is not None:
            _write(target, path, data)


def _index(folder: Folder) -> Index:
    with suppress(Damaged):
        return Index.load(folder, INDEX) or Index()
    return Index()


def _read(root: Folder, path: str) -> bytes | None:
    """A file's content, or None if it is absent or its path leads out of the report's folders."""
    folder, name = _place(root, path)
    with suppress(FileNotFoundError, NotADirectoryError):
        return None if "/" in name else folder.read(name)
    return None


def _write(root: Folder, path: str, data: bytes) -> None:
    folder, name = _place(root, path)
    folder.write(name, data)


def _place(folder: Folder, path: str) -> tuple[Folder, str]:
    inside, _, name = path.partition("/")
    return (folder / inside, name) if inside in SUBFOLDERS else (folder, path)
