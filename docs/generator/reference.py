"""The site's pages that are written from the code: commands, sweep keys, methods and the Python API."""

import importlib
import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping
from textwrap import indent
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic import BaseModel

from raycl import Method
from raycl.cli.app import app
from raycl.methods.loading.registry import built_in_methods
from raycl.plan.references import method_entries
from raycl.plan.schema import SweepFile

FAMILIES = {
    "closed_form": "Solved on frozen features",
    "heads": "Heads trained on frozen features",
    "prompts": "Prompts",
    "adapters": "Adapters",
    "whole_tower": "The whole tower",
}
API = {
    "raycl": None,
    "raycl.blocks": None,
    "raycl.methods.shared": None,
    "raycl.export.model": ["Model"],
    "raycl.data.benchmarks": ["Benchmark"],
    "raycl.data.layouts": ["open_layout"],
    "raycl.tracking.pyfunc": ["log_model"],
}
"""The public names of each module. None stands for its `__all__`."""
TYPES = {"string": "text", "boolean": "true or false", "object": "mapping", "null": None}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}

Schema = Mapping[str, Any]


def generated_pages() -> dict[str, str]:
    """Each page's text, by its path on the site."""
    methods = dict(sorted(built_in_methods().items()))
    families = {name: FAMILIES[method.__module__.split(".")[3]] for name, method in methods.items()}
    return {
        "reference/commands.md": "".join(_commands()),
        "reference/sweep-keys.md": "".join(_sweep_keys()),
        "reference/methods.md": "".join(_method_list(families)),
        **{f"reference/methods/{name}.md": "".join(_method(method)) for name, method in methods.items()},
        "reference/api.md": _api_list(),
        **{f"reference/api/{module}.rst": "".join(_module(module, names)) for module, names in API.items()},
    }


def _commands() -> Iterator[str]:
    yield "# Commands\n\nEach command's `--help`. [Running a sweep](/docs/running.md) has the exit statuses.\n"
    for name, command in typer.main.get_command(app).commands.items():
        context = command.context_class(command, info_name=f"raycl {name}", terminal_width=92)
        yield f"\n## raycl {name}\n\n```text\n{command.get_help(context)}\n```\n"


def _sweep_keys() -> Iterator[str]:
    yield "# Sweep keys\n\nEvery key of a [sweep file](/docs/sweep-files.md). A list of one item may be that item.\n"
    schema = SweepFile.model_json_schema()
    schema["required"].remove("name")
    sections, shown = [("", schema)], set()
    for path, section in sections:
        yield f"\n## {f'`{path}`' if path else 'The top level'}\n\n{_keys_table(section, schema['$defs'])}"
        for key, field in section["properties"].items():
            for name in re.findall(r'#/\$defs/(\w+)"', json.dumps(field)):
                if name not in shown and "properties" in schema["$defs"][name]:
                    shown.add(name)
                    sections.append((f"{path}.{key}".lstrip("."), schema["$defs"][name]))


def _method_list(families: Mapping[str, str]) -> Iterator[str]:
    yield "# Methods and their settings\n\nThe [catalogue](/docs/methods.md) compares what they need and keep.\n"
    for family in FAMILIES.values():
        names = [name for name in families if families[name] == family]
        summaries = [inspect.cleandoc(built_in_methods()[name].__doc__).split("\n\n")[0] for name in names]
        rows = [[f"[`{name}`](methods/{name}.md)", _plain(text)] for name, text in zip(names, summaries, strict=True)]
        yield f"\n## {family}\n\n{_table(['Method', 'About'], rows)}"
    yield "\n```{toctree}\n:hidden:\n:glob:\n\nmethods/*\n```\n"


