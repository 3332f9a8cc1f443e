"""Read a sweep file, and apply overrides from the command line."""

import copy
import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError

from raycl.errors import InputError, redact, suggest
from raycl.plan.schema import SweepFile
from raycl.settings import absolute, match_name

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1_000_000, 20, 200_000
HERE = "${here}"
"""In a sweep file, this stands for the file's own folder."""

PACKAGE = Path(__file__).parents[1]
SHIPPED = PACKAGE / "sweeps" if (PACKAGE / "sweeps").is_dir() else PACKAGE.parent / "sweeps"
"""The folder of the shipped sweeps: inside an installed package, or beside the package in a checkout."""


class _Constructor(SafeConstructor):
    """Builds YAML 1.2's values, and names the line of a repeated key or of a value that contradicts its tag."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()  # ruamel's own check skips a mapping that has a `<<`
        for key, _ in node.value if isinstance(node, MappingNode) else ():
            if isinstance(key, ScalarNode):
                if key.value in seen:
                    raise InputError(f"line {key.start_mark.line + 1} gives this key again. Remove one.", key.value)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (KeyError, ValueError, IndexError):  # as for `!!bool x`
            line, kind = node.start_mark.line + 1, str(node.tag).rpartition(":")[2]
            raise InputError(f"line {line}: {node.value!r} is no {kind}. Quote it, or remove its !!tag.") from None


# `2026-01-31` and `=` stay text. The table is copied, because ruamel's constructors all share one.
_Constructor.yaml_constructors = SafeConstructor.yaml_constructors | dict.fromkeys(
    ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"), SafeConstructor.construct_yaml_str
)


def find_file(path: Path) -> Path:
    """The sweep file's path. `sweeps/NAME.yaml` is also sought among the shipped ones, as a job may start anywhere."""
    if absolute(path).is_file():
        return absolute(path)
    if path.parts[:1] == ("sweeps",) and (shipped := SHIPPED.joinpath(*path.parts[1:])).is_file():
        return shipped
    nearby = [
        *map(str, path.parent.glob("*.y*ml")),
        *(f"sweeps/{f.relative_to(SHIPPED)}" for f in SHIPPED.rglob("*.yaml")),
    ]
    raise InputError(f"there is no such file. {suggest(str(path), nearby)}")


def read_sweep(path: Path, overrides: Sequence[str] = ()) -> SweepFile:
    file = find_file(path)
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"a sweep file has at most {MAX_BYTES:,} bytes. Is this the right file?")
    values = _parse(file.read_bytes())
    if not isinstance(values, dict):
        raise InputError("a sweep file is a mapping with at least the keys `datasets` and `methods`.")
    return sweep_from(_with_folder(values, file.parent), overrides, file.stem)


def _with_folder(value: Any, folder: Path) -> Any:
    """A copy in whose texts `folder` has replaced `${here}`."""
    if isinstance(value, dict):
        return {key: _with_folder(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_folder(item, folder) for item in value]
    return value.replace(HERE, str(folder)) if isinstance(value, str) else value


def sweep_from(keys: Mapping[str, Any], overrides: Sequence[str] = (), name: str = "sweep") -> SweepFile:
    values = copy.deepcopy(dict(keys))
    for override in overrides:
        _apply(values, override)
    if not match_name("name", map(str, values)):
        values["name"] = name
    return SweepFile.parse(values)


def _parse(text: bytes | str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        return _expand_aliases(yaml.load(text), 0, [MAX_VALUES])
    except MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}" if error.problem_mark else "this"
        remedy = "Indent with spaces, and quote text that holds any of { } : #."
        raise InputError(f"{where} is not valid YAML: {error.problem}. {remedy}") from None
    except (YAMLError, ValueError, TypeError, AssertionError) as error:  # ruamel asserts a %YAML version
        cause = str(error).partition("\n")[0]
        raise InputError(f"this is not YAML text ({cause}). Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"values nest more than {MAX_DEPTH} deep. Flatten them.") from None


def _expand_aliases(value: Any, depth: int, budget: list[int]) -> Any:
    """A copy with every alias spelled out, so that an override changes one place only."""
    budget[0] -= 1
    if depth > MAX_DEPTH:
        raise RecursionError
    if budget[0] < 0:
        raise InputError(f"its aliases expand to more than {MAX_VALUES:,} values. Use fewer.")
    if isinstance(value, dict):
        return {key: _expand_aliases(item, depth + 1, budget) for key, item in value.items()}
    return [_expand_aliases(item, depth + 1, budget) for item in value] if isinstance(value, list) else value


def _apply(values: dict[str, Any], override: str) -> None:
    """Apply one override, such as `methods.1.params.lr=1e-4`. A list's item may also be `[1]`, a label or a name."""
    path, equals, text = override.partition("=")
    parts = [part for part in re.split(r"[.\[\]]", path.strip()) if part]
    if not equals or not parts:
        raise InputError("an override is written key.path=value.", redact(override))
    try:
        node: Any = values
        for part, following in itertools.pairwise(parts):
            key = _key_in(node, part)
            child = node[key] if isinstance(node, list) else node.get(key)
            if isinstance(child, str) and (isinstance(node, list) or part.lower() == "backbone"):
                child = {"model" if parts[0].lower() == "backbone" else "name": child}
            child = {} if child is None else child
            node[key] = [child] if following.isdigit() and not isinstance(child, list) else child
            node = node[key]
        node[_key_in(node, parts[-1])] = _parse(text)
    except InputError as error:
        raise InputError(error.message, path) from None


def _key_in(node: Any, part: str) -> Any:
    if isinstance(node, dict):
        return match_name(part, map(str, node)) or part
    if not isinstance(node, list):
        raise InputError(f"{node!r} has no key `{part}`. Replace the whole value.")
    if part.isdigit():
        if int(part) >= len(node):
            raise InputError(f"the list has {len(node)} items, counted from 0. To add one, replace the whole list.")
        return int(part)
    entries = [item if isinstance(item, dict) else {"name": item} for item in node]
    for field in ("label", "name"):
        found = [index for index, entry in enumerate(entries) if match_name(part, [str(entry.get(field, ""))])]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"several items are called {part}. Give a position: one of {found}.")
    names = [str(entry.get("label") or entry.get("name")) for entry in entries]
    raise InputError(f"the list has no item `{part}`. Give a position from 0, or a name. {suggest(part, names)}")
