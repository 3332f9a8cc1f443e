"""Markdown and CSV, in which users' labels stay text."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from raycl.report.tables.table import ABSENT, Entry, Table


def markdown_text(text: str) -> str:
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", "", " ".join(text.split()))  # the file may be printed on a terminal
    # These four become entities, as not every dialect takes a backslash before them.
    text = re.sub(r"[&<>$]", lambda found: f"&#{ord(found[0])};", text)
    return re.sub(r"[\\`*_\[\]|~!]|(?<!&)#", r"\\\g<0>", text)


def tables_markdown(tables: Sequence[Table]) -> str:
    def cell(entry: Entry) -> str:
        style = {1: "**{}**", 2: "<ins>{}</ins>"}.get(entry.rank or 0, "{}")
        return style.format(markdown_text(str(entry)))

    blocks = []
    for table in tables:
        lines = [
            [
                markdown_text(f"{heading.name} ({heading.group})" if heading.group else heading.name)
                for heading in table.header
            ],
            ["---" if heading.words else "---:" for heading in table.header],
            *([cell(entry) for entry in row] for row in table.rows),
        ]
        body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        blocks += [f"### {markdown_text(table.caption)}", body, *map(markdown_text, table.notes)]
    return "\n\n".join(blocks) + "\n"


def tables_csv(tables: Sequence[Table]) -> str:
    """The tables as CSV, unrounded. Deviations, interval ends and marks have columns of their own."""
    frames = []
    for table in tables:
        columns: dict[str, list[Any]] = {}
        for heading, entries in zip(table.header, zip(*table.rows, strict=True), strict=True):
            parts = dict.fromkeys(part for entry in entries for part in entry.numbers)
            for part in parts:
                columns[f"{heading} {part}".rstrip()] = [entry.numbers.get(part) for entry in entries]
            if not parts:
                columns[str(heading)] = [None if entry == ABSENT else entry.text for entry in entries]
            notes = [entry.text if parts and not entry.numbers and entry != ABSENT else entry.mark for entry in entries]
            if any(notes):
                columns[f"{heading} note"] = notes
        context = {"Backbone": table.backbone} | ({"Scenario": table.kind} if table.kind else {})
        frames.append(pd.DataFrame(columns | context, dtype=object))
    return to_csv(pd.concat(frames, ignore_index=True))


def to_csv(frame: pd.DataFrame) -> str:
    """The frame as CSV. Text that starts like a formula gets an apostrophe, so that no spreadsheet runs it."""

    def guard(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[-=+@]|[\t\r]", value) else value

    text = frame.select_dtypes(exclude="number").columns
    guarded = {column: pd.Series(map(guard, frame[column]), frame.index, dtype=object) for column in text}
    # The writer quotes a cell with a carriage return only if lines end in one. Those outside quotes are then dropped.
    lines = frame.assign(**guarded).rename(columns=guard).to_csv(index=False, lineterminator="\r\n")
    return re.sub(r'("[^"]*")|\r', r"\1", lines)
