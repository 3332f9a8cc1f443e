"""From a `methods` entry to the rows that it adds to the table."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from raycl.backbone.spec import Preprocess
from raycl.errors import InputError, located, refuse_twins, suggest
from raycl.methods.base import Method
from raycl.methods.loading.plugins import Plugin
from raycl.methods.loading.registry import find_method
from raycl.plan.schema import DEFAULT_SPACE, MethodEntry, Range
from raycl.plan.space import Dimension, dimension, setting_value
from raycl.settings import match_name


@dataclass(frozen=True, eq=False)
class Variant:
    """One row of the table: a method with its fixed settings, and the space of its searched ones."""

    location: str
    """The entry's place in the sweep file, such as `methods[2]`, for error messages."""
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
    like: "Variant | None" = None
    """For an entry with `like`: the row whose search, if it has one, chooses the settings in `space`."""


def count_rows(entry: MethodEntry) -> int:
    return math.prod(map(len, entry.grid.values()))


def expand_entries(entries: Sequence[MethodEntry], plugins: tuple[Plugin, ...]) -> list[Variant]:
    """The rows of all entries, in the file's order. `like` may name a row that is listed later."""
    expanded: dict[int, list[Variant]] = {}
    while waiting := [index for index in range(len(entries)) if index not in expanded]:
        known = [variant for variants in expanded.values() for variant in variants]
        ready = [index for index in waiting if _is_ready(entries[index], known)]
        if not ready:
            raise InputError(_no_such_row(entries[waiting[0]].like or "", known), f"methods[{waiting[0]}].like")
        for index in ready:
            entry = entries[index]
            with located(location := f"methods[{index}]"):
                if entry.like is None:
                    expanded[index] = _own_rows(entry, location, find_method(entry.name or "", plugins))
                else:
                    expanded[index] = _rows_like(_rows_called(entry.like, known)[0], entry, location)
    variants = [variant for index in sorted(expanded) for variant in expanded[index]]
    refuse_twins(((variant.location, variant.label) for variant in variants), "Give each its own `label`.")
    return variants


def _is_ready(entry: MethodEntry, known: list[Variant]) -> bool:
    return entry.like is None or len(_rows_called(entry.like, known)) == 1


def _rows_called(label: str, rows: list[Variant]) -> list[Variant]:
    """The rows with exactly this label, or else those that differ from it in letter case or separators."""
    return [row for row in rows if row.label == label] or [row for row in rows if match_name(label, [row.label])]


def _no_such_row(label: str, known: list[Variant]) -> str:
    if several := _rows_called(label, known) or [row for row in known if match_name(label, [row.entry])]:
        return f'{label} stands for {len(several)} rows. Give one row\'s own label, as in "{several[0].label}".'
    if not known:
        return "no entry has a `name` to start from. Add the row that this one is like."
    return f"no other row is labelled {label}. {suggest(label, [row.label for row in known])}"


def _own_rows(entry: MethodEntry, location: str, method: type[Method]) -> list[Variant]:
    settings = method.Settings
    params, grid = _fixed_settings(entry, method)
    with located("search"):
        ranges = settings.fold({name: value for name, value in entry.search.items() if value})
        if DEFAULT_SPACE in entry.search:
            default = settings.fold(method.space)
            default_ranges = {name: Range.parse(default[name]) for name in default if name not in params | grid}
            ranges = default_ranges | ranges
        space = {name: dimension(settings, name, ranges[name]) for name in sorted(ranges)}
    for key, fixed in (("params", params), ("grid", grid)):
        for name in fixed.keys() & space.keys():
            raise InputError(f"this setting is also under `{key}`. Keep one.", f"search.{name}")
    values, label = settings.implied_by([*grid, *space]) | params, entry.label or method.name
    row = Variant(location, label, method, values, space, label, {}, entry.preprocess, entry.descriptions)
    return _over_grid(row, grid)


def _rows_like(source: Variant, entry: MethodEntry, location: str) -> list[Variant]:
    """`source` with the entry's changes. A changed setting leaves the space, so the winner does not set it."""
    params, grid = _fixed_settings(entry, source.method)
    label = entry.label or _with_values(source.label, params)
    row = replace(
        source,
        location=location,
        label=label,
        entry=label,
        params=source.method.Settings.implied_by(grid) | dict(source.params) | params,
        space={name: allowed for name, allowed in source.space.items() if name not in params | grid},
        preprocess=entry.preprocess or source.preprocess,
        descriptions=entry.descriptions or source.descriptions,
        like=source.like or source,
    )
    return _over_grid(row, grid)


def _fixed_settings(entry: MethodEntry, method: type[Method]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The entry's `params` and `grid`, checked against the method's settings."""
    settings = method.Settings
    with located("params"):
        params = {name: setting_value(settings, name, value) for name, value in settings.fold(entry.params).items()}
    with located("grid"):
        grid = {
            name: [setting_value(settings, name, value) for value in values]
            for name, values in settings.fold(entry.grid).items()
        }
    for name in params.keys() & grid.keys():
        raise InputError("this setting is also under `params`. Keep one.", f"grid.{name}")
    return params, grid


def _over_grid(row: Variant, grid: Mapping[str, list[Any]]) -> list[Variant]:
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    return [
        replace(row, label=_with_values(row.label, point), params={**row.params, **point}, point=point)
        for point in points
    ]


def _with_values(label: str, values: Mapping[str, Any]) -> str:
    """The label followed by the values, as in "CLAP (epochs=2, selector=random)"."""
    written = {name: json.dumps(value, ensure_ascii=False).strip('"') for name, value in values.items()}
    return f"{label} ({', '.join(f'{name}={text}' for name, text in written.items())})" if values else label
