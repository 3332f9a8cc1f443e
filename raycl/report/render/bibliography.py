"""`references.bib`: the BibTeX of a report's methods and datasets."""

import re
from collections.abc import Iterable

from raycl.references import citation_key, shipped_entries
from raycl.report.results.stored import StoredSweep, distinct, grouped


def bibliography(results: StoredSweep) -> str:
    """Each entry once, under a comment that names what cites it. Of two entries with one key, the first stays."""
    rows = [cell.row for cell in results.cells]
    cited = [(name, entries) for row in rows for name, entries in (row.references or {}).items()]
    cited.append(("raycl", shipped_entries("methods")["raycl"]))
    by_key = grouped(((name, entry) for name, entries in cited for entry in entries), lambda use: citation_key(use[1]))
    blocks = [f"% {_names(name for name, _ in uses)}\n{uses[0][1]}\n" for uses in by_key.values()]
    if uncited := [name for name, entries in cited if not entries]:
        blocks.append(f"% No complete entry was given for: {_names(uncited)}\n")
    if unrecorded := [row.label for row in rows if row.references is None]:
        blocks.append(f"% Submit the sweep again to add the sources of these rows: {_names(unrecorded)}\n")
    return "\n".join(blocks)


def _names(names: Iterable[str]) -> str:
    """On one line and without `@`, which starts an entry even in a comment."""
    return re.sub(r"[@\s]+", " ", ", ".join(distinct(names)))
