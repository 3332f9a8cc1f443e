"""The incremental loop. Every executor calls `execute`, on each worker of a run."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from raycl.backbone.model import Backbone
from raycl.errors import Damaged
from raycl.learning import workers
from raycl.learning.torch_state import clean_torch
from raycl.methods.base import Method
from raycl.methods.loading.versions import require_keyed_code
from raycl.methods.state import lost_state, require_whole_state
from raycl.metrics.answers import pack_answers
from raycl.metrics.step import Outcome, class_figures, step_figures
from raycl.run.isolation import isolated
from raycl.run.learner import build_for, next_task, restore
from raycl.run.machine import Machine
from raycl.run.measuring.anytime import Anytime
from raycl.run.measuring.cost import Meter
from raycl.run.measuring.evaluate import evaluate
from raycl.run.measuring.own_metrics import own_figures
from raycl.run.measuring.probes import Probes
from raycl.run.measuring.retention import RetentionTests
from raycl.run.measuring.scored import Scored
from raycl.run.notes import Notes, taking_notes
from raycl.run.pools import open_examples
from raycl.run.resume import commit_step, resumable_steps
from raycl.run.reuse import teach_or_reuse
from raycl.run.spec import Run
from raycl.store.checkpoints import get_tensors, load_checkpoint, put_tensors, save_checkpoint
from raycl.store.runs import Checkpoint, Description, Loss, RunFolder, Step


def execute(run: Run, machine: Machine, after_step: Callable[[], None] | None = None) -> None:
    """Learn the steps of `run` that the store lacks."""
    if run.stage:
        execute(run.stage, machine, after_step)  # in a sweep the stage is stored already, and this returns at once
    workers.on_first(lambda: run.output.run(run.key).describe(_description(run)))
    with taking_notes() as notes, clean_torch():
        while run.ends_at(steps := workers.on_first(lambda: resumable_steps(run))) is None:
            require_keyed_code(run.method, run.inputs.plugins, run.spec.source)
            backbone = machine.load(run.inputs.weights, run.inputs.precision)
            with isolated(run.method, backbone) as check_isolation:
                if _Attempt(run, machine, backbone, notes, steps).learn_the_rest(check_isolation, after_step):
                    return


class _Result(NamedTuple):
    """What a step stores beside the method's state."""

    metrics: dict[str, float]
    details: dict[str, Any]
    losses: list[Loss]
    predictions: dict[str, np.ndarray] | None


