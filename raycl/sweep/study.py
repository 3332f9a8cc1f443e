"""One Optuna study, whose trials depend neither on timing nor on interruptions.

Trials are asked for in waves and told in order, each from a sampler seeded by its number. Their values are stored
before they start. After an interruption the same asks and tells are replayed from the store.

A search that sees only the first task cannot rank a setting that acts from the second on, such as a distillation
weight, and its best trial has a chance value for it. So that search ends with one more trial for each setting: the best
so far with that setting at its default, which takes over unless it scores lower.
"""

import statistics
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from raycl.errors import Damaged, InputError
from raycl.plan.experiments import Experiment
from raycl.plan.space import Dimension
from raycl.run.spec import EarlyStop, Run
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.keys import key_of, seed_of
from raycl.store.sweeps import Objective, StudyRecord, TrialRecord
from raycl.sweep.retry import patiently

TRIALS_BEFORE_EARLY_STOP = 3
"""Early stopping starts once this many trials have run to their end."""


class Asked(Document):
    """The stored values of one trial, from which the study is replayed."""

    params: dict[str, Any]


@dataclass(eq=False)
class Trial:
    record: TrialRecord
    handle: optuna.Trial
    run: Run | None
    curve: list[float] = field(default_factory=list)


class Study:
    def __init__(self, experiment: Experiment, *, write: bool = True) -> None:
        self.experiment, self.options, self._write = experiment, experiment.file.search, write
        self.trials: list[Trial] = []
        first = experiment.trial(experiment.defaults)
        self.tasks = first.steps
        """The number of tasks that each trial learns."""
        space = experiment.variant.space
        self._to_reset = list(space) if self.tasks == 1 < experiment.column.tasks and len(space) > 1 else []
        self.budget = self.options.trials + len(self._to_reset)
        self._space = {name: allowed.describe() for name, allowed in experiment.variant.space.items()}
        # The budget is no part of the key, so raising it extends the study.
        rules = self.options.model_dump(include={"metric", "wave", "seed", "early_stop"})
        self.key = key_of(first.key, self._space, experiment.column.metric, rules)
        self._folder = first.output.study(self.key)
        self._distributions = {name: _distribution(allowed) for name, allowed in experiment.variant.space.items()}
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.optuna = optuna.create_study(study_name=experiment.title, direction="maximize")
        self._told = 0

    @property
    def done(self) -> bool:
        return self._told == self.budget

    @property
    def winner(self) -> TrialRecord | None:
        return self._best() if self.done else None

    def _best(self) -> TrialRecord | None:
        """The best complete trial. Defaults stand unless beaten: a tie goes to the last reset, or the first trial."""
        complete = [trial.record for trial in self.trials if trial.record.state == "COMPLETE"]
        sampled = [record for record in complete if record.number < self.options.trials]
        resets = complete[len(sampled) :]
        return max([*reversed(resets), *sampled], key=lambda record: record.value or 0, default=None)

    def ask_wave(self) -> list[Trial]:
        first, early_stop = len(self.trials), self._early_stop()
        if first < self.options.trials:
            numbers = range(first, min(first + self.options.wave, self.options.trials))
            wave = [self._sample(number, early_stop) for number in numbers]
        else:
            wave = [self._reset(first, self._to_reset[first - self.options.trials])]
        self.trials += wave
        return wave

    def finish(self, trial: Trial, metrics: Sequence[dict[str, float]]) -> None:
        """Record a trial's outcome. `metrics` has an entry for each task that it learned."""
        trial.curve = [figures[self.experiment.column.metric] for figures in metrics]
        if len(metrics) < self.tasks:
            trial.record.state = "PRUNED"  # accuracy falls with each task, so its value would flatter it
        else:
            trial.record.state = "COMPLETE"
            trial.record.value = _value_of(trial.curve, self.options.metric)

    def fail(self, trial: Trial, error: str) -> None:
        trial.record.state, trial.record.error = "FAIL", error

    def tell_wave(self) -> bool:
        """Give Optuna the wave's outcomes, in order. Returns False, and tells nothing, while one is still running."""
        wave = self.trials[self._told :]
        if any(trial.record.state == "RUNNING" for trial in wave):
            return False
        for trial in wave:
            for step, value in enumerate(trial.curve, 1):
                trial.handle.report(value, step)
            self.optuna.tell(trial.handle, trial.record.value, TrialState[trial.record.state])
        self._told = len(self.trials)
        return True

    def record(self) -> StudyRecord:
        return StudyRecord(
            key=self.key,
            label=self.experiment.variant.label,
            backbone=self.experiment.weights.label,
            dataset=self.experiment.column.label,
            tasks=self.experiment.column.tasks,
            objective=self.options.metric,
            space=self._space,
            budget=self.budget,
            first_tasks=self.tasks if self.tasks < self.experiment.column.tasks else None,
            trials=[trial.record.model_copy() for trial in self.trials],
            winner=self.winner.number if self.winner else None,
        )

    def _sample(self, number: int, early_stop: EarlyStop | None) -> Trial:
        name, stored = f"trial-{number:03d}.json", None
        with suppress(Damaged):  # the seeded sampler suggests the same again
            stored = patiently(lambda: Asked.load(self._folder, name))
        if stored or number == 0:
            self.optuna.enqueue_trial(stored.params if stored else self.experiment.defaults)
        self.optuna.sampler = optuna.samplers.TPESampler(seed=seed_of(self.options.seed, number), constant_liar=True)
        handle = self.optuna.ask(self._distributions)
        if self._write and not stored:
            patiently(lambda: Asked(params=handle.params).save(self._folder, name))
        return self._trial(number, handle, early_stop)

    def _reset(self, number: int, setting: str) -> Trial:
        """The best trial so far, with one setting at its default. It follows from earlier trials, so is not stored."""
        best, defaults = self._best(), self.experiment.defaults
        self.optuna.enqueue_trial((best.params if best else defaults) | {setting: defaults[setting]})
        return self._trial(number, self.optuna.ask(self._distributions), None)

    def _trial(self, number: int, handle: optuna.Trial, early_stop: EarlyStop | None) -> Trial:
        try:
            run = replace(self.experiment.trial(handle.params), early_stop=early_stop)
        except InputError as error:
            record = TrialRecord(number=number, params=handle.params, run=None, state="FAIL", error=str(error))
            return Trial(record, handle, None)
        return Trial(TrialRecord(number=number, params=handle.params, run=run.key), handle, run)

    def _early_stop(self) -> EarlyStop | None:
        """The floors for the next wave: the complete trials' medians, from a third of the tasks to the last but one."""
        curves = [trial.curve for trial in self.trials if trial.record.state == "COMPLETE"]
        if not self.options.early_stop or len(curves) < TRIALS_BEFORE_EARLY_STOP:
            return None
        floors = tuple(
            statistics.median(values) if self.tasks / 3 <= step < self.tasks else None
            for step, values in enumerate(zip(*curves, strict=True), 1)
        )
        return EarlyStop(self.experiment.column.metric, floors)


def _value_of(curve: Sequence[float], objective: Objective) -> float:
    last, avg = curve[-1], statistics.fmean(curve)
    return {"last": last, "avg": avg, "harmonic": statistics.harmonic_mean([last, avg])}[objective]


def _distribution(allowed: Dimension) -> BaseDistribution:
    if allowed.choices:
        return CategoricalDistribution(allowed.choices)
    if allowed.whole:
        return IntDistribution(int(allowed.low), int(allowed.high), allowed.log, int(allowed.step or 1))
    return FloatDistribution(allowed.low, allowed.high, allowed.log, allowed.step)


def save_studies(studies: Sequence[Study], folder: Folder) -> None:
    """Write `optuna.db`, which `optuna.load_study` and Optuna's dashboard open."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "optuna.db")
        storage = optuna.storages.RDBStorage(f"sqlite:///{file}")
        for study in studies:
            copy = optuna.create_study(storage=storage, study_name=study.optuna.study_name, direction="maximize")
            copy.add_trials(trial for trial in study.optuna.trials if trial.state.is_finished())
        storage.engine.dispose()
        folder.write(file.name, file.read_bytes())
