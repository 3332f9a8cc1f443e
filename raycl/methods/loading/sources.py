"""Read Python code without running it: what it means, and which of the user's own files it imports."""

import ast
import importlib.util
import sys
import tokenize
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NoReturn

from raycl.errors import InputError
from raycl.store.keys import key_of

NAME_LOADERS = frozenset({"import_module", "__import__"})
FILE_LOADERS = frozenset({"spec_from_file_location", "SourceFileLoader", "run_path", "run_module", "exec"})
"""The functions that run code which no import statement names."""


def read_source(file: Path) -> str:
    try:
        with tokenize.open(file) as opened:
            source = opened.read()
        ast.parse(source)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {file}: {error}. Give a Python file or folder that defines a method.") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"importing it raised {type(error).__name__}: {str(error).replace('<unknown>', str(file))}"
        ) from None
    return source


@lru_cache(maxsize=1024)
def fingerprint(source: str) -> str:
    """A hash of the syntax tree, which comments, docstrings and layout do not change."""
    return key_of(_plain(ast.parse(source)))


def _plain(node: object) -> object:
    """A syntax tree as JSON. Empty fields are left out, because each release of Python adds some."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: _plain(value) for name, value in ast.iter_fields(node) if value is not None}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def names_a_class(source: str) -> bool:
    """Whether it has a definition like `class Mine(Method, name="mine")`."""
    classes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ClassDef))
    return any(keyword.arg == "name" for node in classes for keyword in node.keywords)


@lru_cache(maxsize=1024)
def imported(source: str, package: str = "") -> tuple[str, ...]:
    """Every module that an import statement anywhere in `source` could mean. `package` is the one that holds it."""
    names: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            names += [".".join(filter(None, [*parents, node.module, alias.name])) for alias in node.names]
    return tuple(sorted({name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}))


def reachable(names: Iterable[str], root_of: Callable[[str], Path | None]) -> dict[str, Path]:
    """These modules, and those that they import. `root_of` gives the folder that holds a top-level name."""
    found: dict[str, Path] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in found and (root := root_of(name.partition(".")[0])):
            path = root.joinpath(*name.split("."))
            for file, package in ((path / "__init__.py", name), (path.with_suffix(".py"), name.rpartition(".")[0])):
                if file.is_file():
                    found[name] = file
                    waiting += imported(read_source(file), package)
                    break
    return dict(sorted(found.items()))


def loader_calls(source: str, in_folder: bool = False) -> Iterator[tuple[str, int]]:
    """The function and line of each call that may run a user's file which no import statement names.

    With `in_folder`, an import relative to a package is passed over, since all of a folder's files are in the key.
    """
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.alias) and node.asname and node.name in NAME_LOADERS | FILE_LOADERS:
            yield node.name, node.lineno
        if not isinstance(node, ast.Call):
            continue
        function, text = ast.unparse(node.func).rpartition(".")[2], _opening_text(node)
        if function in NAME_LOADERS:
            if not (text and (in_folder if text.startswith(".") else is_installed(text.partition(".")[0]))):
                yield function, node.lineno
        elif function in FILE_LOADERS and not (function == "exec" and text):
            yield function, node.lineno


def _opening_text(call: ast.Call) -> str:
    """The text with which a call's first argument starts, if the source spells it out."""
    first = call.args[0] if call.args else None
    if isinstance(first, ast.JoinedStr) and first.values:
        first = first.values[0]
    return first.value if isinstance(first, ast.Constant) and isinstance(first.value, str) else ""


def refuse_loader(place: str, loader: str) -> NoReturn:
    raise InputError(
        f"{place} loads code with {loader}, so raycl cannot tell when that code changes, and would show old "
        "results for it. Use an import statement."
    )


def package_files(module: str) -> dict[str, Path]:
    """Every module of the user's top-level package that holds `module`, by name."""
    top = module.partition(".")[0]
    if (root := importable_from(top)) is None:
        return {}
    files = sorted((root / top).rglob("*.py"))
    return {".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file for file in files}


def is_installed(name: str) -> bool:
    """Whether a top-level module is Python's, raycl or an installed package, and so none of the user's own code."""
    if name == "raycl" or name in sys.stdlib_module_names:
        return True
    return any({"site-packages", "dist-packages"} & set(root.parts) for root in _roots(name))


def importable_from(name: str) -> Path | None:
    """The folder in which Python finds a top-level module of the user's own, as through PYTHONPATH."""
    return None if is_installed(name) else next(_roots(name), None)


def _roots(name: str) -> Iterator[Path]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return
    if spec and spec.submodule_search_locations:
        yield from (Path(folder).parent for folder in spec.submodule_search_locations)
    elif spec and spec.has_location and spec.origin:
        yield Path(spec.origin).parent
