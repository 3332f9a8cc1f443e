"""A report's folder, and its record of which files are the report's own."""

import logging
from contextlib import suppress

from raycl.errors import Damaged
from raycl.report.plots.figures import Plot
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.keys import digest

INDEX, SUBFOLDERS = "report.json", ("tables", "plots")

logger = logging.getLogger(__name__)


class Index(Document):
    """What a report wrote. The next one deletes only files that are listed here."""

    files: dict[str, str] = {}
    """The hash of each, by path."""
    plots: dict[str, str] = {}
    """The key of each, by name."""


class ReportFolder:
    def __init__(self, folder: Folder) -> None:
        self.written: dict[str, bytes] = {}
        self._folder, self._earlier, self._plots = folder, _index(folder), dict[str, str]()

    def write(self, path: str, data: bytes) -> None:
        folder, name = _place(self._folder, path)
        folder.write(name, data)
        self.written[path] = data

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
        """Delete what only the earlier report had."""
        for path in self._earlier.files.keys() - self.written.keys():
            folder, name = _place(self._folder, path)
            if name in folder.files():
                folder.delete(name)
        files = {path: digest(data) for path, data in self.written.items()}
        Index(files=files, plots=self._plots).save(self._folder, INDEX)

    def _intact(self, path: str) -> bytes:
        """Empty unless the file is as the earlier report left it."""
        folder, name = _place(self._folder, path)
        with suppress(FileNotFoundError):
            if digest(data := folder.read(name)) == self._earlier.files.get(path):
                return data
        return b""


def copy_report(source: Folder, target: Folder) -> None:
    """Copy the files that the report in `source` wrote, and its list of them."""
    for path in [*_index(source).files, INDEX]:
        (folder, name), (destination, _) = _place(source, path), _place(target, path)
        with suppress(FileNotFoundError):
            destination.write(name, folder.read(name))


def _index(folder: Folder) -> Index:
    with suppress(Damaged):
        return Index.load(folder, INDEX) or Index()
    return Index()


def _place(folder: Folder, path: str) -> tuple[Folder, str]:
    inside, _, name = path.partition("/")
    return (folder / inside, name) if inside in SUBFOLDERS else (folder, path)
