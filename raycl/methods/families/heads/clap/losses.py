"""The terms of CLAP's loss, each with a value for every class. L: a class's prompts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from raycl.methods.families.heads.clap.heads import Gaussian


def kl_divergence(posterior: Gaussian, prior: Gaussian | None) -> Tensor:
    """Summed over dimensions. Without a prior, from N(0, I)."""
    mu, sigma = posterior
    assert sigma is not None
    if prior is not None:
        assert prior.sigma is not None
        mu, sigma = (mu - prior.mu) / prior.sigma, sigma / prior.sigma
    return (0.5 * (mu.square() + sigma.square() - 1) - sigma.log()).sum(-1)


def distil_scores(prompt_mean_CD: Tensor, draw_mean_GCD: Tensor, apart_CC: Tensor) -> Tensor:
    """Each class's prompts should pick out its own draws, among its task's. A mean of products is the product
    of the means."""
    scores_GCC = (prompt_mean_CD @ draw_mean_GCD.mT).masked_fill(apart_CC, -torch.inf)
    return -scores_GCC.log_softmax(-1).diagonal(dim1=-2, dim2=-1)


def distil_probabilities(prompts: Sequence[Tensor], draws_MGCD: Tensor) -> Tensor:
    """The paper's form, for the classes of one task. It averages the softmax over prompts and draws."""
    likelihoods = [
        (prompts_LD @ draws_MGCD.mT).softmax(-1)[..., label].mean((0, 2)) for label, prompts_LD in enumerate(prompts)
    ]
    return -torch.stack(likelihoods, dim=-1).clamp_min(1e-30).log()
