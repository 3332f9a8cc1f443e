"""Read Python code without running it: what it means, and which of the user's own files it imports."""

import ast
import importlib.util
import sys
import tokenize
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from raycl.errors import InputError
from raycl.store.keys import key_of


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
    """Empty fields are left out, because each release of Python adds some."""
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


def reachable(source: str, root_of: Callable[[str], Path | None]) -> dict[str, Path]:
    """The modules that `source` imports, directly or not. `root_of` gives the folder that holds a top-level name."""
    found: dict[str, Path] = {}
    waiting = list(imported(source))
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
