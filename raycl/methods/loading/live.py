"""Identify a method that no plugin file defines: one from a script, a notebook cell or an imported module.

Its file may have been edited since it ran, or may not exist, so the hash is of the objects in memory: the class, the
bytecode of its functions, and every function, class, module and value of the user's that they refer to. The rest of a
script, such as its list of seeds, is left out.
"""

import dis
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import torch
from pydantic import BaseModel

from raycl.errors import InputError
from raycl.methods.loading.sources import (
    FILE_LOADERS,
    NAME_LOADERS,
    fingerprint,
    importable_from,
    is_installed,
    package_files,
    read_source,
    refuse_loader,
)
from raycl.store.keys import digest, key_of


class LiveCode(NamedTuple):
    key: str
    missing: frozenset[str]
    """The top-level modules that its functions import, and that Python could not find."""


@cache
def live_code(method: type) -> LiveCode:
    """Hash the method's code. It is cached for a plan, because a run may change a global value that it reads."""
    walk = _Walk()
    walk.refer(method)
    described = [walk.describe(part) for part in walk.parts]  # the list grows as it is read
    return LiveCode(key_of(described), frozenset(walk.missing))


def is_users_class(kind: type) -> bool:
    if kind.__module__ == "builtins":  # which is also the module of a class that `exec` defined
        return any(isinstance(value, FunctionType) for value in vars(kind).values())
    return _is_users_module(kind.__module__)


@cache
def _is_users_module(name: str | None) -> bool:
    return name is None or name == "__main__" or not is_installed(name.partition(".")[0])


class _Walk:
    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.missing: set[str] = set()
        self._numbers: dict[int, int] = {}

    def refer(self, value: Any) -> object:
        """A plain value itself. Any other gets a number and is described once, as objects refer to each other."""
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if type(value) is bytes:
            return digest(value)
        if type(value) is tuple:
            return [self.refer(item) for item in value]
        if type(value) in (set, frozenset):
            return {"set": [self.refer(item) for item in sorted(value, key=repr)]}
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.parts)
            self.parts.append(value)
        return self._numbers[id(value)]

    def describe(self, part: Any) -> object:
        if isinstance(part, ModuleType):
            return [part.__name__, self._members(part) if _is_users_module(part.__name__) else None]
        if isinstance(part, type):
            contents = [self.refer(part.__bases__), self._members(part)] if is_users_class(part) else part.__module__
            return [part.__qualname__, contents]
        if isinstance(part, FunctionType):
            return self._function(part)
        if isinstance(part, CodeType):
            steps = tuple(
                (step.opname, part.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval)
                for step in dis.get_instructions(part)
            )
            counts = (part.co_argcount, part.co_kwonlyargcount, part.co_varnames, part.co_exceptiontable)
            return self.refer((counts, steps))
        if isinstance(part, torch.Tensor):
            values = part.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
            return [str(part.dtype), list(part.shape), digest(values.data)]
        return self.refer((type(part), _contents(part)))

    def _members(self, owner: type | ModuleType) -> object:
        """A class's or module's attributes, without bookkeeping such as `__doc__`, but with methods like `__init__`."""
        members = {
            name: value
            for name, value in vars(owner).items()
            if not name.startswith("__") or isinstance(value, FunctionType)
        }
        if isinstance(owner, type) and issubclass(owner, BaseModel):  # pydantic takes the defaults out of the class
            members |= {name: (field.default, field.default_factory) for name, field in owner.model_fields.items()}
        return self.refer(tuple(sorted(members.items())))

    def _function(self, function: FunctionType) -> object:
        closure = self.refer(tuple(map(_cell_value, function.__closure__ or ())))
        if not _is_users_module(module := function.__globals__.get("__name__")):
            return [module, function.__qualname__, closure]  # a decorator holds the user's function in its closure
        steps = list(_instructions(function.__code__))
        read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        values = tuple((name, function.__globals__[name]) for name in sorted(read & function.__globals__.keys()))
        package = function.__globals__.get("__package__") or ""
        return [
            self.refer((function.__code__, function.__defaults__, function.__kwdefaults__, values)),
            closure,
            self.refer(tuple(self._imports(steps, package))),
            _loaded_files(function, steps, package),
        ]

    def _imports(self, steps: list[dis.Instruction], package: str) -> Iterator[ModuleType]:
        """The user's modules that a function imports when it is called. They are imported now."""
        steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname != "IMPORT_NAME":
                continue
            name = importlib.util.resolve_name("." * level.argval + step.argval, package)
            if importable_from(top := name.partition(".")[0]):
                try:
                    __import__(name, fromlist=members.argval)
                except Exception as error:
                    raise InputError(f"importing {name} raised {type(error).__name__}: {error}") from error
                yield from (sys.modules[top], sys.modules[name])
            elif not is_installed(top):
                self.missing.add(top)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _loaded_files(function: FunctionType, steps: list[dis.Instruction], package: str) -> list[str]:
    """A function of a package that imports modules by name counts as importing all of that package."""
    names = {step.argval for step in steps if step.opcode in dis.hasname}
    for loader in sorted(names & (FILE_LOADERS if package else FILE_LOADERS | NAME_LOADERS)):
        refuse_loader(f"{function.__qualname__} in {Path(function.__code__.co_filename).name}", loader)
    files = package_files(package).values() if names & NAME_LOADERS else ()
    return [fingerprint(read_source(file)) for file in files]


def _cell_value(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # the variable has no value yet
        return None


def _contents(value: Any) -> object:
    """What an object holds, as pickle would find it."""
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # a lock, an open file or the like, of which only the type counts
        return None
    if isinstance(reduced, str):  # it is pickled by name, as a function under `lru_cache` is
        return reduced, getattr(value, "__wrapped__", None)
    return *reduced[:3], *(tuple(items or ()) for items in reduced[3:5])
