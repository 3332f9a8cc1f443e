"""What identifies a method's code in the keys of its runs, beside its name and version."""

from collections.abc import Sequence
from typing import Any

from raycl.methods.base import Method
from raycl.methods.loading.plugins import Plugin, plugins_of
from raycl.methods.loading.registry import hidden_by, is_built_in
from raycl.store.keys import key_of

UNWRITTEN = {"ClapFamily": 2, "Mop": 2, "TsaMop": 2}
"""The versions that keys leave out, where that is not 1. They are those of raycl 0.1, whose keys had no others."""


def source_key(method: type[Method], plugins: Sequence[Plugin]) -> str | None:
    """A hash of the plugins that define `method`, which have no releases to raise its version."""
    if own := plugins_of(method, plugins):
        return key_of([plugin.key for plugin in own])
    namesake = None if is_built_in(method) else hidden_by(method.name)
    if namesake and namesake.Settings.model_fields.keys() == method.Settings.model_fields.keys():
        return key_of(method.__module__)  # nothing else would tell their runs apart
    return None


def inner_versions(method: type[Method], settings: Any) -> dict[str, int]:
    """The versions that `method.version` hides: those of its ancestors, and of the methods that it builds."""
    declaring = _declaring(method)[1:] + [own for inner in method.inner_methods(settings) for own in _declaring(inner)]
    return {own.__name__: own.version for own in declaring if own.version != UNWRITTEN.get(own.__name__, 1)}


def _declaring(method: type[Method]) -> list[type[Method]]:
    return [own for own in method.__mro__ if issubclass(own, Method) and "version" in vars(own)]
