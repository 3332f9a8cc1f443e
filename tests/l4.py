"""Hold a sweep against the GPU of the shipped cluster files."""

from raycl.run.measuring.footprint import gpu_bytes
from raycl.sweep.capacity import SHARED_GPU

GIB = 2**30
USABLE = 22 * GIB
"""Of an L4's 24 GB."""


def too_large_for_an_l4(plan):
    """The estimate in GiB of each method that does not fit its share, on the dataset with the most classes."""
    heaviest, resources = {}, plan.file.resources
    for experiment in sorted(plan.experiments, key=lambda own: sum(own.column.stream(plan.file.seeds[0]).sizes)):
        run = experiment.run(experiment.defaults, plan.file.seeds[0], "test")
        heaviest[run.method_name, run.values.get("batch_size"), run.reads_images, run.inputs.weights.identity] = run
    found = {}
    for run in heaviest.values():
        whole = any(own.reads_images or own.needs.through_text for own in (run, run.stage) if own)
        share = resources.gpus if resources.gpus != "auto" else 1 if whole else SHARED_GPU
        estimate = gpu_bytes(run, resources.workers)
        if share and estimate > share * USABLE:
            found[f"{run.method_name} on {run.inputs.weights.label}"] = round(estimate / GIB, 1)
    return found
