"""Class means, their pooled scatter, and the classifier that they give.

N: examples, C: classes, K: prototypes of a class, M: width, P: probes.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.methods.families.closed_form.ridge import bands, register_gram
from raycl.methods.shared import update_means

PROBES = 8
"""Random vectors that estimate a trace. In thousands of dimensions a few suffice."""


class Sums(nn.Module):
    """Each class's count and mean, and the scatter of all. The order of the examples does not change them."""

    count_C: Tensor
    mean_CM: Tensor
    probe_MP: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("count_C", torch.zeros(0, dtype=torch.long))
        self.register_buffer("mean_CM", torch.zeros(0, width))
        self.register_buffer("probe_MP", torch.randn(width, PROBES).sign())
        register_gram(self, width, torch.float32)

    def grow(self, classes: int) -> None:
        self.count_C = F.pad(self.count_C, (0, classes))
        self.mean_CM = F.pad(self.mean_CM, (0, 0, 0, classes))

    def add(self, examples_NM: Tensor, labels_N: Tensor) -> None:
        centred_NM = torch.cat(list(update_means(self.mean_CM, self.count_C, examples_NM, labels_N).values()))
        for rows in bands(self.width):
            self.get_buffer(f"gram_{rows.start}").addmm_(centred_NM[:, rows].T, centred_NM[:, : rows.stop])

    @property
    def freedom(self) -> int:
        """The scatter's degrees of freedom, and at least 1."""
        return max(int((self.count_C - 1).clamp(min=0).sum()), 1)

    def covariance(self) -> Tensor:
        """The lower triangle of the pooled covariance within classes."""
        covariance_MM, freedom = self.mean_CM.new_zeros(self.width, self.width), self.freedom
        for rows in bands(self.width):
            covariance_MM[rows, : rows.stop] = self.get_buffer(f"gram_{rows.start}") / freedom
        return covariance_MM


def solve(
    sums: Sums, prototype_CKM: Tensor, penalty_of: Callable[[Tensor], Tensor], between: float
) -> tuple[Tensor, Tensor]:
    """The weights (M, C, K) and the centre (M) of scores that are near 1 at a prototype, and near 0 in other classes.

    A score is the example's component along the prototype, where S + penalty + `between`·B is the identity. S is the
    covariance within classes, and B that of their means. `penalty_of` turns each dimension's total variance into what
    is added to the diagonal.
    """
    centre_M, covariance_MM = sums.mean_CM.mean(0), sums.covariance()
    mean_MC, prototype_MK = (sums.mean_CM - centre_M).T, (prototype_CKM - centre_M).flatten(0, 1).T
    penalty_M = penalty_of(covariance_MM.diagonal() + mean_MC.square().mean(1))
    covariance_MM.diagonal().add_(penalty_M)
    probe_MP, classes = sums.probe_MP * penalty_M.sqrt()[:, None], len(sums.count_C)
    columns = (mean_MC, prototype_MK, probe_MP)
    solved = torch.cholesky_solve(torch.cat(columns, dim=1), torch.linalg.cholesky(covariance_MM))
    solved_MC, weight_MK, solved_MP = solved.split([part.shape[1] for part in columns], dim=1)
    inner_CC = mean_MC.T @ solved_MC

    # With A = S + penalty, noise adds tr(A⁻¹Σ)/n to the squared length of a mean of n examples, which would count
    # against small classes. The sample's own tr(A⁻¹S) understates it, by the factor of generalised cross-validation.
    fitted = (sums.width - (probe_MP * solved_MP).sum(0).mean()).clamp(0, sums.freedom)
    noise_C = fitted / (1 - fitted / (sums.freedom + 1)) / sums.count_C.clamp(min=1)
    # The square root goes half way to the true length, since the whole way would magnify the noise in the scores.
    correction_C = (1 - noise_C / inner_CC.diagonal().clamp(min=1e-12)).clamp(min=0.1).sqrt()

    # Woodbury's identity adds `between`·B at the cost of a C by C inverse.
    mixing_CC = torch.linalg.inv(torch.eye(classes, device=centre_M.device) + between / classes * inner_CC)
    weight_MK = weight_MK - solved_MC @ (between / classes * mixing_CC @ (mean_MC.T @ weight_MK))
    square_CK = (prototype_MK * weight_MK).sum(0).view(classes, -1) * (correction_C / correction_C.mean())[:, None]
    length_CK = square_CK.clamp(min=1e-12).sqrt()
    return weight_MK.unflatten(1, (classes, -1)) / (length_CK * length_CK.mean()), centre_M
