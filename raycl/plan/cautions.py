"""Notes on an experiment, which planning prints and the report repeats; and refusal of prompts that say nothing."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from raycl.backbone.loaders.open_clip_models import tokenizer
from raycl.errors import InputError, located, some
from raycl.plan.experiments import Experiment
from raycl.run.spec import RunInputs

log = logging.getLogger(__name__)


def find_cautions(experiments: Sequence[Experiment]) -> dict[Experiment, list[str]]:
    """Logs each once, however many experiments it concerns. A dataset logs its own when it is opened."""
    found, by_inputs = {}, {}
    for experiment in experiments:
        method, settings = experiment.variant.method, experiment.settings(experiment.defaults)
        inputs = experiment.inputs(experiment.file.seeds[0])
        own, stages = list[str](), [(method, settings), method.first_stage(settings)]
        for kind, values in filter(None, stages):
            own += kind.cautions(values, *inputs.stream.outline)
            if inputs.weights.has_text and (kind.needs(values).text or not kind.__module__.startswith("raycl.")):
                if inputs not in by_inputs:
                    by_inputs[inputs] = _cut_prompts(inputs)
                with located(experiment.variant.location):
                    own += _check_prompts(experiment, *by_inputs[inputs], kind.needs(values).text)
        found[experiment] = list(dict.fromkeys(own))
    for caution in dict.fromkeys(caution for own in found.values() for caution in own):
        log.warning("%s", caution)
    return {experiment: [*experiment.column.dataset.cautions, *own] for experiment, own in found.items()}


def _check_prompts(experiment: Experiment, cut: list[str], twins: list[str], reads_text: bool) -> list[str]:
    """Refuse a method that reads text if the prompts cannot tell the classes apart, and note prompts that are cut.

    A user's method may read prompts without declaring it, so it gets the reason as a note.
    """
    weights, column, notes = experiment.weights, experiment.column, []
    limit = f"the {weights.context_length} tokens that {weights.label} reads"
    faults = [f"in {column.label}, the prompts of {some(twins, 5)} are the same within {limit}. Shorten them."] * bool(
        twins
    )
    if (unfit := column.dataset.unfit_names) and not experiment.variant.descriptions:
        faults.append(f"{unfit}. Give their names in `class_names`, as a list in the sweep file if these are right.")
    if faults and reads_text:
        raise InputError(f"{experiment.variant.method.name} reads the classes' prompts, but {faults[0]}")
    if cut:
        notes.append(f"In {column.label}, prompts of {len(cut)} classes ({some(cut, 5)}) are cut short to {limit}.")
    return notes + [f"If {experiment.variant.method.name} reads prompts: {fault}" for fault in faults]


def _cut_prompts(inputs: RunInputs) -> tuple[list[str], list[str]]:
    """The classes whose prompts are too long for the text tower, and those of them that are left with the same ones."""
    limit, named = inputs.weights.context_length, dict(enumerate(inputs.stream.classes))
    # A token holds at least a byte, and two more mark the start and the end. Shorter prompts need no tokenizer.
    long = [label for label in named if any(len(prompt.encode()) + 2 > limit for prompt in inputs.prompts[label])]
    if not long:
        return [], []
    tokenize = tokenizer(inputs.weights)
    padding = tokenize([""], context_length=limit + 1)[0, -1]
    cut, by_tokens = [], defaultdict(list)
    for label in long:
        prompts = list(inputs.prompts[label])
        if (tokenize(prompts, context_length=limit + 1)[:, -1] != padding).any():
            cut.append(named[label])
            by_tokens[tokenize(prompts).numpy().tobytes()].append(named[label])
    return sorted(cut), sorted(name for names in by_tokens.values() if len(set(names)) > 1 for name in names)
