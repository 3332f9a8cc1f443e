"""Ridge regression on wide random features, from sums that grow with each task. N: examples, M: width, C: classes."""

import torch
from torch import Tensor, nn

BAND = 512
"""A Gram matrix is symmetric, so it is computed and stored in bands of this many rows, which end at the diagonal."""


def bands(size: int) -> list[slice]:
    return [slice(start, min(start + BAND, size)) for start in range(0, size, BAND)]


def lower_gram(columns_NM: Tensor) -> Tensor:
    """The lower triangle of HᵀH, in about half the time of the whole. Entries above it are not to be read."""
    gram_MM = columns_NM.new_zeros(columns_NM.shape[1], columns_NM.shape[1])
    for rows in bands(len(gram_MM)):
        gram_MM[rows, : rows.stop] = columns_NM[:, rows].T @ columns_NM[:, : rows.stop]
    return gram_MM


def register_gram(owner: nn.Module, width: int, dtype: torch.dtype) -> None:
    for rows in bands(width):
        owner.register_buffer(f"gram_{rows.start}", torch.zeros(rows.stop - rows.start, rows.stop, dtype=dtype))


def add_to_gram(owner: nn.Module, hidden_NM: Tensor) -> Tensor:
    """Add HᵀH to the bands that `register_gram` gave `owner`, and return the lower triangle of their sum."""
    gram_MM = lower_gram(hidden_NM)
    for rows in bands(len(gram_MM)):
        gram_MM[rows, : rows.stop] = owner.get_buffer(f"gram_{rows.start}").add_(gram_MM[rows, : rows.stop])
    return gram_MM


def solve_ridge(gram_MM: Tensor, sums_MC: Tensor, ridge: float) -> Tensor:
    """(G + λI)⁻¹·sums, from the lower triangle of G."""
    diagonal_M = gram_MM.diagonal().clone()  # G is changed and put back, as a copy of it may take gigabytes
    gram_MM.diagonal().add_(ridge)
    factor_MM = torch.linalg.cholesky(gram_MM)
    gram_MM.diagonal().copy_(diagonal_M)
    return torch.cholesky_solve(sums_MC, factor_MM)
