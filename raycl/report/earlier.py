"""Keep a sweep's report when a submission that lacks some of its runs is about to replace it."""

import time
from contextlib import suppress
from pathlib import Path

from raycl.errors import Damaged
from raycl.report.index import SUBFOLDERS, copy_report
from raycl.store.output import Output
from raycl.store.references import register, reported_runs
from raycl.store.sweeps import FILE, SweepRecord, save_sweep, sweep_names

SEPARATOR = "@"
"""Joins a sweep's name to the date of its copy. No sweep's own name can hold it."""
SUFFIXES = (".csv", ".md", ".tex", ".html", ".png", ".pdf", ".json", ".db")
"""The kinds of file that a sweep writes into its folder."""


def keep_earlier(output: Output, record: SweepRecord) -> str | None:
    """Set the folder's report aside if need be, before `record` is first saved.

    If the folder's present report has stored runs that `record` has no place for, copy the folder to
    `<name>@<date>-<time>`, and return a sentence that says so.
    """
    if (earlier := _load(output, record.name)) is None:
        return _keep_unrecorded(output, record)
    places = _places(record)
    dropped = {key for place, key in _places(earlier).items() if place not in places} - set(places.values())
    if not (lost := {key for key in dropped if key and output.run(key).manifests()}):
        return None
    names = [name for name in sweep_names(output) if name.startswith(record.name + SEPARATOR)]
    name = next((name for name in reversed(names) if _holds(_load(output, name), lost)), None)
    if name is None:
        name = _new_name(output, record.name, earlier.updated)
        copy_report(output.sweep(record.name), output.sweep(name))
        state = "stopped" if earlier.state == "running" else earlier.state
        save_sweep(output, earlier.model_copy(update={"name": name, "state": state}))
        register(output, name)
    return (
        f"This submission leaves out {len(lost):,} of the runs in the last report of {record.name}. "
        f"Their tables and plots are kept in {output.sweep(name)}."
    )


def _keep_unrecorded(output: Output, record: SweepRecord) -> str | None:
    """Copy a folder that has no readable `sweep.json`: it holds the user's files, or an irreplaceable report."""
    folder = output.sweep(record.name)
    reported = reported_runs(folder)
    if reported and reported <= set(record.run_keys):
        return None
    files = [
        (place, name)
        for place in ("", *SUBFOLDERS)
        for name in (folder / place if place else folder).files()
        if Path(name).suffix in SUFFIXES and name != FILE
    ]
    if not files:
        return None
    copy = output.sweep(_new_name(output, record.name, time.time()))
    for place, name in files:
        (copy / place if place else copy).write(name, (folder / place if place else folder).read(name))
    return f"{folder} holds files that this sweep may replace. They are kept in {copy}."


def _new_name(output: Output, sweep: str, moment: float) -> str:
    name = sweep + SEPARATOR + time.strftime("%Y%m%d-%H%M%S", time.localtime(moment))
    taken, number = output.root.folders(), 1
    while (free := name if number == 1 else f"{name}-{number}") in taken:
        number += 1
    return free


def _load(output: Output, name: str) -> SweepRecord | None:
    with suppress(Damaged):
        return SweepRecord.load(output.sweep(name), FILE)
    return None


def _places(record: SweepRecord) -> dict[tuple[object, ...], str | None]:
    """The key of each final run and trial, by its place. Only a change to a method's settings or code keeps a place."""
    places: dict[tuple[object, ...], str | None] = {}
    studies = {study.key: study for study in record.studies}
    for row in record.rows:
        cell = (row.label, row.method, row.backbone, row.dataset, row.tasks, row.scored_on, row.conditions)
        places |= {(*cell, run.seed, run.fingerprint): run.key for run in row.runs}
        if study := studies.get(row.study or ""):
            trials = {trial.number: trial.run for trial in study.trials}
            places |= {(*cell, "trial", number): trials.get(number) for number in range(study.budget)}
    return places


def _holds(copy: SweepRecord | None, keys: set[str]) -> bool:
    return copy is not None and copy.state == "finished" and keys <= set(copy.run_keys)
