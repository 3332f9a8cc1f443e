"""Refuse a row that cannot learn from its data, and collect what a reader of the other rows should know."""

import logging
from collections.abc import Sequence

import numpy as np

from raycl.data.streams.stream import Stream
from raycl.errors import InputError, located, some
from raycl.methods.base import Method
from raycl.methods.loading.registry import is_built_in
from raycl.plan.experiments import Experiment
from raycl.run.prompt_faults import cut_prompts, prompt_fault

log = logging.getLogger(__name__)


def find_cautions(experiments: Sequence[Experiment]) -> dict[Experiment, list[str]]:
    """Planning prints them, and the report repeats them. Raises an InputError for a row that cannot learn.

    Each is logged once, however many experiments it concerns. A dataset logs its own when it is opened.
    """
    found = {}
    for experiment in experiments:
        with located(experiment.variant.location):
            found[experiment] = list(dict.fromkeys(_examine(experiment)))
    for caution in dict.fromkeys(caution for cautions in found.values() for caution in cautions):
        log.warning("%s", caution)
    return {experiment: [*experiment.column.dataset.cautions, *cautions] for experiment, cautions in found.items()}


def _examine(experiment: Experiment) -> list[str]:
    method, settings = experiment.variant.method, experiment.settings(experiment.defaults)
    inputs, dataset = experiment.inputs(experiment.file.seeds[0]), experiment.column.label
    cautions: list[str] = []
    if (online := inputs.stream.online) and len(inputs.stream.train) <= online.test_every:
        cautions.append(
            f"{dataset} has {len(inputs.stream.train):,} training images, so a test every {online.test_every:,} never "
            "falls due, and there is no AUC. Lower online.test_every."
        )
    for kind, values in filter(None, [(method, settings), method.first_stage(settings)]):
        if kind.loss_within_task:
            _refuse_lone_classes(kind, inputs.stream, experiment)
        reads_text = kind.needs(values).text
        if reads_text and (fault := prompt_fault(inputs)):
            raise InputError(f"{method.name} reads the classes' prompts, but in {dataset}, {fault}")
        cautions += kind.cautions(values, *inputs.stream.outline)
        # A user's method may read prompts without declaring it.
        if inputs.weights.has_text and (reads_text or not is_built_in(kind)) and (cut := cut_prompts(inputs)):
            names = sorted(inputs.stream.classes[label] for label in cut)
            cautions.append(
                f"In {dataset}, prompts of {len(cut)} classes ({some(names, 5)}) are longer than the "
                f"{inputs.weights.context_length} tokens that {inputs.weights.label} reads, and are cut short."
            )
    return cautions


def _refuse_lone_classes(method: type[Method], stream: Stream, experiment: Experiment) -> None:
    """A softmax over one class has no gradient. Old classes that return count among a task's own."""
    if stream.scenario.blurs:  # each seed draws other tasks, and all of them mix classes
        return
    tasks = stream.task_data[:1] if method.descends_on_first_task_only else stream.task_data
    labels = stream.train.labels
    lone = [
        str(number)
        for number, task in enumerate(tasks, 1)
        if len(np.unique(labels[task.train.start : task.train.stop])) == 1
    ]
    if lone:
        which = f"task {lone[0]} has" if len(lone) == 1 else f"tasks {some(lone, 5)} have"
        raise InputError(
            f"in {experiment.column.label}, {which} one class. The loss of {experiment.variant.method.name} compares "
            "only a task's own classes, so it would learn nothing there. Give every task two or more classes, or "
            "remove this method."
        )
