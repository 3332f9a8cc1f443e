"""raycl from Python. The package re-exports these names."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from raycl.plan.file import read_sweep, sweep_from
from raycl.report.results.frames import FRAMES, anytime_frame
from raycl.report.results.stored import StoredSweep, open_sweep
from raycl.report.tables.published import missed_tolerances
from raycl.store.folder import Folder

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Results:
    """`steps` has the columns of `results.csv`, and each other frame those of the CSV file of its name."""

    folder: str
    finished: bool
    """Whether every run finished."""
    steps: pd.DataFrame
    summary: pd.DataFrame
    trials: pd.DataFrame
    matrix: pd.DataFrame
    losses: pd.DataFrame
    anytime: pd.DataFrame


class SweepFailed(Exception):
    """A run failed, or a figure missed its `tolerance`. All other runs were made, and `results` holds them."""

    def __init__(self, message: str, results: Results) -> None:
        super().__init__(message, results)
        self.message, self.results = message, results

    def __str__(self) -> str:
        return self.message


def read_results(sweep_folder: str | PathLike[str]) -> Results:
    """What a sweep has stored so far. Its folder is `<output>/<name>`."""
    return _results(open_sweep(str(sweep_folder)), Folder.at(str(sweep_folder)))


def _results(stored: StoredSweep, folder: Folder) -> Results:
    builders = [*(FRAMES[name] for name in ("results", "summary", "trials", "matrix", "losses")), anytime_frame]
    return Results(str(folder), stored.record.state == "finished", *(build(stored) for build in builders))


def run_sweep(
    sweep: str | PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = (), *, ray: bool = True
) -> Results:
    """`raycl sweep` for a file or a mapping of its keys, or with `ray=False`, `raycl run`.

    It shows no progress, and logs notes as warnings. It raises InputError where the command would exit with 2, and
    SweepFailed where a run or a tolerance would make it exit with 1.
    """
    from raycl.plan.plan import make_plan
    from raycl.sweep import driver
    from raycl.sweep.coordinator import Observer

    class Notes(Observer):
        def note(self, text: str) -> None:
            log.warning("%s", text)

    plan = make_plan(sweep_from(sweep, overrides) if isinstance(sweep, Mapping) else read_sweep(Path(sweep), overrides))
    failed = (driver.run_sweep if ray else driver.run_here)(plan, Notes()).state == "failed"
    stored = open_sweep(plan.folder)
    results, missed = _results(stored, plan.folder), missed_tolerances(stored)
    if failed or missed:
        causes = [*(stored.failures if failed else ()), *missed]
        raise SweepFailed("\n".join([f"{plan.file.name} failed. Its report is in {plan.folder}.", *causes]), results)
    return results
