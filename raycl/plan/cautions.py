"""Warnings that bear on an experiment's figures. Planning prints them, and the report repeats them."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from raycl.backbone.loaders.open_clip_models import tokenizer
from raycl.errors import some
from raycl.plan.experiments import Experiment
from raycl.run.spec import RunInputs

log = logging.getLogger(__name__)


def find_cautions(experiments: Sequence[Experiment]) -> dict[Experiment, list[str]]:
    """Logs each once, however many experiments it concerns. A dataset logs its own when it is opened."""
    found, by_inputs = {}, {}
    for experiment in experiments:
        method, settings = experiment.variant.method, experiment.settings(experiment.defaults)
        inputs = experiment.inputs(experiment.file.seeds[0])
        own, stages = list(experiment.weights.cautions), [(method, settings), method.first_stage(settings)]
        for kind, values in filter(None, stages):
            own += kind.cautions(values, *inputs.stream.outline)
            # A user's method may read prompts without declaring it.
            if inputs.weights.has_text and (kind.needs(values).text or not kind.__module__.startswith("raycl.")):
                if inputs not in by_inputs:
                    by_inputs[inputs] = _cut_prompts(inputs, experiment.column.label)
                own += by_inputs[inputs]
        found[experiment] = list(dict.fromkeys(own))
    for caution in dict.fromkeys(caution for own in found.values() for caution in own):
        log.warning("%s", caution)
    return {experiment: [*experiment.column.dataset.cautions, *own] for experiment, own in found.items()}


def _cut_prompts(inputs: RunInputs, dataset: str) -> list[str]:
    limit, named = inputs.weights.context_length, dict(enumerate(inputs.stream.classes))
    # A token holds at least a byte, and two more mark the start and the end. Shorter prompts need no tokenizer.
    long = [label for label in named if any(len(prompt.encode()) + 2 > limit for prompt in inputs.prompts[label])]
    if not long:
        return []
    tokenize = tokenizer(inputs.weights)
    padding = tokenize([""], context_length=limit + 1)[0, -1]
    cut, by_tokens = [], defaultdict(list)
    for label in long:
        prompts = list(inputs.prompts[label])
        if (tokenize(prompts, context_length=limit + 1)[:, -1] != padding).any():
            cut.append(named[label])
            by_tokens[tokenize(prompts).numpy().tobytes()].append(named[label])
    if not cut:
        return []
    twins = [name for names in by_tokens.values() if len(names) > 1 for name in names]
    same = f" What remains is the same for {some(sorted(twins), 5)}, so text cannot tell them apart." if twins else ""
    return [
        f"In {dataset}, prompts of {len(cut)} classes ({some(sorted(cut), 5)}) are longer than the {limit} tokens that "
        f"{inputs.weights.label} reads, and are cut short.{same} Shorten them."
    ]
