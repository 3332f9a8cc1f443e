"""The small text files that describe a dataset, and the columns of its tables."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from raycl.errors import InputError, some, suggest
from raycl.settings import match_name

MAX_BYTES = 2**30
PADDING = ' \t\u00a0,;|"'
"""A line of only these characters is blank: spreadsheets write empty rows so."""


def read_text(file: Path, key: str) -> str:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} has over {MAX_BYTES:,} bytes. Is this the right file?", key)
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Restore it.", key) from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.", key)
    return text


def is_blank(line: str) -> bool:
    return not line.strip(PADDING)


def read_lines(file: Path, key: str) -> list[str]:
    """The file's lines, without blank ones and comments."""
    lines = (line.strip() for line in read_text(file, key).split("\n") if not is_blank(line))
    return [line for line in lines if not line.startswith("# ")]


def read_json(file: Path, key: str) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values = dict(pairs)
        if twice := [name for name, value in pairs if values[name] != value]:
            raise InputError(f"{file} gives these keys twice: {some(twice)}. Remove one of each.", key)
        return values

    try:
        return json.loads(read_text(file, key), object_pairs_hook=mapping)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}. Correct it.", key) from None


def is_document(file: Path) -> bool:
    return file.suffix.lower() in (".json", ".yaml", ".yml")


def is_table(file: Path) -> bool:
    return file.suffix.lower() in (".csv", ".tsv")


def read_document(file: Path, key: str) -> Any:
    """What a JSON or YAML file holds."""
    return (
        (read_json(file, key) or []) if file.suffix.lower() == ".json" else parse_yaml(read_text(file, key), file, key)
    )


def parse_yaml(text: str, file: Path, key: str) -> Any:
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="base").load(text) or []  # every scalar is text, so a class may be called `no` or `007`
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}. Correct it.", key) from None


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of one line of CSV. The line is cut to a length that the csv module accepts for a cell."""
    return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])]


def as_number(word: str) -> int | None:
    """A whole number, also as spreadsheets and NumPy write one: 007, 7.0, 7.000e+00."""
    if not re.fullmatch(r"[-+]?\d{1,18}([.,]0+|(\.\d+)?[eE][-+]\d\d)?", word.strip()):
        return None
    value = Decimal(word.replace(",", "."))
    return int(value) if value == int(value) else None


def find_column(columns: Sequence[str], given: str | None, usual: Iterable[str], file: Path, key: str) -> str:
    for name in [given] if given else usual:
        if found := name if name in columns else match_name(name, columns):
            return found
    if given:
        raise InputError(f"{file} has no column {given}. {suggest(given, columns)}", key)
    raise InputError(f"{file} has the columns {some(columns)}. Say with this key which of them to use.", key)
