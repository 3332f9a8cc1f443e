"""Print what raycl saves, each figure beside its baseline measured in the same run.

    python -m benchmarks.speed --backbone BACKBONE --images CIFAR100_FOLDER --features FEATURES_FOLDER [ROW ...]

The features must be those of the backbone. Rows that depend on no backbone use the demo's. Times in this process
are on one thread; on a machine with a GPU they are taken there.
"""

import argparse
import tempfile
from pathlib import Path

import torch

from benchmarks import learning, sweeps, towers
from benchmarks.bench import Bench

ROWS = {row.__name__: row for row in (*learning.ROWS, *towers.ROWS, *sweeps.ROWS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backbone", required=True)
    parser.add_argument("--images", required=True)
    parser.add_argument("--features", required=True)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print(f"Device: {torch.cuda.get_device_name() if torch.cuda.is_available() else 'one CPU thread'}")
    for name in arguments.rows or ROWS:
        with tempfile.TemporaryDirectory() as scratch:
            for line in ROWS[name](Bench(arguments.backbone, arguments.images, arguments.features, Path(scratch))):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
