"""The probabilistic heads: for each class, a Gaussian over the adjustment to its text feature."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.blocks import Linear


class Gaussian(NamedTuple):
    mu: Tensor
    sigma: Tensor | None
    """The standard deviation, or None without variational inference."""

    def of_classes(self, classes: slice) -> "Gaussian":
        return Gaussian(self.mu[..., classes, :], None if self.sigma is None else self.sigma[..., classes, :])

    def draw(self, count: int) -> Tensor:
        """`count` draws, stacked in a new first dimension. A head without σ gives its mean as the only draw."""
        if self.sigma is None:
            return self.mu[None]
        return self.mu + self.sigma * self.mu.new_empty(count, *self.mu.shape).normal_()

    def times(self, factor: float) -> "Gaussian":
        if factor == 1:
            return self
        return Gaussian(factor * self.mu, None if self.sigma is None else factor * self.sigma)

    def mean_of(self, count: int) -> "Gaussian":
        """The distribution of the mean of `count` draws."""
        return self if self.sigma is None else Gaussian(self.mu, self.sigma * count**-0.5)


class TaskHead(nn.Module):
    def __init__(self, width: int, layers: int, normed: bool, variational: bool) -> None:
        super().__init__()

        def network() -> nn.Sequential:
            hidden = [module for _ in range(layers - 1) for module in (Linear(width, width), nn.ReLU())]
            return nn.Sequential(*([nn.LayerNorm(width)] if normed else []), *hidden, Linear(width, width))

        self.mu, self.sigma = network(), network() if variational else None

    def start_from(self, mean_CD: Tensor, variance_CD: Tensor) -> None:
        """Language-aware initialisation, from the mean and the variance of each seen class's prompts."""
        for network, z_CD in ((self.mu, mean_CD), (self.sigma, variance_CD)):
            if network is not None:
                cast(Linear, network[-1]).weight.data.copy_(z_CD.T @ z_CD / z_CD.shape[1])


def adjustments(heads: Sequence[TaskHead], parts: Sequence[Tensor]) -> Gaussian:
    """Each head reads its own classes' features."""
    pairs = list(zip(heads, parts, strict=True))
    mu = torch.cat([head.mu(part) for head, part in pairs], dim=-2)
    raw = [head.sigma(part) for head, part in pairs if head.sigma is not None]
    return Gaussian(mu, 0.999 * F.softplus(torch.cat(raw, dim=-2)) + 0.001 if raw else None)