def _method(method: type[Method]) -> Iterator[str]:
    yield f"# {method.name}\n\n{_plain(inspect.cleandoc(method.__doc__))}\n\nDefined in `{method.__module__}`.\n"
    if (schema := method.Settings.model_json_schema())["properties"]:
        yield "\n## Settings\n\nGive them under `params`. A benchmark, a tower's depth or small tasks may change a "
        yield f"default; a report's `settings` table has the values used.\n\n{_keys_table(schema, schema.get('$defs'))}"
    if method.space:
        ranges = "".join(f"{key}: {_json(allowed)}\n" for key, allowed in method.space.items())
        yield f"\n## What `search: default` varies\n\n```yaml\n{ranges}```\n"
    yield "\n## Citation\n\n```bibtex\n" + "\n\n".join(method_entries(method)) + "\n```\n"


def _api_list() -> str:
    return (
        "# Python API\n\nThe signatures and docstrings of the public names. [Writing a method](/docs/extending.md) and "
        "[Building blocks](/docs/blocks.md) say how they fit together. A member that neither page describes is listed "
        "for reading, and may change.\n\n```{toctree}\n:maxdepth: 1\n\n"
        + "".join(f"api/{name}\n" for name in API)
        + "```\n"
    )


def _module(name: str, names: list[str] | None) -> Iterator[str]:
    module = importlib.import_module(name)
    yield f"{name}\n{'=' * len(name)}\n\n.. currentmodule:: {name}\n"
    for each in sorted(names or module.__all__, key=str.lower):
        value = getattr(module, each)
        if inspect.isfunction(value):
            yield f"\n.. autofunction:: {each}\n"
        elif inspect.isclass(value) and issubclass(value, BaseModel):
            schema = value.model_json_schema()
            rows = _key_rows(schema, schema.get("$defs"), escape=str)
            fields = [f"- `{key}`, by default `{default}`. {meaning}" for key, _, default, meaning in rows]
            text = "\n".join([inspect.cleandoc(value.__doc__ or ""), "", *fields]).replace("``", "`")
            yield f"\n.. py:class:: {each}\n\n{indent(text, '   ')}\n"
        elif inspect.isclass(value):
            yield f"\n.. autoclass:: {each}\n   :members:\n   :undoc-members:\n"
        else:
            plain = get_args(value)[0] if get_origin(value) is Annotated else value
            text = re.sub(r"[a-z_]+\.(?=[a-zA-Z])", "", plain.__name__ if inspect.isclass(plain) else repr(plain))
            yield f"\n.. py:data:: {each}\n\n   `{text}`\n"


def _keys_table(schema: Schema, definitions: Schema | None) -> str:
    return _table(["Key", "Values", "Default", "Meaning"], _key_rows(schema, definitions, escape=_plain))


def _key_rows(schema: Schema, definitions: Schema | None, escape: Callable[[str], str]) -> list[list[str]]:
    rows = []
    for key, field in schema["properties"].items():
        default = "required" if key in schema.get("required", ()) else ""
        if "default" in field and not isinstance(field["default"], dict):
            default = f"`{_json(field['default'])}`"
        meaning = field.get("description", "Its keys have a section below." if "$ref" in json.dumps(field) else "")
        rows.append([f"`{key}`", _values(field, definitions), default, escape(meaning)])
    return rows


def _values(field: Schema, definitions: Schema | None) -> str:
    """In words, what a JSON Schema allows."""
    if "$ref" in field:
        return _values(definitions[field["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in field:
        return " or ".join(dict.fromkeys(filter(None, (_values(each, definitions) for each in field["anyOf"]))))
    if "enum" in field or "const" in field:
        return ", ".join(f"`{choice}`" for choice in field.get("enum") or [field["const"]])
    if field.get("type") == "array":
        item = _values(field.get("items") or field.get("prefixItems", [{}])[0], definitions)
        return f"list ({item})" if item else "list"
    kind = "path" if field.get("format") == "path" else TYPES.get(field.get("type"), field.get("type"))
    bounds = ", ".join(f"{sign} {field[key]:.10g}" for key, sign in BOUNDS.items() if key in field)
    return f"{kind} {bounds}".strip() if kind else ""


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


def _plain(text: str) -> str:
    """A docstring as Markdown in which only `code` is markup."""
    return re.sub(r"(`[^`]*`)|([*<\[_])", lambda found: found[1] or f"\\{found[2]}", text)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
