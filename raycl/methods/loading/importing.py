"""Run a plugin's source as a package of its own.

Each version of a plugin runs once in a process and keeps its own classes, so a run gets the code that it was planned
with, whichever version was read last.
"""

import builtins
import importlib
import linecache
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

import psutil
import torch

from raycl.errors import InputError, some
from raycl.learning.torch_state import clean_torch
from raycl.methods.base import DEFINED, Method
from raycl.methods.loading.plugins import PREFIX, Plugin
from raycl.methods.loading.sources import (
    NAME_LOADERS,
    fingerprint,
    importable_from,
    imported,
    is_installed,
    loader_calls,
    names_a_class,
    package_files,
    reachable,
    read_source,
    refuse_loader,
)


class Package(Loader):
    """One version of a plugin, with the modules and methods that running it made."""

    def __init__(self, plugin: Plugin) -> None:
        self.plugin = plugin
        self.methods: dict[str, type[Method]] = {}
        self.libraries: dict[str, str] = {}
        self._modules: dict[str, ModuleType] = {}
        path = Path(plugin.path or plugin.layout()[0])
        self.root = path if plugin.folder else path.parent
        self._files = {plugin.name: (path / "__init__.py" if plugin.folder else path, plugin.source)}
        for relative, source in plugin.modules.items():
            parts = [part for part in PurePosixPath(relative).with_suffix("").parts if part != "__init__"]
            for depth in range(1, len(parts)):  # a folder needs no __init__.py
                parent = self.root.joinpath(*parts[:depth], "__init__.py")
                self._files.setdefault(".".join([plugin.name, *parts[:depth]]), (parent, ""))
            self._files[".".join([plugin.name, *parts])] = (self.root / relative, source)
        tops = {name.split(".")[1] for name in self._files if name != plugin.name}
        aliases = {plugin.stem: plugin.name} if plugin.modules else {}
        aliases |= {top: f"{plugin.name}.{top}" for top in tops}
        self._aliases = {name: module for name, module in aliases.items() if not is_installed(name)}
        """The full module name behind each `import helper` in the plugin's files."""

    def activate(self) -> None:
        """Make this the version that imports and tracebacks find."""
        if _FINDER.active.get(self.plugin.name) is self:
            return
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        _FINDER.active[self.plugin.name] = self
        for name in list(filter(self.plugin.owns, sys.modules)):
            del sys.modules[name]
        sys.modules.update(self._modules)
        for file, source in self._files.values():
            linecache.cache[str(file)] = (len(source), None, source.splitlines(keepends=True), str(file))

    def run(self) -> None:
        """Import the main module, and each file of a folder that defines a method."""
        plugin = self.plugin
        _forget_edited_libraries(self.library_files())
        self.activate()
        try:
            with clean_torch():
                for name, (_, source) in self._files.items():
                    if name == plugin.name or (plugin.folder and names_a_class(source)):
                        importlib.import_module(name)
                if torch.get_default_dtype() != torch.float32 or torch.get_default_device().type != "cpu":
                    raise InputError(
                        "importing it changed torch's default dtype or device for the whole process. Remove that "
                        "call, and give tensors their dtype and device."
                    )
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"importing it raised {type(error).__name__}: {error}{self._place_of(error)}") from error
        finally:
            defined = [DEFINED.pop(key) for key in list(DEFINED) if plugin.owns(key[0])]
        for method in defined:
            if (other := self.methods.setdefault(method.name, method)) is not method:
                files = [self._files[rival.__module__][0] for rival in (other, method)]
                raise InputError(f"{files[0]} and {files[1]} both define {method.name}. Rename one.")

        for name, file in self.library_files().items():
            self.libraries[name] = _LIBRARIES.setdefault(name, (file, fingerprint(read_source(file))))[1]

    def library_files(self) -> dict[str, Path]:
        """The user's modules that the plugin imports from elsewhere, as Python would find them now."""
        names = {name for source in self.plugin.sources for name in imported(source) if not name.startswith(PREFIX)}
        files = reachable((name for name in names if name.partition(".")[0] not in self._aliases), importable_from)
        # A package that imports modules by name counts as importing all of its own.
        by_name = {name.partition(".")[0] for name, file in files.items() if any(loader_calls(read_source(file)))}
        return files | reachable((name for top in sorted(by_name) for name in package_files(top)), importable_from)

    def require_visible_code(self) -> None:
        """Refuse a plugin that runs code which its key would not cover."""
        for file, source in self._files.values():
            for loader, line in loader_calls(source, self.plugin.folder):
                refuse_loader(f"{file}, line {line},", loader)
            for name in imported(source):
                if name.startswith(PREFIX) and not self.plugin.owns(name):
                    raise InputError(
                        f"{file} imports {name}. Put that plugin's file beside it, and import "
                        f"{name.removeprefix(PREFIX)}."
                    )
        for name, file in self.library_files().items():
            for loader, line in loader_calls(read_source(file)):
                if loader not in NAME_LOADERS or not package_files(name):
                    refuse_loader(f"{file}, line {line},", loader)

    def find(self, name: str) -> ModuleSpec | None:
        if name not in self._files:
            return None
        file = self._files[name][0]
        spec = ModuleSpec(name, self, origin=str(file))
        spec.has_location = True
        if name == self.plugin.name:
            spec.submodule_search_locations = []
        elif file.name == "__init__.py":
            spec.submodule_search_locations = [str(file.parent)]  # for compiled modules, which do not travel
        return spec

    def exec_module(self, module: ModuleType) -> None:
        file, source = self._files[module.__name__]
        self._modules[module.__name__] = module
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(source, str(file), "exec"), vars(module))

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """The import statement of the plugin's files, which finds its helpers inside its package.

        `sys.modules` has one entry for a name, so two plugins that each have a `utils.py` could not use it.
        """
        top = name.partition(".")[0]
        if level or top not in self._aliases:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(self._aliases[top] + name[len(top) :], globals, locals, fromlist)
        return module if fromlist else sys.modules[self._aliases[top]]

    def _place_of(self, error: Exception) -> str:
        files = {str(file) for file, _ in self._files.values()}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.active: dict[str, Package] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package = self.active.get(name.partition(".")[0])
        return package.find(name) if package else None


