"""The GPU memory of an experiment's runs."""

import logging

from raycl.plan.experiments import Experiment
from raycl.run.measuring.footprint import gpu_bytes

GIB = 2**30


def gpu_memory(experiment: Experiment) -> int | None:
    """Estimated bytes on one worker, with searched settings at their defaults. None if there is no estimate."""
    run = experiment.run(experiment.defaults, experiment.file.seeds[0], "test")
    logging.disable(logging.WARNING)  # the estimate builds a model without weights, and open_clip warns of that
    try:
        return gpu_bytes(run, experiment.file.resources.workers)
    finally:
        logging.disable(logging.NOTSET)
