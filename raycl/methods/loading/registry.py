"""Find methods by name. A user's own wins over a built-in one of the same name."""

import importlib
import logging
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import raycl.methods.families as package
from raycl.errors import InputError, located, suggest
from raycl.methods.base import DEFINED, Method
from raycl.methods.loading.importing import install
from raycl.methods.loading.live import live_code
from raycl.methods.loading.plugins import PREFIX, Plugin, plugins_of
from raycl.methods.loading.released import keeping_released_keys
from raycl.settings import match_name
from raycl.store.output import Output

log = logging.getLogger(__name__)


def is_built_in(method: type) -> bool:
    return method.__module__.startswith("raycl.")


@cache
def built_in_methods() -> dict[str, type[Method]]:
    for info in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(info.name)
    return {method.name: method for method in DEFINED.values() if is_built_in(method)}


@cache
def _load_entry_points() -> None:
    for point in entry_points(group="raycl.methods"):
        point.load()


def imported_methods() -> dict[str, type[Method]]:
    """The methods of the entry-point group `raycl.methods`, and any that the program has defined itself."""
    _load_entry_points()
    return {name: method for (module, name), method in DEFINED.items() if not module.startswith(("raycl.", PREFIX))}


def plugin_methods(plugins: Sequence[Plugin]) -> dict[str, type[Method]]:
    found: dict[str, tuple[Plugin, type[Method]]] = {}
    borrowed: dict[str, type[Method]] = {}
    for installed in install(plugins):
        plugin = installed.plugin
        for name, method in installed.methods.items():
            if not plugin.folder and method.__module__ != plugin.name:
                borrowed[name] = method  # from a file beside it, which may be a plugin too
            elif name in found and found[name][0].name != plugin.name:
                raise InputError(f"{found[name][0].path} and {plugin.path} both define {name}. Rename one.")
            else:
                found[name] = (plugin, method)
    return borrowed | {name: method for name, (_, method) in found.items()}


def methods_defined_by(path: Path) -> dict[str, type[Method]]:
    plugins = load_plugins([path])
    known = imported_methods() | plugin_methods(plugins)
    if defined := {name: method for name, method in known.items() if plugins_of(method, plugins)}:
        return defined
    raise InputError(f'{path} defines no method. Write `class Mine(raycl.Method, name="mine"):` in it.')


def methods(plugins: Sequence[Plugin] = ()) -> dict[str, type[Method]]:
    users = imported_methods() | plugin_methods(plugins)
    hidden = {hidden_by(name) for name in users}
    return users | {name: method for name, method in built_in_methods().items() if method not in hidden}


def hidden_by(name: str) -> type[Method] | None:
    """The built-in method that a user's method of this name takes the place of."""
    return _built_in_by_spelling().get(_spelling(name))


@cache
def _built_in_by_spelling() -> dict[str, type[Method]]:
    return {_spelling(name): method for name, method in built_in_methods().items()}


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def find_method(name: str, plugins: Sequence[Plugin] = ()) -> type[Method]:
    known = methods(plugins)
    if not (found := name if name in known else match_name(name, known)):
        raise InputError(f"unknown method {name}. {suggest(name, known)}", "name")
    if hidden_by(found) and not known[found].__module__.startswith(("raycl.", PREFIX)):
        _note_once(found, known[found].__module__)
    return known[found]


@cache
def _note_once(name: str, module: str) -> None:
    _note(name, module)


def _note(name: str, origin: object) -> None:
    log.warning("%s defines %s, which is also the name of a built-in method. Yours is used.", origin, name)


def load_plugins(paths: Sequence[Path], output: Output | None = None) -> tuple[Plugin, ...]:
    """Read and run a sweep's plugins. Given its `output`, they keep the keys of runs that raycl 0.1 stored there."""
    live_code.cache_clear()  # a new plan sees the user's code and values as they are now
    plugins: list[Plugin] = []
    for index, path in enumerate(paths):
        with located(f"plugins[{index}]"):
            [installed] = install([Plugin.read(path)])
            installed.require_visible_code()
            plugins.append(replace(installed.plugin, libraries=installed.libraries))
            plugin_methods(plugins)
        for name in filter(hidden_by, installed.methods):
            _note(name, path)
    return tuple(keeping_released_keys(plugins, output) if output and plugins else plugins)
