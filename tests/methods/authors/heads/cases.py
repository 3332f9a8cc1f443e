"""The settings with which each method was held against other code. numbers/NAME.yaml has what that code gave."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


def as_they_are(logits):
    return logits


def centred(logits):
    """For scores that differ by a term which all classes share."""
    return logits - logits.mean(1, keepdims=True)


def in_proportion(logits):
    """For scores that differ by a temperature."""
    return logits / np.abs(logits).mean()


@dataclass(frozen=True)
class Case:
    settings: dict = field(default_factory=dict)
    per_image: bool = True
    templates: tuple[str, ...] | None = None
    with_future: bool = False
    """Whether the classes of the second task compete after the first."""
    factor: float = 1
    """raycl's scores are the source's times this."""
    view: Callable = as_they_are
    """What is compared of the logits."""
    tolerance: float = 2e-4
    """Closed forms amplify the rounding of their features, so some of them have a wider one."""


def differences(case, outcome, numbers):
    """The largest differences: in a loss, as a share of its size or of 1, and in logits, as a share of the largest."""
    assert len(outcome.losses) == len(numbers["losses"])
    losses = np.array(numbers["losses"])
    found = {"losses": (np.abs(outcome.losses - losses) / np.abs(losses).clip(min=1)).max(initial=0)}
    for number, (ours, theirs) in enumerate(zip(outcome.logits, numbers["logits"], strict=True), 1):
        expected = case.view(case.factor * np.array(theirs))
        assert ours.shape == expected.shape
        found[f"logits after task {number}"] = np.abs(case.view(ours) - expected).max() / np.abs(expected).max()
    return found


BRIEF = {"epochs": 2, "batch_size": 20}
REPLAY = BRIEF | {"memory": 30}
JOINT = BRIEF | {"warmup_epochs": 0.6, "noise": "latent", "dropout": 0}
CLAP = JOINT | REPLAY
CASES = {
    "clap": {
        "published": Case(CLAP | {"inference": "sampled"}, per_image=False),
        "image_context": Case(CLAP | {"test_context": "image"}),
        "memory_context": Case(CLAP),
        "language_prior": Case(CLAP | {"prior": "language"}, per_image=False),
        "no_warmup": Case(CLAP | {"epochs": 1, "batch_size": 24, "lr": 1.2e-3, "warmup_epochs": 0}, per_image=False),
    },
    "clap_no_vi": {"published": Case(CLAP, per_image=False)},
    "clap_joint": {"published": Case(JOINT, per_image=False)},
    "clap_joint_shared": {"published": Case(JOINT, per_image=False)},
    "clap_coop": {"published": Case(CLAP, per_image=False)},
    "clap_maple": {"published": Case(CLAP | {"warmup_epochs": 0}, per_image=False)},
    "attriclip": {"default": Case({"epochs": 1})},
    "coop": {"default": Case(REPLAY | {"warmup_epochs": 0, "lr": 1e-4})},
    "maple": {"default": Case(REPLAY)},
    "clip_adapter": {"default": Case(REPLAY | {"lr": 0.02})},
    "zero_shot": {"one_template": Case(templates=("a bad photo of a {}.",)), "ensemble": Case()},
    "proof": {
        "published": Case(REPLAY | {"epochs": 3}, per_image=False),
        "per_image": Case(REPLAY | {"epochs": 3}),
    },
    "pr_clip": {"default": Case(REPLAY | {"epochs": 3, "lr": 0.01})},
    "rapf": {"default": Case({"batch_size": 16, "threshold": 0.2})},
    "engine": {"default": Case(BRIEF | {"epochs": 3}, factor=100)},
    "clg_cbm": {
        "default": Case({"epochs": 6, "batch_size": 20, "concepts_per_class": 2, "selection_epochs": 3, "lr": 0.01})
    },
    "bofa": {
        "searched_share": Case(BRIEF | {"epochs": 3, "rank": 6}, factor=10),
        "given_share": Case(BRIEF | {"epochs": 3, "rank": 6, "text_share": 0.3}, factor=10),
    },
    "cgil": {
        "default": Case({"epochs": 1, "lr": 1e-3, "vae_epochs": 20, "vae_lr": 5e-3, "vae_width": 12, "latent_width": 4})
    },
    "ncm": {"default": Case(factor=100)},
    "ranpac": {"narrow": Case({"width": 24}, factor=100, tolerance=1e-3), "wide": Case({"width": 200}, factor=100)},
    "fecam": {
        "default": Case({"gamma_1": 1, "gamma_2": 0}, view=in_proportion),
        "both_shrinkages": Case({"gamma_1": 10, "gamma_2": 10}, view=in_proportion),
    },
    "lda": {"default": Case({"shrinkage": 0.01}, factor=1 / 1.01, view=centred)},
    "rail": {
        "primal": Case({"width": 100}, with_future=True, factor=100),
        "dual": Case({"form": "dual"}, with_future=True, factor=100, tolerance=1e-3),
    },
    "logistic_joint": {
        "features": Case(view=centred, tolerance=1e-3),
        "unprojected": Case({"unprojected": True}, view=centred, tolerance=1e-3),
    },
}
