"""BibTeX for the built-in methods and benchmarks, and the entries in a user's text.

In `methods.bib` and `datasets.bib`, the comment above an entry lists the names that cite it.
"""

import re
from functools import cache
from importlib.resources import files
from textwrap import dedent
from typing import Literal

ENTRY_START = re.compile(r"^[ \t]*@\w+\s*\{\s*([^\s,{}]+)\s*,", re.MULTILINE)


@cache
def shipped_entries(kind: Literal["methods", "datasets"]) -> dict[str, list[str]]:
    """The entries that each name cites."""
    cited: dict[str, list[str]] = {}
    for block in files(__name__).joinpath(f"{kind}.bib").read_text("utf-8").strip().split("\n\n"):
        comment, _, entry = block.partition("\n")
        for name in comment.removeprefix("%").split(","):
            cited.setdefault(name.strip(), []).append(entry)
    return cited


def entries_in(text: str) -> list[str]:
    """The entries that start a line of `text`, and whose braces close."""
    entries = []
    for start in ENTRY_START.finditer(text):
        depth = 1
        for brace in re.finditer(r"[{}]", text[start.end() :]):
            if (depth := depth + (1 if brace[0] == "{" else -1)) == 0:
                entries.append(dedent(text[start.start() : start.end() + brace.end()]))
                break
    return entries


def citation_key(entry: str) -> str:
    """The entry's key in lower case, as BibTeX compares keys."""
    return ENTRY_START.findall(entry)[0].lower()
