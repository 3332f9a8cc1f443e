"""Time and memory at ten times ImageNet-100's size, on synthetic data.

    python benchmarks/scale.py [--examples N] [--files N] [--backbone MODEL]

Each measurement has a process of its own, so that its peak memory is its own.
"""

import argparse
import io
import itertools
import multiprocessing
import os
import pickle
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

CLASSES, TASKS, TEST_PER_CLASS = 1000, 100, 10
NAMES = ["".join(letters) for letters in itertools.product("bdfgklmprt", "aeiou", "dlmnprstxz", "ay")]
METHODS = {"zero_shot": {}, "ncm": {}, "lda": {}, "ranpac": {"width": 256}}


def write_features(root: Path, examples: int, backbone: str) -> str:
    """Gaussian classes, in half precision and in shuffled order."""
    from raycl.backbone.spec import BackboneSpec
    from raycl.backbone.weights import resolve

    width, random = resolve(BackboneSpec(model=backbone)).width, np.random.default_rng(0)
    means_CD = random.standard_normal((CLASSES, width), np.float32)
    root.mkdir()
    for split, count in (("train", examples), ("test", CLASSES * TEST_PER_CLASS)):
        labels = random.permutation(count) % CLASSES
        features_ND = means_CD[labels] + random.standard_normal((count, width), np.float32)
        np.savez(root / f"{split}.npz", features=features_ND.astype(np.float16), labels=labels)
    (root / "classes.txt").write_text("\n".join(NAMES))
    return f"width {width}"


def run_method(folder: Path, name: str, backbone: str) -> str:
    import torch

    from raycl.plan.plan import make_plan
    from raycl.plan.schema import SweepFile
    from raycl.run.loop import execute
    from raycl.run.machine import Machine

    dataset = {"name": "synthetic", "root": folder / "features", "tasks": TASKS, "templates": "a photo of a {}."}
    methods = [{"name": name, "params": METHODS[name]}]
    file = {"name": "scale", "output": str(folder / "out"), "backbone": backbone, "methods": methods}
    start = time.process_time()
    [row] = make_plan(SweepFile.parse(file | {"datasets": [dataset]})).experiments
    run = row.run({}, 0, "test")
    planning = time.process_time() - start
    execute(run, Machine(torch.device("cpu")))
    steps = run.output.run(run.key).steps()
    return f"{planning:.0f} s to plan; {len(steps)} tasks; last accuracy {steps[-1].metrics['accuracy']:.1f}"


def write_images(root: Path, files: int) -> str:
    """Unsplit class folders of tiny images, each different, with names as long as ImageNet's."""
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), "JPEG")
    for name in NAMES:
        (root / name).mkdir(parents=True)
    for index in range(files):
        path = root / NAMES[index % CLASSES] / f"n{index % CLASSES:08d}_{index}.JPEG"
        path.write_bytes(buffer.getvalue() + str(index).encode())
    return ""


def open_images(root: Path) -> str:
    from raycl.data.registry import benchmarks, open_dataset
    from raycl.data.spec import DatasetSpec
    from raycl.data.streams.stream import make_stream

    benchmarks()
    before = peak_megabytes()
    spec = DatasetSpec(name="synthetic", root=root, tasks=(TASKS,))
    stream = make_stream(open_dataset(spec), spec, TASKS, seed=0)
    grown = peak_megabytes() - before
    return f"{grown:.0f} MB above the imports; {len(pickle.dumps(stream)) / 1e6:.0f} MB go to a worker"


def peak_megabytes() -> float:
    """On Linux, which counts in kibibytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def measured(work: Callable[..., str], *arguments: Any) -> str:
    remark = work(*arguments)
    return f"{time.process_time():6.0f} CPU s {peak_megabytes():7.0f} MB at peak   {remark}"


def measure(title: str, work: Callable[..., str], *arguments: Any) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(f"{title:32}{pool.submit(measured, work, *arguments).result()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--examples", type=int, default=1_300_000, help="training features; 0 skips the methods")
    parser.add_argument("--files", type=int, default=1_300_000, help="image files; 0 skips the index")
    parser.add_argument("--backbone", default="demo-digits", help="it sets the features' width")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.examples:
            measure("write features", write_features, folder / "features", options.examples, options.backbone)
            for method in METHODS:
                measure(method, run_method, folder, method, options.backbone)
        if options.files:
            os.environ["RAYCL_CACHE"] = str(folder / "cache")
            measure(f"write {options.files:,} images", write_images, folder / "images", options.files)
            for title in ("open them for the first time", "open them again"):
                measure(title, open_images, folder / "images")


if __name__ == "__main__":
    main()
