"""Files that name classes, and files that list them. docs/own-data.md has their forms."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from raycl.data.classes.names import WNID, Lookup, by_id, in_order, makes_no_prompt, without_numbering
from raycl.data.dataset import readable
from raycl.data.files.text import as_number, cells_of, is_document, is_table, parse_yaml, read_document, read_lines
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some
from raycl.settings import match_name

NAME_HEADERS = ("name", "names", "class_name", "class_names")
CLASS_HEADERS = (*NAME_HEADERS, "class", "classes", "category", "label", "labels")
ID_HEADERS = ("label", "class_id", "class", "target", "id")
"""Each list of headers is in order of preference."""
HEADERS = (*CLASS_HEADERS, *ID_HEADERS, "wnid")
SEPARATORS = "\t;,:|="
NAMES_FORM = (
    "Give one name a line; or a table with the columns `id` and `name`, where the id is a class's folder or label; "
    'or a .json or .yaml file, as ["cat", "dog"] or {"ID": "cat"}.'
)
SETTLE = "Say what a line holds with `names_format`: name, id_name or name_id."
CLASSES_FORM = "Give one class a line, or a list as in [2, 0, 1]: alone, or in a .yaml file under `class_order`."

_FIRST_WORD = re.compile(r"(\S+?)(?:[.),](?!\d+(?:\s|e[-+]))\s*|\s+(?:[-–=>]+\s+)?)(\S.*)")

Table = list[list[str]]


def read_names(file: Path, spec: DatasetSpec, key: str, ids: Sequence[str], kept: Sequence[str]) -> tuple[str, ...]:
    """A name for each of the `kept` ids. The file may name those alone, or all `ids` of the data."""
    reader = _NameReader(file, key, ids, kept)
    if is_document(file):
        return reader.from_document(read_document(file, key), spec.name)
    lines = _without_padding(read_lines(file, key))
    if spec.names_format == "name":
        return reader.in_order(list(map(_unquoted, lines)))
    if spec.names_format:
        return reader.from_pairs(lines, id_first=spec.names_format == "id_name")
    return without_numbering(reader.from_lines(lines))


class _NameReader:
    def __init__(self, file: Path, key: str, ids: Sequence[str], kept: Sequence[str]) -> None:
        self.file, self.key, self.ids, self.kept, self.find = file, key, ids, kept, Lookup(ids)

    def refusal(self, cause: str, remedy: str = NAMES_FORM) -> InputError:
        return InputError(f"{self.file} {cause}. {remedy}", self.key)

    def matches(self, column: Sequence[str]) -> int:
        """How many classes have their id in this column."""
        return len(set(map(self.find, column)) - {None})

    def could_be_ids(self, column: Sequence[str]) -> bool:
        return self.matches(column) >= len(self.kept) or _counts_up(column)

    def from_document(self, document: Any, dataset: str) -> tuple[str, ...]:
        if isinstance(document, dict) and self.matches(list(document)) < len(self.kept):
            document = _section(document, (dataset, *NAME_HEADERS, "classes"))
        if isinstance(document, list) and all(isinstance(name, str) for name in document):
            return self.in_order(document)
        rows = document if isinstance(document, list) else []
        if isinstance(document, dict):
            if all(isinstance(name, str) for name in document.values()) and self.could_be_ids(list(document)):
                return self.by_id(list(document), list(document.values()))
            rows = [[word, *value] if isinstance(value, list) else [word, value] for word, value in document.items()]
        flat = all(isinstance(row, list) and all(isinstance(cell, str | int) for cell in row) for row in rows)
        if flat and (names := self.from_table([list(map(str, row)) for row in rows])):
            return names
        keys = f" under its keys {some(list(document), 5)}" if isinstance(document, dict) else ""
        raise self.refusal(f"does not name each of the classes {some(self.kept, 5)}{keys}")

    def from_pairs(self, lines: list[str], id_first: bool) -> tuple[str, ...]:
        """Each line is cut once, at the separator that sets its id apart."""
        for separator in f"{SEPARATORS} ":
            cut = (line.split(separator, 1) if id_first else line.rsplit(separator, 1)[::-1] for line in lines)
            rows = [[_unquoted(cell) for cell in row] for row in cut if len(row) == 2]
            if self.could_be_ids(words := [word for word, _ in rows]):
                return self.by_id(words, [name for _, name in rows])
        end = "start" if id_first else "end"
        raise self.refusal(f"lacks lines that {end} with the ids {some(self.kept, 5)}", "Correct `names_format`.")

    def from_lines(self, lines: list[str]) -> tuple[str, ...]:
        for separator in SEPARATORS:
            if names := self.from_table([self.cells(line, separator) for line in lines]):
                return names
        rows = _split_at_spaces(lines)
        if names := self.from_table(rows):
            words = [row[0] for row in rows]
            if _counts_up(words) and not self.matches(words) and len(rows[0]) == 2 and not _ascends(words):
                spaced = [line for line in lines if re.match(r"\d+ +\w", line)]  # as in `3 Doors Down` and `2 Pac`
                self.refuse_unclear(spaced)
            self.refuse_unclear(self.ending_in_ids([row[-1] for row in rows]))
            return names
        return self.from_plain(list(map(_unquoted, lines)))

    def cells(self, line: str, separator: str) -> list[str]:
        # Outside CSV, a comma before a space belongs to the name, as in `n01440764,tench, Tinca tinca`.
        if separator == "," and '"' not in line and not is_table(self.file):
            return [cell.strip() for cell in re.split(r",(?!\s)", line)]
        return cells_of(line, separator)

    def from_plain(self, names: list[str]) -> tuple[str, ...]:
        """One name a line, perhaps under a header."""
        if names and match_name(names[0], HEADERS) and self.find(names[0]) is None:
            if len(names) in (len(self.ids), len(self.kept)):
                raise self.refusal(
                    f"starts with {names[0]}, which is a class's name, or else a header above one name too few",
                    "Add the missing name, or `names_format: name`.",
                )
            names = names[1:]
        if marked := [name for name in names if re.search(r"^[-*] |^[\[{]|[=:]\s*[\[{(]", name)]:
            raise self.refusal(f"looks like JSON, YAML or code: {some(marked, 3)}", f"{NAMES_FORM} {SETTLE}")
        firsts = [re.split(r"[\s,]+", name, maxsplit=1) for name in names]
        if all(len(parts) == 2 for parts in firsts) and _differ([rest for _, rest in firsts]):
            words = [word for word, _ in firsts]
            numbered = None not in map(as_number, words) and len(set(words)) == len(words)
            self.refuse_unclear(names if numbered or self.could_be_ids(words) else [])
        self.refuse_unclear(names if all(re.search(r"[;|=].|,\S", name) for name in names) else [])
        self.refuse_unclear([name for name in names if re.search(r"\t|n\d{8}.|.n\d{8}", name)])
        self.refuse_unclear(self.ending_in_ids(names))
        return self.in_order(names)

    def ending_in_ids(self, names: list[str]) -> list[str]:
        """The names, if their last words may be ids, as those of `Windows 3`, `Xbox 1` and `PlayStation 2` may."""
        found = [parts for name in names if len(parts := name.rsplit(None, 1)) == 2 and _is_code(parts[1])]
        is_column = self.could_be_ids([word for _, word in found]) and _differ([rest for rest, _ in found])
        return names if is_column and len(found) >= len(self.kept) else []

    def refuse_unclear(self, lines: Sequence[str]) -> None:
        if lines:
            raise self.refusal(f"has lines that may hold more than a name: {some(lines, 3)}", SETTLE)

    def from_table(self, rows: Table) -> tuple[str, ...] | None:
        """The table's names, or None if no column holds ids. Rows without an id, such as a title, are passed over."""
        header: list[str] = []
        body = []
        for row in (row for row in rows if sum(map(bool, row)) > 1):
            if any(cell and (_is_code(cell) or self.find(cell) is not None) for cell in row):
                body.append(row)
            elif not header and any(match_name(cell, HEADERS) for cell in row):
                header = row
        columns, most = [list(column) for column in zip_longest(*body, fillvalue="")], len(self.kept) / 2
        if len(body) <= most or not any(self.matches(column) > most or _counts_up(column) for column in columns):
            return None
        if header and (long := [", ".join(row) for row in body if any(row[len(header) :])]):
            raise self.refusal(f"has lines with more cells than its header: {some(long, 3)}")
        name_at = self.name_column(columns, header)
        names = [_unquoted(name) for name in columns[name_at]]
        readings = {self.by_id(columns[at], names) for at in self.id_columns(columns, header, name_at)}
        if len(readings) != 1:
            raise self.refusal("does not say which of its columns holds the data's folders or labels")
        return readings.pop()

    def name_column(self, columns: Table, header: list[str]) -> int:
        worded = [at for at, column in enumerate(columns) if not all(map(_is_code, column))]
        if headed := _headed(header, CLASS_HEADERS if len(header) > 2 else NAME_HEADERS, worded):
            return headed[0]
        if len(worded) > 1 and self.matches(columns[folders := max(worded, key=lambda at: self.matches(columns[at]))]):
            worded.remove(folders)
        if len(worded) > 1:
            raise self.refusal("has several columns of text, and no header that calls one of them `name`")
        return worded[0] if worded else max(at for at, column in enumerate(columns) if any(column))

    def id_columns(self, columns: Table, header: list[str], name_at: int) -> list[int]:
        """The columns that may say which class a row is about. If there are several, they must agree."""
        others = [at for at, column in enumerate(columns) if at != name_at and any(column)]
        if None not in map(as_number, self.ids):
            numeric = [at for at in others if any(as_number(cell) is not None for cell in columns[at])]
            fitting = [at for at in numeric if self.could_be_ids(columns[at])]
            return _headed(header, ID_HEADERS, numeric)[:1] or fitting or numeric[:1]
        found = {at: self.matches(columns[at]) for at in [*others, name_at]}
        if any(found[at] for at in others) or found[name_at] >= len(self.kept):
            return [max(found, key=found.__getitem__)]
        return others if all(_counts_up(columns[at]) for at in others) else []

    def by_id(self, words: list[str], names: list[str]) -> tuple[str, ...]:
        """Names by their ids. Numbers that are not the labels, but count the classes from 0 or 1, are positions."""
        ids = self.kept if len(words) == len(self.kept) else self.ids
        labels = sorted(number for word in ids if (number := as_number(word)) is not None)
        gapless = bool(labels) and labels[-1] - labels[0] == len(ids) - 1
        matches = len(set(map(Lookup(ids), words)) - {None})
        if matches < len(ids) == len(words) and _counts_up(words) and (gapless or not matches):
            return self.in_order([name for _, name in sorted(zip(map(as_number, words), names, strict=True))])
        return by_id(zip(words, names, strict=True), self.kept, self.file, self.key)

    def in_order(self, names: list[str]) -> tuple[str, ...]:
        ids = self.kept if len(names) == len(self.kept) else self.ids
        named = dict(zip(ids, in_order(names, ids, self.file, self.key), strict=True))
        return tuple(named[word] for word in self.kept)


