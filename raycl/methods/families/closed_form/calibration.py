"""Calibrated confidences without stored examples: some of each task's are scored before they are learned."""

import math

import torch
from torch import Tensor, nn

HELD_OUT = 200
"""About this many of a task's examples are enough to fit a temperature."""


def held_out(labels_N: Tensor, share: float = 0.2) -> Tensor:
    """A mask of each class's last examples: `share` of them, rounded, or fewer if that is more than enough."""
    labels, held_N = labels_N.unique(), torch.zeros_like(labels_N, dtype=torch.bool)
    for label in labels:
        members = (labels_N == label).nonzero()[:, 0]
        count = min(round(share * len(members)), math.ceil(HELD_OUT / len(labels)))
        held_N[members[len(members) - count :]] = True
    return held_N


class Temperature(nn.Module):
    """A factor for logits. It keeps the summed cross-entropy that each factor on a grid has had so far."""

    factor_G: Tensor
    loss_G: Tensor

    def __init__(self, guess: float) -> None:
        super().__init__()
        log_G = torch.linspace(-4, 4, 129)
        self.register_buffer("factor_G", guess * log_G.exp())
        # A log-normal prior keeps the factor finite while every held-out example is predicted correctly.
        self.register_buffer("loss_G", log_G.square() / 2)

    def observe(self, logits_NC: Tensor, labels_N: Tensor) -> None:
        margin_NC = logits_NC - logits_NC.gather(1, labels_N[:, None].to(logits_NC.device))
        self.loss_G += (self.factor_G[:, None, None] * margin_NC).clamp(min=-50).logsumexp(2).sum(1)

    def forward(self, logits_BC: Tensor) -> Tensor:
        return self.factor_G.take(self.loss_G.argmin()) * logits_BC
