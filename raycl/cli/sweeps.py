"""Commands that take a sweep file."""

import json
import shlex
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from raycl.cli.console import FAILED, explained, out, resumable
from raycl.errors import InputError, suggest
from raycl.plan.file import read_sweep
from raycl.plan.schema import SweepFile
from raycl.settings import match_name
from raycl.store.folder import Folder

if TYPE_CHECKING:
    from raycl.plan.experiments import Experiment
    from raycl.plan.plan import Plan
    from raycl.store.sweeps import SweepRecord
    from raycl.sweep.coordinator import Observer

SCHEMA_FILE = "raycl.schema.json"

File = Annotated[Path, typer.Argument(help="A sweep file, such as sweeps/quickstart.yaml.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(help="Changes to the file, such as seeds=[0,1] or methods.clap.params.lr=1e-4.")
]


def sweep(
    file: File,
    overrides: Overrides = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan, and start nothing.")] = False,
) -> None:
    """Search, run and tabulate a sweep on Ray. What is already stored is skipped."""
    with explained(file), resumable():
        settings = read_sweep(file, overrides or [])
        if dry_run:
            from raycl.cli.dry_run import print_plan
            from raycl.plan.plan import make_plan

            print_plan(make_plan(settings))
        else:
            from raycl.sweep.driver import run_sweep

            _carry_out(settings, run_sweep)


def run(
    file: File,
    overrides: Overrides = None,
    validation: Annotated[
        bool, typer.Option("--validation", help="Score on held-out training images, into <name>-validation.")
    ] = False,
    pdb: Annotated[bool, typer.Option("--pdb", help="Open the debugger where a run raises.")] = False,
    rerun: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Replace this row's stored runs; repeat it for more.")
    ] = None,
) -> None:
    """Search, run and tabulate a sweep in this process, without Ray or MLflow."""
    with explained(file), resumable():
        settings = read_sweep(file, overrides or [])
        if validation:  # validation tables get another folder, so that they do not replace the test tables
            settings = settings.model_copy(update={"name": f"{settings.name}-validation"})
        from raycl.sweep.driver import run_here

        def driver(plan: "Plan", observer: "Observer") -> "SweepRecord":
            again = [experiment for label in rerun or [] for experiment in _labelled(plan, label)]
            return run_here(plan, observer, "validation" if validation else "test", again, _debug if pdb else None)

        _carry_out(settings, driver, live=not pdb)


def init(file: Annotated[Path, typer.Argument(help="The sweep file to write.")] = Path("sweep.yaml")) -> None:
    """Write a commented sweep file to start from, and beside it a JSON Schema for your editor."""
    with explained(file):
        if file.exists():
            raise InputError("this file exists, and is left as it is. Give another name.")
        from raycl.plan.editor import json_schema

        folder = Folder.at(file.parent)
        folder.write(SCHEMA_FILE, json.dumps(json_schema(), indent=1, ensure_ascii=False).encode())
        starter = Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8")
        folder.write(file.name, starter.replace("SCHEMA_FILE", SCHEMA_FILE).encode())
    out.print(f"Wrote {file} and {file.with_name(SCHEMA_FILE)}. Next: raycl sweep {shlex.quote(str(file))} --dry-run")


def _labelled(plan: "Plan", label: str) -> list["Experiment"]:
    """The experiments of one row, or of all rows of a `methods` entry with a grid."""
    names = [name for each in plan.experiments for name in (each.variant.label, each.variant.entry)]
    if (name := label if label in names else match_name(label, names)) is None:
        raise InputError(f"this sweep has no row {label}. {suggest(label, names)}", "--rerun")
    return [each for each in plan.experiments if name in (each.variant.label, each.variant.entry)]


def _debug(error: Exception) -> None:
    """Open the debugger at the last frame outside torch, since counting FLOPs puts torch's frames below each call."""
    import pdb

    traceback.print_exception(error)
    last = entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_globals.get("__name__", "").partition(".")[0] != "torch":
            last = entry
        entry = entry.tb_next
    if last:
        last.tb_next = None
    pdb.post_mortem(error.__traceback__)


def _carry_out(settings: SweepFile, driver: Callable[["Plan", "Observer"], "SweepRecord"], live: bool = True) -> None:
    from raycl.cli.progress import Terminal
    from raycl.cli.summary import print_results
    from raycl.plan.plan import make_plan
    from raycl.report.results.stored import load_results
    from raycl.report.tables.published import missed_tolerances

    with Terminal(live) as terminal:
        terminal.phase("Reading the data and the store")
        plan = make_plan(settings)
        record = driver(plan, terminal)
    print_results(plan.output, results := load_results(plan.output, record))
    if record.state == "failed" or missed_tolerances(results):
        raise typer.Exit(FAILED)


COMMANDS: list[Callable[..., None]] = [init, sweep, run]
