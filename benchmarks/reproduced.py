"""Rewrite the generated part of docs/reproduced.md from benchmarks/results/ and benchmarks/evidence/.

python -m benchmarks.reproduced
"""

from pathlib import Path
from typing import Any

import yaml

from raycl.methods.loading.registry import built_in_methods

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs/reproduced.md"
MARK = "<!-- `python -m benchmarks.reproduced` writes the rest of this page. -->\n"
TOLERANCE = 1.0


def read_all(folder: str) -> dict[str, dict[str, Any]]:
    files = sorted((HERE / folder).glob("*.yaml"))
    return {file.stem: yaml.safe_load(file.read_text(encoding="utf-8")) for file in files}


def figure_text(row: dict[str, Any], command_number: int) -> str:
    difference = round(row["last_mean"] - row["published"], 2)
    shown = f"{difference:+.2f}".replace("-", "−")
    verdict = shown if abs(difference) <= TOLERANCE else f"**{shown}**"
    seeds = f", {row['seeds']} seeds" if row["seeds"] > 1 else ""
    protocol = ", its authors' test batches" if row["protocol"] == "published" else ""
    return f"{row['last_mean']:.2f} against {row['published']:g} ({verdict}{seeds}{protocol}; command {command_number})"


def code_text(name: str, evidence: dict[str, Any]) -> str:
    whose = "" if evidence["by_authors"] else ", not the authors'"
    link = f"[{evidence['repository']}](../benchmarks/evidence/{name}.yaml)"
    return f"{link}{whose}, to {float(evidence['largest_difference']):.0e}"


def source_of(sweep: dict[str, Any]) -> str:
    row = next(row for row in sweep["rows"] if "published" in row)
    return f"{row['backbone']}, against {row['source']}"


def generated() -> str:
    evidence = read_all("evidence")
    checks = [sweep for sweep in read_all("results").values() if any("published" in row for row in sweep["rows"])]
    rows, by_figure, by_authors, by_others = [], 0, 0, 0
    for name in sorted(built_in_methods()):
        figures = [
            figure_text(row, number)
            for number, sweep in enumerate(checks, 1)
            for row in sweep["rows"]
            if row["method"] == name and "published" in row
        ]
        code = code_text(name, evidence[name]) if name in evidence else "" if figures else "formula tests only"
        rows.append(f"| `{name}` | {'<br>'.join(figures)} | {code} |")
        by_figure += bool(figures)
        by_authors += not figures and name in evidence and evidence[name]["by_authors"]
        by_others += not figures and name in evidence and not evidence[name]["by_authors"]
    rest = len(rows) - by_figure - by_authors - by_others
    count = (
        f"Of {len(rows)} methods, {by_figure} stand beside a published figure. Of the others, {by_authors} equal their "
        f"authors' code, {by_others} equal another implementation, and {rest} have formula tests only."
    )
    head = ["| Method | Last, against the published figure | The code that it equals |", "|---|---|---|"]
    commands = [f"# {number}: {source_of(sweep)}\n{sweep['command']}" for number, sweep in enumerate(checks, 1)]
    return "\n".join(
        ["", "## Every method", "", count, "", *head, *rows, "", "## Commands", "", "```sh", *commands, "```", ""]
    )


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + generated()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