def _split_at_spaces(lines: list[str]) -> Table:
    """The lines that start with a number or a WordNet id, cut after it, and after a second column of such ids."""
    rows = [list(found.groups()) for line in lines if (found := _FIRST_WORD.fullmatch(line)) and _is_code(found[1])]
    seconds = [found for _, rest in rows if (found := _FIRST_WORD.fullmatch(rest))]
    words = [found[1] for found in seconds]
    if len(words) == len(rows) and (_counts_up(words) or all(map(WNID.fullmatch, words))):
        rows = [[row[0], *found.groups()] for row, found in zip(rows, seconds, strict=True)]
    return rows if _differ([row[-1] for row in rows]) else []


def read_classes(file: Path, key: str, known: Lookup) -> list[str]:
    """The words of an order or a subset. What follows a WordNet id on its line is a remark."""
    if is_document(file):
        words = _listed(_section(read_document(file, key), (key, "class_order", "order", "classes")), file, key)
    else:
        words = _classes_in_text(_without_padding(read_lines(file, key)), file, key, known)
    return [found[0] if (found := WNID.match(word)) else word for word in words]


def _classes_in_text(lines: list[str], file: Path, key: str, known: Lookup) -> list[str]:
    if len(lines) > 1 and match_name(first := _unquoted(lines[0]), HEADERS):
        if known(first) is None:
            lines = lines[1:]
        elif is_table(file):
            raise InputError(
                f"{file} starts with {first}, which may be its header or the class of that name. "
                f"Save it as a .txt file without a header, or write the classes under `{key}` as a list.",
                key,
            )
    words, text = list(map(_unquoted, lines)), " ".join(lines)
    if words and all(known(word) is not None for word in words):
        return words
    if re.fullmatch(r"[\d\s,;\[\]]+", text) and None in map(as_number, words):
        return re.findall(r"\d+", text)
    if text.startswith("["):
        return _listed(parse_yaml(text, file, key), file, key)
    if any(re.search(r"[\[\]{}]|^- ", word) for word in words[:1] + words[-1:]):
        raise InputError(f"{file} is not a plain list of classes. {CLASSES_FORM}", key)
    if len(lines) == 1 and not re.fullmatch(r"n\d{8} [^\d]+", text):
        return [_unquoted(cell) for cell in cells_of(text, next((m for m in ",;\t" if m in text), " ")) if cell]
    return words


