"""`raycl list` and `raycl test-method`."""

import inspect
import json
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from raycl.cli.console import explained, out
from raycl.cli.contract import test_method


class Kind(StrEnum):
    methods = "methods"
    datasets = "datasets"


def list_(
    kind: Annotated[Kind, typer.Argument(case_sensitive=False)],
    name: Annotated[
        str | None, typer.Argument(help="A method whose source and settings to show, or a plugin's file or folder.")
    ] = None,
    plugin: Annotated[list[Path] | None, typer.Option(help="A file or folder whose methods to include.")] = None,
) -> None:
    """List the known methods or datasets."""
    from raycl.cli.summary import print_grid

    if kind == Kind.datasets:
        from raycl.data.registry import benchmarks

        print_grid(
            ["Dataset", "Metric", "About"], [[b.name, b.metric, b.summary] for _, b in sorted(benchmarks().items())]
        )
        return
    from raycl.methods.loading.registry import find_method, load_plugins, methods, methods_defined_by
    from raycl.settings import match_name

    with explained():
        plugins = load_plugins(plugin or [])
        known = methods(plugins)
        if name is None:
            print_grid(["Method", "About"], [[title, _summary(known[title])] for title in sorted(known)])
            return
        if Path(name).name != name or name.endswith(".py") or (Path(name).is_dir() and not match_name(name, known)):
            shown = list(methods_defined_by(Path(name)).values())
        else:
            shown = [find_method(name, plugins)]
    for method in shown:
        out.print(f"{method.name}: {inspect.cleandoc(method.__doc__ or '(no docstring)')}\n")
        rows = [
            [
                key,
                "required" if field.is_required() else _json(field.get_default(call_default_factory=True)),
                _json(method.space[key]) if key in method.space else "",
                field.description or "",
            ]
            for key, field in method.Settings.model_fields.items()
        ]
        if rows:
            print_grid(["Setting", "Default", "search: default", "Meaning"], rows)


def _summary(method: type) -> str:
    return " ".join(inspect.cleandoc(method.__doc__ or "").split("\n\n")[0].split())


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


COMMANDS: list[Callable[..., None]] = [list_, test_method]
