"""raycl from Python. The package re-exports these names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from raycl.plan.file import read_sweep, sweep_from
from raycl.report.results.frames import FRAMES
from raycl.report.results.stored import open_sweep
from raycl.store.folder import Folder


@dataclass(frozen=True, eq=False)
class Results:
    """The frames have the columns of `results.csv`, `summary.csv`, `trials.csv`, `matrix.csv` and `losses.csv`."""

    folder: str
    finished: bool
    """Whether every run finished."""
    steps: pd.DataFrame
    summary: pd.DataFrame
    trials: pd.DataFrame
    matrix: pd.DataFrame = field(default_factory=pd.DataFrame)
    losses: pd.DataFrame = field(default_factory=pd.DataFrame)


def read_results(sweep_folder: str | PathLike[str]) -> Results:
    """What a sweep has stored so far. Its folder is `<output>/<name>`."""
    stored = open_sweep(str(sweep_folder))
    frames = (FRAMES[name](stored) for name in ("results", "summary", "trials", "matrix", "losses"))
    return Results(str(Folder.at(str(sweep_folder))), stored.record.state == "finished", *frames)


def run_sweep(
    sweep: str | PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = (), *, ray: bool = True
) -> Results:
    """`raycl sweep` for a file or a mapping of its keys, or with `ray=False`, `raycl run`.

    It prints nothing, and raises InputError for bad input.
    """
    from raycl.plan.plan import make_plan
    from raycl.sweep import driver
    from raycl.sweep.coordinator import Observer

    plan = make_plan(sweep_from(sweep, overrides) if isinstance(sweep, Mapping) else read_sweep(Path(sweep), overrides))
    (driver.run_sweep if ray else driver.run_here)(plan, Observer())
    return read_results(plan.folder.address)
