"""What periodic tests cost, and how an online run's time and memory grow with its stream.

    python -m benchmarks.streams FEATURES BACKBONE [--sizes 50 100 200]

FEATURES is a `features` dataset of BACKBONE, and a size is a number of training images a class. Each run has a process
of its own. It counts reading the features, learning, testing and storing, on one thread, and not planning.
"""

import argparse
import logging
import multiprocessing
import resource
import tempfile
import time
from typing import Any

import torch

from raycl.plan.file import sweep_from
from raycl.plan.plan import make_plan
from raycl.report.results.measures import anytime_tests
from raycl.run.loop import execute
from raycl.run.machine import Machine

STREAMS = {
    "ordinary": {"tasks": 10},
    "online": {"tasks": 10, "online": True},
    "blurry": {"tasks": 5, "scenario": "blurry"},
}


def measure(backbone: str, dataset: dict[str, Any], method: str) -> tuple[float, float, int, float]:
    """CPU seconds, the MB by which the process's peak grows, the periodic tests, and the last accuracy."""
    with tempfile.TemporaryDirectory() as output:
        keys = {"output": output, "backbone": backbone, "datasets": [dataset], "methods": [method]}
        [experiment] = make_plan(sweep_from(keys | {"checkpoints": "last"})).experiments
        run, peak, start = experiment.run({}, 0, "test"), peak_megabytes(), time.process_time()
        execute(run, Machine(torch.device("cpu")))
        seconds, steps = time.process_time() - start, run.output.run(run.key).steps()
    return seconds, peak_megabytes() - peak, len(anytime_tests(steps)), steps[-1].metrics["accuracy"]


def peak_megabytes() -> float:
    """On Linux, which counts in kibibytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("features")
    parser.add_argument("backbone")
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument("--method", default="ncm")
    parser.add_argument("--repeats", type=int, default=3, help="of each run, of which the quickest counts")
    options = parser.parse_args()
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    data = {"name": "streams", "root": options.features}
    # A first run loads the libraries and the backbone, which the forked processes then share.
    measure(options.backbone, data | STREAMS["online"] | {"train_per_class": 2, "test_per_class": 1}, options.method)
    print(
        "| Stream | Images a class | Tests | CPU s | Times ordinary | Added MB | Last |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for size in options.sizes:
        times = {}
        for name, keys in STREAMS.items():
            arguments = (options.backbone, data | keys | {"train_per_class": size}, options.method)
            with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
                times[name], megabytes, tests, last = min(
                    pool.apply(measure, arguments) for _ in range(options.repeats)
                )
            cost = f"{times[name]:.2f} | {times[name] / times['ordinary']:.1f} | {megabytes:.0f}"
            print(f"| {name} | {size} | {tests} | {cost} | {last:.2f} |", flush=True)


if __name__ == "__main__":
    main()
