"""Every scenario on real images, at a size for two CPU cores. benchmarks/scenarios.md has the figures.

python -m benchmarks.scenarios BACKBONE CIFAR100 FOLDER [METHOD ...]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import ImageFilter, ImageOps
from PIL.Image import Image

from raycl import run_sweep
from raycl.data.dataset import Dataset
from raycl.data.registry import open_dataset
from raycl.data.spec import DatasetSpec
from raycl.data.streams.splits import class_order

PER_CLASS, DOMAIN_CLASSES = 20, 10
DOMAINS: dict[str, Callable[[Image], Image]] = {
    "plain": lambda image: image,
    "grey": ImageOps.grayscale,
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(1.5)),
    "inverted": ImageOps.invert,
}
METHODS: dict[str, dict[str, Any]] = {
    "zero_shot": {},
    "ncm": {},
    "rda": {},
    "clap": {"epochs": 5, "batch_size": 16, "augment": "none", "memory_per_class": 5},
}
SHOWN = {
    "task": ["matrix_transfer", "matrix_avg", "matrix_last"],
    "open": ["matrix_transfer", "matrix_avg", "matrix_last"],
    "few_shot": ["avg", "accuracy", "performance_drop", "base_accuracy", "new_accuracy", "harmonic_mean"],
    "domain": ["avg", "accuracy", "forgetting"],
}


def write_domains(cifar: Dataset, labels: list[int], folder: Path) -> None:
    """Each domain is made from images of its own, so that none repeats another's."""
    for index, (domain, change) in enumerate(DOMAINS.items()):
        for name, split in (("train", cifar.train), ("test", cifar.test)):
            members = split.by_class(len(cifar.classes))
            for label in labels:
                (target := folder / domain / name / cifar.classes[label]).mkdir(parents=True, exist_ok=True)
                for position in members[label][index * PER_CLASS : (index + 1) * PER_CLASS]:
                    change(split.image(position)).save(target / f"{position}.png")


def main(backbone: str, root: str, folder: Path, methods: list[str]) -> None:
    source = {"name": "cifar100", "root": root}
    cifar, order = open_dataset(DatasetSpec.parse(source | {"tasks": 1})), class_order(100, 1993)
    if not (folder / "domains").exists():
        write_domains(cifar, order[:DOMAIN_CLASSES], folder / "domains")
    sizes = {"train_per_class": PER_CLASS, "test_per_class": PER_CLASS}
    parts = [source | {"subset": [cifar.classes[label] for label in order[at : at + 10]]} for at in range(0, 40, 10)]
    entries = {
        "task": {"name": "four", "scenario": "task", "parts": parts, **sizes},
        "open": {"name": "four", "scenario": "open", "parts": parts, **sizes},
        "few_shot": source | sizes | {"classes": 40, "base": 20, "increment": 5, "shots": 5},
        "domain": {
            "name": "copies",
            "scenario": "domain",
            "parts": [{"name": name, "root": str(folder / "domains" / name)} for name in DOMAINS],
        },
    }
    rows = [{"name": name, "params": METHODS[name]} for name in methods or METHODS]
    for name, entry in entries.items():
        sweep = {"name": name, "output": str(folder), "backbone": backbone, "datasets": entry, "methods": rows}
        by_row = run_sweep(sweep, ray=False).steps.groupby("label", sort=False)
        table = by_row.last().assign(avg=by_row["accuracy"].mean())
        print(f"\n{name}\n{table.reindex(columns=SHOWN[name]).round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]).absolute(), sys.argv[4:])
