"""The code of a stored method. Source that came with a run or a model runs only if the user trusts it."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from raycl.errors import InputError, some
from raycl.export.manifest import Recipe
from raycl.methods.base import Method
from raycl.methods.loading.importing import has_run, install
from raycl.methods.loading.live import live_code
from raycl.methods.loading.plugins import Plugin
from raycl.methods.loading.registry import find_method, imported_methods
from raycl.methods.loading.sources import read_source
from raycl.methods.loading.versions import inner_versions, predicts_as_stored, source_key
from raycl.store.folder import Folder

FOLDER = "code"


def stored_method(
    name: str, plugins: Sequence[Plugin], trust_code: bool, where: object
) -> tuple[type[Method], list[Plugin]]:
    """The method's class, and the plugins that were run for it. None is run if the program has another of that name."""
    live_code.cache_clear()  # the user's code and values count as they are now
    imported = imported_methods().get(name)
    if trust_code or all(has_run(plugin) or _is_source_of(plugin, imported) for plugin in plugins):
        ran = [replace(package.plugin, libraries=package.libraries) for package in install(plugins)]
        return find_method(name, ran), ran
    if imported:
        return imported, []
    raise InputError(
        f"the method {name} is defined by Python code in {where}, which could do anything on this machine. "
        "If you trust it, add --trust-code (in Python, trust_code=True)."
    )


def _is_source_of(plugin: Plugin, imported: type[Method] | None) -> bool:
    """Whether the program imported this very code as an ordinary module or package."""
    module = sys.modules.get(imported.__module__.partition(".")[0]) if imported else None
    file = getattr(module, "__file__", None)
    if not file or not (path := Path(file)).is_file():
        return False
    return Plugin.read(path.parent if path.name == "__init__.py" else path).fingerprint == plugin.fingerprint


def code_fields(kind: type[Method], plugins: Sequence[Plugin], recipe: Recipe) -> dict[str, object]:
    """The fields of a `Recipe` that identify the method's code as it is now."""
    inner = inner_versions(kind, kind.Settings.parse(recipe.settings))
    source = source_key(kind, [replace(plugin, keyed_as=None) for plugin in plugins])
    return {"version": kind.version, "inner": inner, "source": source}


def has_changed(kind: type[Method], plugins: Sequence[Plugin], recipe: Recipe) -> bool:
    """Whether the method may predict otherwise than the code that stored its state, as far as `recipe` tells."""
    same_versions = predicts_as_stored(kind, kind.Settings.parse(recipe.settings), recipe.version, recipe.inner or {})
    return not same_versions or recipe.source not in (None, source_key(kind, plugins))


def require_same_source(kind: type[Method], plugins: Sequence[Plugin], recipe: Recipe) -> None:
    """A model holds its plugins, but not the modules that they import from elsewhere, as through PYTHONPATH."""
    libraries = sorted({name for plugin in plugins for name in plugin.libraries or ()})
    if libraries and recipe.source is None:
        raise InputError(
            f"{recipe.method} imports {some(libraries)}, and this model does not record that code, so its predictions "
            "cannot be vouched for. Export its run again."
        )
    if plugins and recipe.source not in (None, source_key(kind, plugins)):
        places = some([f"{FOLDER}/", *libraries])
        raise InputError(
            f"the code of {recipe.method} has changed since the model was written, in one of: {places}. Restore it, "
            "or submit the sweep again and export the new run."
        )


def write_plugin(plugin: Plugin, folder: Path) -> str:
    """Write the plugin's files, and return the relative path to give `read_plugin`."""
    entry, files = plugin.layout()
    for name, source in files.items():
        Folder.at(folder).write(f"{FOLDER}/{name}", source.encode())
    return f"{FOLDER}/{entry}"


def read_plugin(folder: Path, entry: str) -> Plugin:
    """The helpers that lie beside the plugin in `folder` win over any of the same name on Python's path."""
    plugin = Plugin.read(path := folder / entry)
    if plugin.folder:
        return plugin
    helpers = [] if path.parent == folder / FOLDER else sorted(set(path.parent.rglob("*.py")) - {path})
    return replace(plugin, modules={file.relative_to(path.parent).as_posix(): read_source(file) for file in helpers})
