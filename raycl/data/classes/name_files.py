"""Files that name classes, and files that list them. docs/datasets.md has their forms."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from raycl.data.classes.names import WNID, Lookup, by_id, in_order, makes_no_prompt
from raycl.data.dataset import readable
from raycl.data.files.text import as_number, cells_of, read_document, read_lines
from raycl.errors import InputError, some
from raycl.settings import match_name

NAME_HEADERS = ("name", "names", "class_name", "class_names")
CLASS_HEADERS = (*NAME_HEADERS, "class", "classes", "category", "label", "labels")
ID_HEADERS = ("label", "class_id", "class", "target", "id")
"""Each in order of preference."""
HEADERS = (*CLASS_HEADERS, *ID_HEADERS, "wnid")
NAMES_FORM = (
    "Give one name a line; or a table with the columns `id` and `name`, where the id is a class's folder or label; "
    'or JSON, as ["cat", "dog"] or {"ID": "cat"}.'
)
CLASSES_FORM = "Give one class a line, or a list as in [2, 0, 1], alone or under the key `class_order`."

_FIRST_WORD = re.compile(r"(?P<word>\S+?)(?:[.)](?!\d+(?:\s|e[-+]))\s*|\s+(?:[-–=>]+\s+)?)(?P<rest>\S.*)")
_LAST_WORD = re.compile(r"(?P<rest>.*\S)\s+(?P<word>\S+)")

Table = list[list[str]]


def read_names(file: Path, ids: Sequence[str], key: str, dataset: str = "") -> tuple[str, ...]:
    """A name for each id. A JSON or YAML file of several datasets' names is looked up by `dataset`."""
    reader = _NameReader(file, ids, key)
    document = read_document(file, key)
    return reader.from_lines(read_lines(file, key)) if document is None else reader.from_document(document, dataset)


class _NameReader:
    def __init__(self, file: Path, ids: Sequence[str], key: str) -> None:
        self.file, self.ids, self.key, self.find = file, ids, key, Lookup(ids)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.file} {cause}. {NAMES_FORM}", self.key)

    def matches(self, column: Sequence[str]) -> int:
        """How many classes have their id in this column."""
        return len(set(map(self.find, column)) - {None})

    def from_document(self, document: Any, dataset: str) -> tuple[str, ...]:
        if isinstance(document, dict) and self.matches(list(map(str, document))) < len(self.ids):
            document = _section(document, (dataset, *NAME_HEADERS, "classes"))
        if isinstance(document, list) and all(isinstance(name, str) for name in document):
            return in_order(document, self.ids, self.file, self.key)
        rows = document if isinstance(document, list) else []
        if isinstance(document, dict):
            if all(isinstance(name, str) for name in document.values()) and self.matches(list(document)) == len(
                self.ids
            ):
                return by_id(document.items(), self.ids, self.file, self.key)
            rows = [[word, *value] if isinstance(value, list) else [word, value] for word, value in document.items()]
        flat = all(isinstance(row, list) and all(isinstance(cell, str | int) for cell in row) for row in rows)
        if flat and (names := self.from_table([list(map(str, row)) for row in rows])):
            return names
        keys = f" under its keys {some(list(document), 5)}" if isinstance(document, dict) else ""
        raise self.refusal(f"does not name each of the classes {some(self.ids, 5)}{keys}")

    def from_lines(self, lines: list[str]) -> tuple[str, ...]:
        names = next(filter(None, map(self.from_table, self.tables(lines))), None)
        if names is None:
            plain = [_unquoted(line) for line in lines]
            if plain and match_name(plain[0], HEADERS) and self.find(plain[0]) is None:
                del plain[0]
            self.refuse_syntax(plain)
            return in_order(plain, self.ids, self.file, self.key)
        self.refuse_syntax(names)
        return names

    def refuse_syntax(self, names: Sequence[str]) -> None:
        """Refuse names that still hold a part of their line that is no name, which would end up in prompts."""
        found = [line for name in names if (line := re.fullmatch(r"\(?(\d+)[\s.):,]+(.*[^\W\d].*)", name))]
        numbered = len({line[1] for line in found}) == len(names) > 1 and _differ([line[2] for line in found])
        in_columns = all(re.search(r"[;|=]|,\S", name) for name in names)
        marked = [name for name in names if re.search(r"\t|n\d{8}.|.n\d{8}|^[-*\[{] |[=:]\s*[\[{(]", name)]
        if suspects := names if numbered or in_columns else marked:
            raise self.refusal(f"has lines that hold more than a name and an id of the data: {some(suspects, 3)}")

    def tables(self, lines: list[str]) -> Iterator[Table]:
        """The lines as cells, by each separator in turn."""
        for separator in "\t;,:|=":
            yield [_cells(line, separator) for line in lines]
        # Names hold spaces too, so only a number or a WordNet id is split off at one.
        found = filter(None, map(_FIRST_WORD.fullmatch, lines))
        rows = [[line["word"], line["rest"]] for line in found if _is_code(line["word"])]
        if _differ([rest for _, rest in rows]):
            yield self.with_column(self.with_column(rows, _FIRST_WORD), _LAST_WORD)
        yield self.with_column([[line] for line in lines], _LAST_WORD)

    def with_column(self, rows: Table, pattern: re.Pattern[str]) -> Table:
        """Split a word off each row's last cell, if those words are ids. The 2012 of `2012 Audi` is none."""
        found = [cell for row in rows if (cell := pattern.fullmatch(row[-1])) and _is_code(cell["word"])]
        words = [cell["word"] for cell in found]
        are_ids = _counts_up(words) or all(map(WNID.fullmatch, words)) or self.matches(words) == len(self.ids)
        if len(found) < len(rows) or not are_ids or not _differ([cell["rest"] for cell in found]):
            return rows
        return [[*row[:-1], cell["word"], cell["rest"]] for row, cell in zip(rows, found, strict=True)]

    def from_table(self, rows: Table) -> tuple[str, ...] | None:
        """None if no column holds ids. Rows without an id, such as a title, are passed over."""
        header: list[str] = []
        body = []
        for row in (row for row in rows if sum(map(bool, row)) > 1):
            if any(cell and (_is_code(cell) or self.find(cell) is not None) for cell in row):
                body.append(row)
            elif not header and any(match_name(cell, HEADERS) for cell in row):
                header = row
        width = max(map(len, body), default=0)
        columns = [[row[at] if at < len(row) else "" for row in body] for at in range(width)]
        most = len(self.ids) / 2
        if len(body) <= most or not any(self.matches(column) > most or _counts_up(column) for column in columns):
            return None
        if header and (long := [", ".join(row) for row in body if any(row[len(header) :])]):
            raise self.refusal(f"has lines with more cells than its header: {some(long, 3)}")
        name_at = self.name_column(columns, header)
        names = [_unquoted(name) for name in columns[name_at]]
        readings = {self.named(columns[at], names) for at in self.id_columns(columns, header, name_at)}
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
        found = {at: self.matches(columns[at]) for at in [*others, name_at]}
        counting = [at for at in others if _counts_up(columns[at])]
        if None not in map(as_number, self.ids):
            numeric = [at for at in others if any(as_number(cell) is not None for cell in columns[at])]
            fitting = [at for at in numeric if found[at] == len(self.ids) or at in counting]
            return _headed(header, ID_HEADERS, numeric)[:1] or fitting or numeric[:1]
        if any(found[at] for at in others) or found[name_at] == len(self.ids):
            return [max(found, key=found.__getitem__)]
        return counting if counting == others else []

    def named(self, column: list[str], names: list[str]) -> tuple[str, ...]:
        """By id. Numbers that are not the data's labels, but count its classes from 0 or 1, are positions."""
        labels = sorted(number for word in self.ids if (number := as_number(word)) is not None)
        gapless = bool(labels) and labels[-1] - labels[0] == len(self.ids) - 1
        matches = self.matches(column)
        if matches < len(self.ids) == len(column) and _counts_up(column) and (gapless or not matches):
            counted = sorted(zip(map(as_number, column), names, strict=True))
            return in_order([name for _, name in counted], self.ids, self.file, self.key)
        return by_id(zip(column, names, strict=True), self.ids, self.file, self.key)


