"""The CPU time and the peak memory of a sweep's first run, on one thread, once its features are stored.

python -m benchmarks.run_cost sweeps/strata/cifar100.yaml 'methods=[strata]' [OVERRIDE ...]

The time covers learning, testing and storing every task. The run is kept, so it must not be stored yet.
"""

import resource
import sys
import time
from pathlib import Path

from raycl.plan.file import read_sweep
from raycl.plan.plan import make_plan
from raycl.run.features import missing_shards
from raycl.run.loop import execute
from raycl.run.machine import Machine


def main(file: str, *overrides: str) -> None:
    plan, machine = make_plan(read_sweep(Path(file), overrides)), Machine.claim(1, 0)
    run = plan.experiments[0].run({}, plan.file.seeds[0], "test")
    if missing_shards([run]) or run.output.run(run.key).steps():
        sys.exit("The run's features must be stored, and the run itself must not be.")
    backbone = machine.load(run.inputs.weights, run.inputs.precision)
    for concept in run.inputs.concepts if run.inputs.weights.has_text else ():
        backbone.embed_prompts(concept.prompts)  # like images, prompts are encoded once for many runs
    start = time.process_time()
    execute(run, machine)
    seconds, gigabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{run.method_name}: {seconds:.1f} s, and at most {gigabytes:.2f} GB with the backbone and the features.")


if __name__ == "__main__":
    main(*sys.argv[1:])
