"""Prompt templates. {} stands for a class's name."""

from collections.abc import Sequence

_KINDS = ("", "blurry ", "black and white ", "low contrast ", "high contrast ", "bad ", "good ")

PHOTO = ("a photo of a {}.",)
GENERIC = tuple(
    template
    for article in ("a", "the")
    for template in (
        *(f"a {kind}photo of {article} {{}}." for kind in _KINDS),
        *(f"a photo of {article} {size} {{}}." for size in ("small", "big")),
    )
)
"""The 18 templates that CLIP's authors gave for CIFAR-100."""


def fill(templates: Sequence[str], name: str) -> tuple[str, ...]:
    # Not str.format: other braces, in a template or a name, are text.
    return tuple(template.replace("{}", name) for template in templates)
