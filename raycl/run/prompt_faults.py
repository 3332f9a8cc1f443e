"""Find prompts from which a text tower cannot tell the classes apart."""

from collections import defaultdict
from functools import lru_cache

from raycl.backbone.loaders.open_clip_models import tokenizer
from raycl.errors import some
from raycl.run.spec import RunInputs


def prompt_fault(inputs: RunInputs) -> str | None:
    """A clause on what is wrong with the prompts, followed by the remedy. None if they serve."""
    if not inputs.weights.has_text:
        return None
    if unfit := inputs.unfit_names:
        return f"{unfit}. Give their names in `class_names`, as a list in the sweep file if these are right."
    by_tokens = defaultdict(list)
    for label, tokens in cut_prompts(inputs).items():
        by_tokens[tokens].append(label)
    merged = [labels for labels in by_tokens.values() if len({inputs.prompts[label] for label in labels}) > 1]
    if names := sorted(inputs.stream.classes[label] for labels in merged for label in labels):
        limit = f"the {inputs.weights.context_length} tokens that {inputs.weights.label} reads"
        return f"the prompts of {some(names, 5)} are the same within {limit}. Shorten them."
    return None


@lru_cache(maxsize=8)
def cut_prompts(inputs: RunInputs) -> dict[int, bytes]:
    """For each label with a prompt longer than the text tower reads: the tokens that remain of its prompts."""
    limit = inputs.weights.context_length
    # A token holds at least a byte, and two more mark the start and the end. Shorter prompts need no tokenizer.
    long = {
        label: list(prompts)
        for label, prompts in enumerate(inputs.prompts)
        if any(len(prompt.encode()) + 2 > limit for prompt in prompts)
    }
    if not long:
        return {}
    tokenize = tokenizer(inputs.weights)
    padding = tokenize([""], context_length=limit + 1)[0, -1]
    return {
        label: tokenize(prompts).numpy().tobytes()
        for label, prompts in long.items()
        if (tokenize(prompts, context_length=limit + 1)[:, -1] != padding).any()
    }
