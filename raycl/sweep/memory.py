"""The memory that an experiment's runs need."""

import logging
from contextlib import suppress
from dataclasses import replace

from raycl.errors import InputError
from raycl.methods.loading.registry import is_built_in
from raycl.plan.experiments import Experiment
from raycl.run.measuring.footprint import NoEstimate, gpu_bytes
from raycl.run.spec import Run
from raycl.sweep.schedule import Schedule

GIB = 2**30
MARGIN = 2
"""The estimate is rough, so a run is refused only if it needs this many times the memory that there is."""


def gpu_memory(experiment: Experiment) -> int:
    """Estimated bytes on one worker, with searched settings at their defaults. Raises NoEstimate with the cause."""
    run = experiment.run(experiment.defaults, experiment.file.seeds[0], "test")
    return _estimate(run, experiment.file.resources.workers)


def refuse_oversized(schedule: Schedule, available: float, holder: str, workers: int = 1) -> None:
    """Raise an InputError for a run that is far too large for the `available` bytes of `holder`.

    Plugins are left out, because the estimate would run their code on empty tensors in the driver's process.
    """
    for job in schedule.unfinished:
        if not is_built_in(job.run.method):
            continue
        run = _with_possible_batch(job.run)
        with suppress(NoEstimate):  # `--dry-run` and `raycl doctor` name the cause
            if (size := _estimate(run, workers)) > MARGIN * available:
                raise InputError(
                    f"{job.title} needs about {size / GIB:,.0f} GiB of memory, and {holder} has "
                    f"{available / GIB:,.1f}. Lower its sizes or its `batch_size`, or set `resources.micro_batch`.",
                    job.experiment.variant.location,
                )


def _with_possible_batch(run: Run) -> Run:
    """A batch holds no more images than there are. The run stays as it is if its other settings forbid that size."""
    if size := run.values.get("batch_size"):
        values = run.values | {"batch_size": min(size, len(run.inputs.stream.train))}
        with suppress(ValueError):
            run.method.Settings.model_validate(values)
            return replace(run, values=values)
    return run


def _estimate(run: Run, workers: int) -> int:
    logging.disable(logging.WARNING)  # the estimate builds a model without weights, and open_clip warns of that
    try:
        return gpu_bytes(run, workers)
    finally:
        logging.disable(logging.NOTSET)
