"""The descriptions of MLflow runs. Users may type into them too, and what they typed is kept."""

import re
import shlex

from raycl.report.plots.figures import slug
from raycl.report.render.text import markdown_text
from raycl.report.tables.provenance import short
from raycl.store.keys import key_of
from raycl.store.sweeps import StudyRecord

LIMIT = 4800
"""The most characters in a description. Some of MLflow's stores cut a tag at 5,000."""
WHERE_THE_REPORT_IS = "All tables and plots are in report.html, under Artifacts."
NO_TABLE = "The table appears here when the sweep ends."


def table_note(table: str, room: int = LIMIT) -> str:
    """The description of the sweep's run: its comparison table."""
    return f"{fitted(spaced(table), room)}\n\n{WHERE_THE_REPORT_IS}" if table else NO_TABLE


def released_table_note(table: str) -> str:
    """The sweep's description as raycl 0.1 wrote it, so that a sync can tell it from text that the user typed."""
    return f"{fitted(table, LIMIT)}\n\n{WHERE_THE_REPORT_IS}" if table else NO_TABLE


def search_note(study: StudyRecord) -> str:
    """The description of a search's run: its winner, and a table of its trials, the best first."""
    figure = f"validation {study.objective.title()}"
    if study.winner is None:
        opening = f"This search has no winner so far. It has started {len(study.trials)} of its {study.budget} trials."
    else:
        opening = f"Trial {study.winner} has the best {figure}. The final runs use its settings."
    if study.first_tasks:
        opening += f" Trials see only the first {study.first_tasks} of {study.tasks} tasks."
    rows = [["Trial", figure, *study.space]]
    for trial in sorted(study.trials, key=lambda trial: (trial.value is None, -(trial.value or 0))):
        value = trial.state.lower() if trial.value is None else f"{trial.value:.2f}"
        rows.append([str(trial.number), value, *(short(trial.params.get(name)) for name in study.space)])
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in rows]
    lines.insert(1, "|" + " ---: |" * len(rows[0]))
    return f"{opening}\n\n" + spaced("\n".join(lines))


def export_note(run_id: str, label: str, tracking: str, plugin: bool) -> str:
    """The description of a final run: the command that makes a model of it, in a folder that no other run names."""
    target = "-".join(filter(None, ["model", slug(label), run_id[:8]]))
    lines = [f"raycl export runs:/{run_id}", target + " --trust-code" * plugin, f"--tracking {shlex.quote(tracking)}"]
    command = " \\\n      ".join(lines)  # MLflow cuts a long line of code off
    return f"To make a model of this run, for `raycl predict` or `raycl.load`:\n\n    {command}"


def fitted(text: str, room: int) -> str:
    """`text`, cut at the end of a line if it has more than `room` characters."""
    if len(text) <= room:
        return text
    return text[: max(text.rfind("\n", 0, max(room, 0)), 0)] + "\n\n**Cut short here.**"


def spaced(markdown: str) -> str:
    """Start each table cell but a row's first with a wide space, because MLflow's cells have no padding."""
    return re.sub(r"(?<=[^\\\n]\| )(?!---)(?=[^\n]*\|$)", "&emsp;", markdown, flags=re.MULTILINE)


def without_html(markdown: bytes) -> bytes:
    """The table with its second best in italics, because MLflow's viewer would print the tags that underline."""
    return re.sub(rb"</?ins>", b"*", markdown).replace(b", second underlined.", b", second in italics.")


def note_mark(text: str) -> str:
    """The length and a hash of `text`, by which `around` finds it inside a longer description."""
    return f"{len(text)}:{key_of(text)}"


def around(description: str, mark: str) -> tuple[str, str]:
    """The user's text before and after the part that `mark` names. If that part was edited, all is the user's."""
    length = int(mark.partition(":")[0])
    for start in range(len(description) - length + 1):
        if length and note_mark(description[start : start + length]) == mark:
            return description[:start], description[start + length :]
    return f"{description}\n\n" if description else "", ""
