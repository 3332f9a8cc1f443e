"""A user's own file or folder of methods. Its source travels with a run, so workers need not see the files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from raycl.errors import InputError
from raycl.methods.loading.sources import fingerprint, importable_from, imported, is_installed, reachable, read_source
from raycl.store.keys import key_of

PREFIX = "raycl_plugin_"


@dataclass(frozen=True, eq=False)
class Plugin:
    name: str
    """The plugin's module name."""
    source: str
    """The source of the file, or of the folder's `__init__.py`."""
    modules: Mapping[str, str] = field(default_factory=dict)
    """The source, by relative path, of the folder's other Python files, or of those beside the file that it imports."""
    folder: bool = False
    path: str | None = None
    """The path from which the plugin was read. Tracebacks and debuggers show it."""
    libraries: Mapping[str, str] | None = None
    """The fingerprint of each module of the user's that it imports from elsewhere. These do not travel."""
    keyed_as: str | None = None
    """An equivalent source, on whose whole text raycl 0.1 keyed runs that the output still holds."""

    @classmethod
    def read(cls, path: Path) -> "Plugin":
        """Read a plugin's source, without running it."""
        path = Path(os.path.abspath(path))  # noqa: PTH100 (drops `..` without following links)
        if path.is_dir():
            modules = {file.relative_to(path).as_posix(): read_source(file) for file in _python_files(path)}
            if not modules:
                raise InputError(f"{path} has no Python file. Give a Python file or folder that defines a method.")
            return cls(_module_name(path.name), modules.pop("__init__.py", ""), modules, True, str(path))

        def beside(name: str) -> Path | None:
            here = (path.parent / name).is_dir() or (path.parent / f"{name}.py").is_file()
            if not here or name == path.stem or is_installed(name):
                return None
            return path.parent if (importable_from(name) or path.parent).samefile(path.parent) else None

        files = reachable(imported(source := read_source(path)), beside).values()
        modules = {file.relative_to(path.parent).as_posix(): read_source(file) for file in files}
        return cls(_module_name(path.stem), source, modules, False, str(path))

    @property
    def stem(self) -> str:
        return self.name.removeprefix(PREFIX)

    @property
    def sources(self) -> list[str]:
        return [self.source, *self.modules.values()]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the code that travels."""
        return key_of(fingerprint(self.source), {path: fingerprint(text) for path, text in self.modules.items()})

    @property
    def key(self) -> str:
        """What stands for the plugin in the keys of its runs."""
        return self.keyed_as or key_of(self.fingerprint, dict(self.libraries or {}))

    def owns(self, module: str) -> bool:
        return module == self.name or module.startswith(f"{self.name}.")

    def defines(self, kind: type) -> bool:
        """Whether the class comes from the plugin's files or from its libraries."""
        return self.owns(kind.__module__) or kind.__module__ in (self.libraries or ())

    def layout(self) -> tuple[str, dict[str, str]]:
        """The relative path to give `read`, and the text of each file to write for that."""
        stem = Path(self.stem).name
        if not self.modules and not self.folder:
            return f"{stem}.py", {f"{stem}.py": self.source}
        main = "__init__.py" if self.folder else f"{stem}.py"
        files = {f"{stem}/{path}": text for path, text in {main: self.source, **self.modules}.items()}
        return stem if self.folder else f"{stem}/{main}", files


def plugins_of(method: type, plugins: Sequence[Plugin]) -> list[Plugin]:
    """The plugins that define the class or an ancestor."""
    return [plugin for plugin in plugins if any(map(plugin.defines, method.__mro__))]


def _module_name(stem: str) -> str:
    return PREFIX + stem.replace(".", "_")


def _python_files(folder: Path) -> Iterator[Path]:
    """A folder's Python files. Hidden entries and virtual environments are passed over."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from _python_files(path)
        elif path.suffix == ".py":
            yield path
