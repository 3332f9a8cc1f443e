"""What `rda` keeps of its classes, and their log-densities."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.methods.families.closed_form.lda import whitening_of
from raycl.methods.families.closed_form.rda.settings import DEFAULTS, RdaSettings
from raycl.methods.shared import update_means


class Gaussians(nn.Module):
    """Each class's count, mean and leading directions of scatter, and the scatter of all. Features are normalised.

    A class's directions are a buffer of its own, so that a checkpoint stores only those that changed.
    """

    count_C: Tensor
    mean_CD: Tensor
    scatter_DD: Tensor

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.rank = min(rank, width)
        self.register_buffer("count_C", torch.zeros(0, dtype=torch.long))
        self.register_buffer("mean_CD", torch.zeros(0, width))
        self.register_buffer("scatter_DD", torch.zeros(width, width))

    def grow(self, classes: int) -> None:
        for label in range(len(self.count_C), len(self.count_C) + classes):
            self.register_buffer(f"factor_{label}", self.mean_CD.new_zeros(0, len(self.scatter_DD)))
        self.count_C = F.pad(self.count_C, (0, classes))
        self.mean_CD = F.pad(self.mean_CD, (0, 0, 0, classes))

    def factor(self, label: int) -> Tensor:
        """factorᵀ·factor is the class's scatter, within the directions that were kept."""
        return self.get_buffer(f"factor_{label}")

    def add(self, features_ND: Tensor, labels_N: Tensor) -> None:
        """Learn more examples, of any classes."""
        deviations = update_means(self.mean_CD, self.count_C, F.normalize(features_ND, dim=-1), labels_N)
        centred_ND = torch.cat(list(deviations.values()))
        self.scatter_DD += centred_ND.T @ centred_ND
        whiten_DD = self.whitening(DEFAULTS.shrinkage)
        for label, added in deviations.items():
            rows = torch.cat([self.factor(label), added])
            if len(rows) > rows.shape[1]:
                rows = torch.linalg.qr(rows, mode="r").R  # the same scatter in fewer rows
            if len(rows) > self.rank:  # keep the directions in which the class most exceeds the shared covariance
                whitened = rows @ whiten_DD
                rows = torch.linalg.eigh(whitened @ whitened.T).eigenvectors[:, len(rows) - self.rank :].T @ rows
            setattr(self, f"factor_{label}", rows)

    def whitening(self, shrinkage: float) -> Tensor:
        """Of the shared covariance, drawn toward a sphere of the same total variance."""
        width, freedom = len(self.scatter_DD), int((self.count_C - 1).clamp(min=0).sum())
        identity_DD = torch.eye(width, device=self.scatter_DD.device)
        if (variance := float(self.scatter_DD.trace()) / (width * max(freedom, 1))) < 1e-10:
            # No class has two different images, so only the spread of the means gives a scale.
            return identity_DD / (float(self.mean_CD.var(0, correction=0).mean()) or 1 / width) ** 0.5
        shrinkage += width / freedom
        return whitening_of((self.scatter_DD / freedom + shrinkage * variance * identity_DD) / (1 + shrinkage))


class Densities:
    """The classes' Gaussians as they stand. Where the shared covariance is I, class c's is I + FᵀF / (n − 1 + k),
    for its factor F, its n images and k = `covariance_images`."""

    def __init__(self, gaussians: Gaussians, settings: RdaSettings) -> None:
        count_C = gaussians.count_C
        self._whiten_DD, self._centre_D = gaussians.whitening(settings.shrinkage), gaussians.mean_CD.mean(0)
        self._mean_CD = (gaussians.mean_CD - self._centre_D) @ self._whiten_DD
        factor_CRD = nn.utils.rnn.pad_sequence([gaussians.factor(c) for c in range(len(count_C))], batch_first=True)
        factor_CRD = factor_CRD @ self._whiten_DD * (count_C - 1 + settings.covariance_images).rsqrt()[:, None, None]
        # Woodbury's identity: xᵀ(I + FᵀF)⁻¹x = ‖x‖² − ‖L⁻¹Fx‖², where LLᵀ = I + FFᵀ.
        identity_RR = torch.eye(factor_CRD.shape[1], device=count_C.device)
        lower_CRR = torch.linalg.cholesky(identity_RR + factor_CRD @ factor_CRD.mT)
        self._own_CRD = torch.linalg.solve_triangular(lower_CRR, identity_RR, upper=False) @ factor_CRD
        self._offset_CR = (self._own_CRD @ self._mean_CD[:, :, None])[:, :, 0]
        self._log_det_C = 2 * lower_CRR.diagonal(dim1=1, dim2=2).log().sum(1)
        # A mean of n images is itself uncertain, which adds 1/n to an image's expected distance from it.
        self._spread_C = 1 + 1 / count_C

    def distances(self, features_BD: Tensor, classes: range | None = None) -> Tensor:
        """Squared Mahalanobis distances to each of `classes`, by default all."""
        at = slice(None) if classes is None else slice(classes.start, classes.stop)
        mean_CD, offset_CR = self._mean_CD[at], self._offset_CR[at]
        x_BD = (F.normalize(features_BD, dim=-1) - self._centre_D) @ self._whiten_DD
        shared_BC = x_BD.square().sum(1, keepdim=True) - 2 * x_BD @ mean_CD.T + mean_CD.square().sum(1)
        along_BCR = (x_BD @ self._own_CRD[at].flatten(0, 1).T).view(len(x_BD), *offset_CR.shape)
        return (shared_BC - along_BCR.sub_(offset_CR).square_().sum(2)) / self._spread_C[at]

    def log_densities(self, distance_BC: Tensor) -> Tensor:
        """Up to a constant."""
        return -0.5 * (distance_BC + self._log_det_C)
