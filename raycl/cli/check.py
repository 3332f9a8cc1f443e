"""`raycl check`."""

import io
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from raycl.cli.console import explained, out
from raycl.cli.sweeps import File, Overrides
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, located
from raycl.plan.file import read_sweep
from raycl.store.folder import Folder

if TYPE_CHECKING:
    from raycl.data.dataset import Dataset
    from raycl.data.streams.stream import Stream

PAIRS_SHOWN = 50


def check(file: File, overrides: Overrides = None) -> None:
    """Read a sweep's data, and show its tasks, what is wrong with it, and a contact sheet of each task."""
    with explained(file):
        settings = read_sweep(file, overrides or [])
        with located("output"):
            sheets = Folder.at(settings.output) / settings.name / "check"
    status = 0
    for index, spec in enumerate(settings.datasets):
        try:
            with explained(file), located(f"datasets[{index}]"):
                name = re.sub(r"[^\w-]+", "_", spec.label or spec.name)[:50]
                _check_dataset(spec, settings.seeds[0], sheets / f"{index + 1}-{name}")
        except typer.Exit as stop:  # the other datasets are still worth a look
            status = max(status, stop.exit_code)
    if status:
        raise typer.Exit(status)
    out.print("\nEvery example is readable, and every class has training and test examples.")


def _check_dataset(spec: DatasetSpec, seed: int, sheets: Folder) -> None:
    from raycl.data.classes.prompts import class_prompts
    from raycl.data.registry import find_benchmark, inspect_dataset, refuse_faults
    from raycl.data.streams.stream import make_stream

    dataset, benchmark = inspect_dataset(spec), find_benchmark(spec)
    label = spec.label or (spec.name if spec.benchmark else benchmark.name)
    classes = len(set(dataset.classes) if spec.rules.by_domain else dataset.classes)
    out.print(
        f"\n{label}: {classes:,} classes, {len(dataset.train):,} training and {len(dataset.test):,} test examples",
        style="bold",
    )
    for text in dataset.readings:
        out.print(text)
    if dataset.unfit_names:
        out.print(f"Methods that read text need `class_names`, because {dataset.unfit_names}.", style="yellow")
    _print_copies(dataset)
    try:
        for column, tasks, point in spec.each_column():
            stream = make_stream(dataset, column, tasks, seed)
            prompts = class_prompts(column, benchmark, stream, None)[0]
            varied = [f"{key}={value}" for key, value in point.items() if key != "tasks"]
            _print_tasks(stream, ", ".join([f"{label} in {len(stream.sizes)} tasks", *varied, f"for seed {seed}"]))
            out.print(f'Prompts: {len(prompts)} for the first class, starting with "{prompts[0]}"')
            if stream.feature_width:
                out.print(f"No contact sheets: these are features, of width {stream.feature_width}.")
            else:
                _write_sheets(stream, label, sheets / "-".join([f"{len(stream.sizes)}-tasks", *varied]))
    except InputError as error:
        refuse_faults([*dataset.faults, error])
    refuse_faults(dataset.faults)


def _print_copies(dataset: "Dataset") -> None:
    from raycl.data.check.findings import in_both_splits, under_two_classes

    train, test = dataset.train, dataset.test
    found = {
        "In both train and test (duplicates, byte for byte)": [
            (train, a, test, b) for a, b in in_both_splits(train, test)
        ],
        "Under two classes": [(split, a, split, b) for split in (train, test) for a, b in under_two_classes(split)],
    }
    for part in dataset.parts or [dataset]:
        if part.left_out:
            pairs = [(part.left_out, a, test, b) for a, b in in_both_splits(part.left_out, test)]
            out.print(f"Left out of training, as copies of test images: {len(part.left_out):,}", style="yellow")
            for left_out, a, _, b in pairs[:PAIRS_SHOWN]:
                out.print(f"  {left_out.describe(a)} = {test.describe(b)}")
    for title, pairs in found.items():
        if pairs:
            out.print(f"{title}: {len(pairs):,}", style="yellow")
        for one, a, other, b in pairs[:PAIRS_SHOWN]:
            sides = (
                f"{split.describe(at)} ({dataset.classes[split.labels[at]]})" for split, at in ((one, a), (other, b))
            )
            out.print(f"  {' = '.join(sides)}")
        if len(pairs) > PAIRS_SHOWN:
            out.print(f"  and {len(pairs) - PAIRS_SHOWN:,} more")


def _print_tasks(stream: "Stream", title: str) -> None:
    from raycl.cli.summary import print_grid
    from raycl.data.check.findings import task_counts

    rows = [
        [
            str(number),
            str(len(task.classes)),
            f"{task.train.sum():,}",
            f"{task.test.sum():,}",
            f"{task.imbalance:.1f} : 1",
            ", ".join(f"{name} ({count:,})" for name, count in zip(task.classes, task.train, strict=True)),
        ]
        for number, task in enumerate(task_counts(stream), 1)
    ]
    print_grid(["Task", "Classes", "Train", "Test", "Imbalance", "Names (training examples)"], rows, title)
    out.print(f"\nFingerprint: {stream.fingerprint}")


def _write_sheets(stream: "Stream", label: str, folder: Folder) -> None:
    from raycl.data.check.sheets import contact_sheet

    for number, task in enumerate(stream.task_data, 1):
        sheet = contact_sheet(
            stream, task, f"{label}: task {number} of {len(stream.sizes)}" + f" ({task.name})" * bool(task.name)
        )
        sheet.save(buffer := io.BytesIO(), "PNG")
        folder.write(f"task-{number:03d}.png", buffer.getvalue())
    out.print(f"Contact sheets: {folder}")


COMMANDS: list[Callable[..., None]] = [check]