_FINDER = _Finder()
_PACKAGES: dict[object, Package] = {}
_LIBRARIES: dict[str, tuple[Path, str]] = {}
"""The file and fingerprint of each library of the user's, as this process imported it."""


def install(plugins: Sequence[Plugin]) -> list[Package]:
    """Run the plugins that have not run yet."""
    packages: list[Package] = []
    for plugin in plugins:
        key = (plugin.name, plugin.path, plugin.source, tuple(plugin.modules.items()))
        package = _PACKAGES.get(key)
        if package and package.libraries != (_on_disk(package) if plugin.libraries is None else plugin.libraries):
            package = None
        if package is None:
            (package := Package(plugin)).run()
            _PACKAGES[key] = package
        if plugin.libraries is not None and (changed := package.libraries.items() ^ plugin.libraries.items()):
            raise InputError(
                f"{plugin.stem} imports {some(sorted(dict(changed)))}, whose code here is not what its runs were "
                "planned with. Submit the sweep again. To edit that code during a sweep, or to send it to other "
                "machines, move it beside the plugin."
            )
        package.activate()
        packages.append(package)
    return packages


@contextmanager
def visible_to_pdb(plugins: Sequence[Plugin]) -> Iterator[None]:
    """Put the plugins' folders last on `sys.path`, which is where pdb looks for the file of `break mine.py:40`."""
    folders = sorted({str(package.root) for package in install(plugins)} - set(sys.path))
    sys.path += folders
    try:
        yield
    finally:
        sys.path[:] = [folder for folder in sys.path if folder not in folders]


def has_run(plugin: Plugin) -> bool:
    """Whether this process has run the same code already."""
    return any(package.plugin.fingerprint == plugin.fingerprint for package in _PACKAGES.values())


def _on_disk(package: Package) -> dict[str, str | None]:
    return {name: _fingerprint_now(name) for name in package.libraries}


def _fingerprint_now(library: str) -> str | None:
    file = _LIBRARIES[library][0] if library in _LIBRARIES else None
    return fingerprint(read_source(file)) if file and file.is_file() else None


def _forget_edited_libraries(wanted: Mapping[str, Path]) -> None:
    """Unload the libraries if one differs from its file. All go, because they may hold each other's functions.

    A module that the user's script imported itself may differ if its file is newer than this process.
    """
    started = psutil.Process().create_time()
    doubtful = [name for name in wanted.keys() - _LIBRARIES.keys() if wanted[name].stat().st_mtime > started]
    edited = any(_fingerprint_now(name) != known for name, (_, known) in _LIBRARIES.items())
    if edited or any(name in sys.modules for name in doubtful):
        for name in (*_LIBRARIES, *wanted):
            sys.modules.pop(name, None)
        _LIBRARIES.clear()
        importlib.invalidate_caches()
