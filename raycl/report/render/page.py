"""The whole report as one HTML page, which loads nothing and runs no script."""

import io
import shlex
from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from PIL import Image

from raycl.report.plots.figures import KINDS, Plot, slug
from raycl.report.results.stored import StoredSweep, counted, grouped
from raycl.report.tables import headlines
from raycl.report.tables.contents import MAIN
from raycl.report.tables.published import verdicts
from raycl.report.tables.table import ABSENT, Table

FORMATS = {"tex": "LaTeX", "md": "Markdown", "csv": "CSV"}
MOST_COLUMNS = 9
"""The most grouped columns of a table. A wider one is cut into parts, so that it fits a printed page."""


def page(
    results: StoredSweep, tables: Mapping[str, Sequence[Table]], plots: Sequence[Plot], written: Mapping[str, bytes]
) -> str:
    """The text of report.html. `written` holds the report's other files, by path."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    environment.filters["width"] = lambda png: Image.open(io.BytesIO(png)).width
    source = files("raycl.report.render")
    return environment.from_string(source.joinpath("page.html").read_text("utf-8")).render(
        style=source.joinpath("page.css").read_text("utf-8"),
        record=results.record,
        title=results.options.title,
        finished=sum(len(cell.finished) for cell in results.cells),
        runs=counted(sum(len(cell.runs) for cell in results.cells), "final run"),
        verdicts=verdicts(results),
        answers=[*headlines.best_methods(results), *headlines.search_winners(results)],
        warnings=headlines.warnings(results),
        failures=results.failures,
        first={name: group for name, group in tables.items() if name in MAIN},
        later={name: group for name, group in tables.items() if name not in MAIN},
        plots=grouped(plots, lambda plot: plot.kind),
        exports=export_commands(results),
        written=written,
        absent=ABSENT,
        kinds=KINDS,
        formats=FORMATS,
        most_columns=MOST_COLUMNS,
    )


def export_commands(results: StoredSweep) -> list[tuple[str, str]]:
    """The name and the `raycl export` command of each finished run that still has its last checkpoint."""
    commands = []
    for cell in results.cells:
        backbone = [cell.row.backbone] * (len(results.backbones) > 1)
        for run in cell.finished:
            if cell.row.scored_on == "test" and run.files and run.folder and not run.files.lacking(run.steps[-1:]):
                seed = f"seed {run.record.seed}"
                words = ["model", cell.row.label, *backbone, cell.heading, seed]
                target = "-".join(filter(None, map(slug, words)))
                trust = ["--trust-code"] if run.spec.get("source") else []
                command = shlex.join(["raycl", "export", run.folder, target, *trust])
                commands.append((", ".join([cell.title, *backbone, seed]), command))
    return commands
