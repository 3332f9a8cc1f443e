"""The class of a stored method. Source code that came with a run or a model runs only if the user says so."""

from collections.abc import Sequence

from raycl.errors import InputError
from raycl.methods.base import Method
from raycl.methods.loading.importing import has_run
from raycl.methods.loading.plugins import Plugin
from raycl.methods.loading.registry import find_method, imported_methods


def stored_method(name: str, plugins: Sequence[Plugin], trust_code: bool, where: object) -> type[Method]:
    if trust_code or all(map(has_run, plugins)):
        return find_method(name, plugins)
    if name in imported_methods():
        return find_method(name)
    raise InputError(
        f"the method {name} is defined by Python code in {where}, which could do anything on this machine. "
        "If you trust it, add --trust-code (in Python, trust_code=True)."
    )
