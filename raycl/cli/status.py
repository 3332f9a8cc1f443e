"""A sweep's progress, as its folder and the store show it."""

import shlex
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta

from raycl.cli.console import out
from raycl.cli.summary import print_failures, print_grid
from raycl.errors import Damaged
from raycl.report.results.measures import last_of
from raycl.report.results.stored import Cell, counted, open_sweep
from raycl.report.tables.grid import measure_entry
from raycl.store.folder import Folder
from raycl.store.output import Output
from raycl.store.sweeps import StudyRecord
from raycl.sweep import activity

RESUME = "To go on, submit the same command again. Every stored step is kept."
SILENT_SECONDS = 4 * activity.REFRESH_SECONDS


def print_status(folder: Folder) -> None:
    results = open_sweep(folder)
    record = results.record
    runs = [(cell, run) for cell in results.cells for run in cell.runs]
    stored, planned = sum(len(run.steps) for _, run in runs), sum(cell.row.tasks for cell, _ in runs)
    finished = sum(len(cell.finished) for cell in results.cells)
    trials = [trial for study in record.studies for trial in study.trials]
    ended, budget = sum(trial.state != "RUNNING" for trial in trials), sum(study.budget for study in record.studies)
    searched = f"{ended:,} of {budget:,} trials, " if budget else ""
    out.print(
        f"{record.name} is {record.state}: {searched}{finished:,} of {len(runs):,} final runs "
        f"({stored:,} of {planned:,} task steps).",
        style="bold",
    )
    latest = max([record.updated, *(run.steps[-1].time for _, run in runs if run.steps)])
    out.print(f"Submitted {_since(record.started)} ago; last wrote {_since(latest)} ago.")
    for backbone, cells in results.backbones.items():
        header = ["Method", "Dataset", "Trials", "Best trial", "Seeds", "Last", "Unfinished"]
        print_grid(header, map(_row, cells), backbone)
    print_failures(results)
    if record.state == "running":
        _print_activity(folder)
    elif finished < len(runs) or record.state != "finished":
        out.print(f"\n{RESUME}")


def _print_activity(folder: Folder) -> None:
    now = None
    with suppress(Damaged):
        now = activity.Activity.load(folder, activity.FILE)
    if now is None:
        out.print(f"\nA sweep that was killed outright still shows as running, but writes no more. {RESUME}")
    elif time.time() - now.updated > SILENT_SECONDS:
        out.print(f"\nIts driver has been silent for {_since(now.updated)}, so it was probably killed. {RESUME}")
    else:
        out.print("\nRunning now:", style="bold")
        for job in now.running:
            out.print(f"  {job.title}" + (f": {job.stored} of {job.steps} tasks stored" if job.run else ""))
            if job.stalled_for:
                out.print(f"    No progress for {_since(now.updated - job.stalled_for)}.", style="yellow")
            if job.stalled_for and job.run:
                out.print(f"    Its log: raycl logs {shlex.quote(str(Output(folder.parent).run(job.run).folder))}")


def _row(cell: Cell) -> list[str]:
    trials = "–"
    if cell.study:
        states = Counter(trial.state for trial in cell.study.trials)
        trials = f"{states.total() - states['RUNNING']} of {cell.study.budget}"
        trials += f", {states['FAIL']} failed" if states["FAIL"] else ""
    begun = [
        f"seed {run.record.seed}{' failed' if run.record.error else ''} after task {len(run.steps)}"
        for run in cell.runs
        if run not in cell.finished and (run.steps or run.record.error)
    ]
    if waiting := len(cell.runs) - len(cell.finished) - len(begun):
        begun.append(f"{counted(waiting, 'seed')} with no step yet")
    last = measure_entry(last_of(cell.row), cell).text if cell.finished else "–"
    seeds = f"{len(cell.finished)} of {len(cell.runs)}"
    return [cell.row.label, cell.heading, trials, _best(cell.study), seeds, last, "; ".join(begun)]


def _best(study: StudyRecord | None) -> str:
    complete = [trial for trial in study.trials if trial.value is not None] if study else []
    best = max(complete, key=lambda trial: trial.value or 0, default=None)
    if study and study.winner is not None:
        best = study.trials[study.winner]
    return f"{best.value:.2f} (trial {best.number})" if best else "–"


def _since(moment: float) -> str:
    return str(timedelta(seconds=max(round(time.time() - moment), 0)))
