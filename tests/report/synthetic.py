"""Sweeps with made-up figures, written through the store's own classes. Nothing is trained."""

import numpy as np

from raycl.report.results.stored import load_results
from raycl.store.folder import Folder
from raycl.store.keys import key_of
from raycl.store.output import Output
from raycl.store.runs import Checkpoint, Description, Step
from raycl.store.sweeps import RowRecord, RunRecord, StudyRecord, SweepRecord, TrialRecord, save_sweep

SPEC = {"version": 1, "backbone": "weights", "precision": "fp32", "stream": "split", "prompts": "templates"}


def steady(*curves):
    """For `metrics`: seed i has the accuracies curves[i]."""
    return lambda seed, step: {"accuracy": curves[seed][step - 1]}


class Store:
    def __init__(self, root):
        self.root, self.output = root, Output(Folder.at(root))

    def row(
        self,
        label,
        metrics=lambda seed, step: {},
        details=lambda seed, step: {},
        *,
        seeds=(0, 1),
        tasks=2,
        stored=None,
        errors=None,
        spec=None,
        fingerprint="data",
        sizes=None,
        losses=lambda seed, step: [],
        **fields,
    ):
        """`stored` gives the steps of seeds that are not to finish. A value in `spec` may be a function of the seed."""
        row = {"label": label, "method": "ncm", "backbone": "toy", "dataset": "digits", "benchmark": "digits"}
        row |= {"tasks": tasks, "classes": 10 * tasks, "whole": True, "metric": "accuracy", "exemplars": False}
        row |= {"protocol": "per_image", "protocol_note": None, "study": None, **fields}
        runs = []
        for seed in seeds:
            own = {name: value(seed) if callable(value) else value for name, value in (spec or {}).items()}
            full = SPEC | {"method": row["method"], "settings": {"lr": len(label)}, "protocol": row["protocol"]}
            full |= {"seed": seed, "scored_on": "test", **own}
            key = key_of(full, label, row["dataset"], row["backbone"], tasks, fingerprint)
            self.run(key, full, sizes or [10] * tasks, (stored or {}).get(seed, tasks), metrics, details, losses)
            runs.append(RunRecord(seed=seed, key=key, fingerprint=fingerprint, error=(errors or {}).get(seed)))
        return RowRecord(**row, runs=runs)

    def run(self, key, spec, sizes, count, metrics, details, losses):
        folder, seed = self.output.run(key), spec["seed"]
        if count:
            sources = {"dataset": {"name": "digits", "root": None}}
            classes = [f"class {label}" for label in range(sum(sizes))]
            folder.describe(Description(spec=spec, classes=classes, prompts=[], task_sizes=sizes, sources=sources))
        for step in range(1, count + 1):
            figures = {"accuracy": 90.0 - 10 * step + seed, "ece": 5.0, "train_seconds": 2.0, "gpu_hours": 0.0}
            figures |= metrics(seed, step)
            arrays = {
                "task_accuracy": [figures["accuracy"]] * step,
                "task_confusion": (100 * np.eye(step)).tolist(),
                "reliability": {"count": [0, 4], "confidence": [0, 80], "accuracy": [0, 75]},
            }
            folder.commit(
                Step(
                    step=step,
                    time=1e9 + step,
                    metrics=dict.fromkeys(["mean_class_recall", "task_mean_accuracy"], figures["accuracy"]) | figures,
                    details=arrays | details(seed, step),
                    machine={"code": "0.1.0+abc", "device": "cpu"},
                    losses=losses(seed, step),
                    notes=[],
                    checkpoint=Checkpoint(files=[folder.put(f"step-{step:03d}", bytes(step))]),
                    memo=None,
                )
            )

    def study(self, label, trials=12, tasks=2, **fields):
        """Only `lr` changes the value. Trial 1 fails, and trial 2 is stopped early."""
        generator, records = np.random.default_rng(0), []
        space = {"lr": {"low": 1e-4, "high": 0.1, "log": True, "step": None}, "mode": {"choices": ["a", "b", None]}}
        for number in range(trials):
            params = {"lr": float(10 ** generator.uniform(-4, -1)), "mode": space["mode"]["choices"][number % 3]}
            state = {1: "FAIL", 2: "PRUNED"}.get(number, "COMPLETE")
            value = 80 + 5 * np.log10(params["lr"]) if state == "COMPLETE" else None
            error = "It diverged." if state == "FAIL" else None
            records.append(TrialRecord(number=number, params=params, run=None, state=state, value=value, error=error))
        cell = {"label": label, "backbone": "toy", "dataset": "digits", "tasks": tasks, **fields}
        winner = max(records, key=lambda trial: trial.value or 0).number
        return StudyRecord(
            key=key_of(cell), objective="last", space=space, budget=trials, trials=records, winner=winner, **cell
        )

    def sweep(self, *rows, name="test", studies=(), state=None, report=None):
        whole = all(len(self.output.run(run.key).steps()) == row.tasks or run.error for row in rows for run in row.runs)
        record = SweepRecord(
            name=name,
            state=state or ("finished" if whole else "stopped"),
            code="0.1.0+abc",
            started=1e9,
            updated=1e9 + 100,
            tracking=None,
            settings={"checkpoints": "all"} | ({"report": report} if report else {}),
            rows=list(rows),
            studies=list(studies),
        )
        save_sweep(self.output, record)
        return record

    def results(self, *rows, **keys):
        return load_results(self.output, self.sweep(*rows, **keys))
