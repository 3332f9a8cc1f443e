"""From a `methods` entry to the rows that it adds to the table."""

import itertools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raycl.backbone.spec import Preprocess
from raycl.errors import InputError, located
from raycl.methods.base import Method
from raycl.methods.loading.plugins import Plugin
from raycl.methods.loading.registry import find_method
from raycl.plan.schema import DEFAULT_SPACE, MethodEntry, Range
from raycl.plan.space import Dimension, dimension, setting_value


@dataclass(frozen=True, eq=False)
class Variant:
    location: str
    label: str
    method: type[Method]
    params: Mapping[str, Any]
    space: Mapping[str, Dimension]
    entry: str
    """The label without the grid's values."""
    point: Mapping[str, Any]
    """This row's value of each setting that the grid varies."""
    preprocess: Preprocess | None = None
    descriptions: Path | None = None


def count_rows(entry: MethodEntry) -> int:
    return math.prod(map(len, entry.grid.values()))


def variants_of(entry: MethodEntry, location: str, plugins: tuple[Plugin, ...] = ()) -> list[Variant]:
    method = find_method(entry.name, plugins)
    settings = method.Settings
    with located("params"):
        params = {name: setting_value(settings, name, value) for name, value in settings.fold(entry.params).items()}
    with located("grid"):
        grid = {
            name: [setting_value(settings, name, value) for value in values]
            for name, values in settings.fold(entry.grid).items()
        }
    with located("search"):
        ranges = settings.fold({name: value for name, value in entry.search.items() if value})
        if DEFAULT_SPACE in entry.search:
            default = settings.fold(method.space)
            own = {name: Range.parse(value) for name, value in default.items() if name not in params | grid}
            ranges = own | ranges
        space = {name: dimension(settings, name, ranges[name]) for name in sorted(ranges)}
    given = {"params": params, "grid": grid, "search": space}
    for (first, these), (second, those) in itertools.combinations(given.items(), 2):
        for name in these.keys() & those.keys():
            raise InputError(f"this setting is also under `{first}`. Keep one.", f"{second}.{name}")

    variants = []
    for combination in itertools.product(*grid.values()):
        point = dict(zip(grid, combination, strict=True))
        suffix = ", ".join(
            f"{name}={json.dumps(value, ensure_ascii=False).strip(chr(34))}" for name, value in point.items()
        )
        name = entry.label or method.name
        label = f"{name} ({suffix})" if point else name
        values = settings.implied_by([*grid, *space]) | params | point
        variants.append(
            Variant(location, label, method, values, space, name, point, entry.preprocess, entry.descriptions)
        )
    return variants