def read_classes(file: Path, key: str) -> list[str]:
    """The words of an order or a subset. What follows a WordNet id on its line is a remark."""
    lines = read_lines(file, key)
    if len(lines) > 1 and match_name(lines[0], HEADERS):
        del lines[0]
    words, text = [_unquoted(line) for line in lines], " ".join(lines)
    if re.fullmatch(r"[\d\s,;\[\]]+", text) and (len(words) == 1 or None in map(as_number, words)):
        return re.findall(r"\d+", text)
    if (document := read_document(file, key)) is not None:
        words = _listed(_section(document, (key, "class_order", "order", "classes")), file, key)
    elif len(lines) == 1 and not re.fullmatch(r"n\d{8} [^\d]+", text):
        words = [
            _unquoted(cell) for cell in cells_of(text, next((mark for mark in ",;\t" if mark in text), " ")) if cell
        ]
    if any(re.search(r"[\[\]{}]", word) for word in words[:1] + words[-1:]):
        raise InputError(f"{file} is not a plain list of classes. {CLASSES_FORM}", key)
    return [found[0] if (found := WNID.match(word)) else word for word in words]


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
    """Whether most are distinct. In `1 euro` and `2 euro`, the number is part of the name."""
    return len(set(names)) > len(names) / 2


def _counts_up(column: Sequence[str]) -> bool:
    numbers = set(map(as_number, column))
    return len(column) > 1 and any(numbers == set(range(first, first + len(column))) for first in (0, 1))


def _cells(line: str, separator: str) -> list[str]:
    # In `n01440764,tench, Tinca tinca`, the comma that has a space after it belongs to the name.
    if separator == "," and '"' not in line and re.search(r",[^\s,]", line):
        return [cell.strip() for cell in re.split(r",(?!\s)", line)]
    return cells_of(line, separator)


def _unquoted(cell: str) -> str:
    cell = cell.strip(" \t,;|")
    return cell[1:-1].replace(2 * cell[0], cell[0]) if len(cell) > 1 and cell[0] == cell[-1] in "\"'" else cell