def _listed(value: Any, file: Path, key: str) -> list[str]:
    """Inner lists are joined: there may be one for each task, or a single one for the whole order."""
    if isinstance(value, list) and all(isinstance(item, list) for item in value):
        value = [word for item in value for word in item]
    if not isinstance(value, list) or not all(isinstance(word, str | int | float) for word in value):
        raise InputError(f"{file} is not a plain list of classes. {CLASSES_FORM}", key)
    return list(map(str, value))


def _section(document: Any, keys: Sequence[str]) -> Any:
    """What a mapping holds under the first of these keys. Without any of them, the document itself."""
    if not isinstance(document, dict):
        return document
    sections = [str(key) for key, value in document.items() if isinstance(value, list | dict)]
    return next((document[found] for key in keys if (found := match_name(key, sections))), document)


def _headed(header: list[str], titles: Sequence[str], among: list[int]) -> list[int]:
    """The columns that have one of these titles, in the titles' order."""
    return [at for title in titles for at in among if at < len(header) and match_name(header[at], [title])]


def _is_code(cell: str) -> bool:
    return as_number(cell) is not None or makes_no_prompt(readable(cell))


def _differ(names: Sequence[str]) -> bool:
    """Whether most names are distinct. If not, as in `1 euro` and `2 euro`, the number is part of the name."""
    return len(set(names)) > len(names) / 2


def _counts_up(column: Sequence[str]) -> bool:
    """Whether the cells are the numbers from 0 or 1 on, in any order."""
    numbers = set(map(as_number, column))
    return len(column) > 1 and any(numbers == set(range(first, first + len(column))) for first in (0, 1))


def _ascends(column: Sequence[str]) -> bool:
    return list(column) == sorted(column, key=lambda word: as_number(word) or 0)


def _without_padding(lines: list[str]) -> list[str]:
    """Drop the empty columns that a spreadsheet writes on every line. One line's `;`, as in `&nbsp;`, is text."""
    for mark in ",;|":
        while lines and all(line.endswith(mark) and not re.search(r"&#?\w+;$", line) for line in lines):
            lines = [line[:-1].rstrip() for line in lines]
        while lines and all(line.startswith(mark) for line in lines):
            lines = [line[1:].lstrip() for line in lines]
    return lines


def _unquoted(cell: str) -> str:
    found = re.fullmatch(r"""(["'])(.*)\1,?""", cell := cell.strip())
    return found[2].replace(2 * found[1], found[1]) if found else cell