class _Attempt:
    """A run from its last stored step, until its end or until another writer stores a step first."""

    def __init__(self, run: Run, machine: Machine, backbone: Backbone, notes: Notes, steps: list[Step]) -> None:
        self.run, self.machine, self.notes, self.steps = run, machine, notes, steps
        self.folder = run.output.run(run.key)
        self.stream, self.concepts = run.inputs.stream, run.inputs.concepts_by_task
        self.train, scored = open_examples(run, backbone, machine)
        final = run.scored_on == "test"
        self.scored = Scored.of(scored, [task.test if final else task.train for task in self.stream.task_data])
        self.method = build_for(run, backbone)
        self.retention = RetentionTests(run, self.method, machine)
        self.stage_steps = run.output.run(run.stage.key).steps() if run.stage else []
        require_whole_state(self.stage_steps, "a method that builds on it")

    def learn_the_rest(self, check_isolation: Callable[[], None], after_step: Callable[[], None] | None) -> bool:
        run, method, steps = self.run, self.method, self.steps
        if lost_state(steps):
            self._learn_again(steps)
        elif steps:
            restore(method, self.concepts[: len(steps)], load_checkpoint(self.folder, steps[-1].checkpoint))
            self._recall(self.folder, steps)
        if run.stage:
            self._recall(run.output.run(run.stage.key), self.stage_steps)

        while run.ends_at(steps) is None:
            result = self._learn_next()
            check_isolation()
            require_keyed_code(type(method), run.inputs.plugins, run.spec.source)
            if (step := self._store(result)) is None:
                return False
            steps.append(step)
            if after_step:
                after_step()
        return True

    def _learn_again(self, stored: list[Step]) -> None:
        """Bring a method whose checkpoints lack some of its state to where the stored steps left it."""
        for index in range(len(stored)):
            self.steps = stored[:index]
            self._learn_next()
        self.steps = stored

    def _learn_next(self) -> _Result:
        run, method, stream, index = self.run, self.method, self.stream, len(self.steps)
        run.require_unchanged_supplies()
        stage_figures, stage_losses = self._advance_stage(method.stage) if method.stage else ({}, [])
        data, is_last = stream.task_data[index], index + 1 == run.steps
        task = next_task(method, len(data.new), self.train, data.train, run.micro_batch, stream.online)
        meter, probes = Meter(method, self.machine), Probes(run.probes, method, self.scored)
        probes.watch(task)
        anytime = Anytime(method, self.scored)
        if run.scored_on == "test":  # a search ranks its trials by the ends of tasks
            anytime.watch(task)
        with meter.timing("train"), meter.counting_flops(run.scored_on == "test"):
            teach_or_reuse(run, method, self.concepts[index], task)

        with meter.timing("test"):
            scored = self.scored if run.scores_later_tasks else self.scored.of_first(index + 1)
            outcome = evaluate(method, scored, stream, run.inputs.concepts)
            metrics, details = step_figures(outcome, stream, self.steps)
        if anytime.tests:
            details["anytime"] = anytime.tests
        meter.move_to_testing(anytime.seconds)
        metrics |= meter.figures(
            task, stage_figures, flops=is_last and run.scored_on == "test", watching=probes.seconds
        )

        probed, curves = probes.figures(outcome, self.steps, is_last)
        retained, frozen = self.retention.figures(self.steps)
        metrics, details = metrics | retained, details | frozen
        if run.scored_on == "test":
            metrics |= own_figures(method, self.scored.of_first(index + 1))
        if is_last and run.scored_on == "test":
            details["answers"] = pack_answers(stream.test.digests[outcome.position], outcome.label == outcome.predicted)
        predictions = None
        if run.spec.predictions:
            details |= class_figures(outcome, stream)
            predictions = self._predictions(outcome)
        return _Result(metrics | probed, details | curves, stage_losses + task.history.rows, predictions)

    def _predictions(self, outcome: Outcome) -> dict[str, np.ndarray]:
        due = outcome.due
        return {
            "image": np.array([self.stream.test.describe(position) for position in outcome.position[due]]),
            "task": outcome.task[due] + 1,
            "label": outcome.label[due],
            "predicted": outcome.predicted[due],
            "confidence": outcome.confidence[due].astype(np.float32),
        }

    def _store(self, result: _Result) -> Step | None:
        folder, number, remembered = self.folder, len(self.steps) + 1, self.scored.share_memo()
        notes = list(dict.fromkeys(note for taken in workers.from_all(self.notes.take()) for note in taken))

        def write() -> Step | None:
            previous, predictions = self.steps[-1].checkpoint if self.steps else Checkpoint(), result.predictions
            step = Step(
                step=number,
                checkpoint=save_checkpoint(folder, number, self.method.state_dict(), previous),
                memo=put_tensors(folder, f"memo-{number:03d}", remembered) if remembered else None,
                predictions=folder.put_arrays(f"predictions-{number:03d}", predictions) if predictions else None,
                metrics=result.metrics,
                details=result.details,
                losses=result.losses,
                machine=self.machine.describe(),
                notes=notes,
                time=time.time(),
            )
            return step if commit_step(self.run, self.steps, step) else None

        return workers.on_first(write)

    def _advance_stage(self, stage: Method) -> tuple[dict[str, float], list[Loss]]:
        """Load the first stage as it stood after the coming task, and return that step's figures and losses."""
        assert self.run.stage
        folder, step = self.run.output.run(self.run.stage.key), self.stage_steps[len(self.steps)]
        try:
            restore(stage, self.concepts[: step.step], load_checkpoint(folder, step.checkpoint))
        except Damaged:
            folder.suspect()  # the next attempt then repairs the stage first
            raise
        return step.metrics, [(epoch, f"{stage.name}/{name}", value) for epoch, name, value in step.losses]

    def _recall(self, folder: RunFolder, steps: list[Step]) -> None:
        for blob in filter(None, (step.memo for step in steps)):
            with suppress(Damaged):  # a memo only saves time, and what it lacks is computed again
                self.scored.restore_memo(get_tensors(folder, blob))


def _description(run: Run) -> Description:
    inputs = run.inputs
    return Description(
        spec=run.spec.model_dump(mode="json"),
        classes=[concept.name for concept in inputs.concepts],
        prompts=[list(concept.prompts) for concept in inputs.concepts],
        task_sizes=list(inputs.stream.sizes),
        sources={
            "backbone": inputs.weights.model_dump(mode="json"),
            "dataset": inputs.dataset.model_dump(mode="json"),
            "plugins": [asdict(plugin) for plugin in run.plugins],
            **({"supplied": run.supplied} if run.supplied else {}),
        },
    )
