"""A few means for each class, as one class may look several ways. N: examples, C: classes, K: modes, M: width."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

IMAGES_A_MODE = 20
"""A class gets one mode for so many of its examples, up to the limit."""
ROUNDS = 8
"""Rounds of k-means."""


class Modes(nn.Module):
    """The mean and the size of each of a class's clusters. A cluster that it does not have yet has size 0."""

    mean_CKM: Tensor
    size_CK: Tensor

    def __init__(self, limit: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean_CKM", torch.zeros(0, limit, width))
        self.register_buffer("size_CK", torch.zeros(0, limit))

    def grow(self, classes: int) -> None:
        self.mean_CKM = F.pad(self.mean_CKM, (0, 0, 0, 0, 0, classes))
        self.size_CK = F.pad(self.size_CK, (0, 0, 0, classes))

    def count_for(self, examples: int) -> int:
        return min(max(examples // IMAGES_A_MODE, 1), self.size_CK.shape[1])

    def add(self, label: int, examples_NM: Tensor, compared: slice) -> None:
        """Cluster a class's new examples with its earlier modes, by k-means on the dimensions in `compared`."""
        had = self.size_CK[label] > 0
        points_NM = torch.cat([self.mean_CKM[label, had], examples_NM])
        weight_N = F.pad(self.size_CK[label, had], (0, len(examples_NM)), value=1.0)
        count, earlier = min(self.count_for(int(weight_N.sum())), len(points_NM)), len(points_NM) - len(examples_NM)
        fresh = earlier + torch.arange(count - earlier) * len(examples_NM) // max(count - earlier, 1)
        points_NW = points_NM[:, compared]
        centre_KW = torch.cat([points_NW[:earlier], points_NW[fresh]])
        for _ in range(ROUNDS):
            member_KN = F.one_hot(torch.cdist(points_NW, centre_KW).argmin(1), count).T * weight_N
            share_KN = member_KN / member_KN.sum(1, keepdim=True).clamp(min=1)
            centre_KW = share_KN @ points_NW
        self.mean_CKM[label, :count], self.size_CK[label, :count] = share_KN @ points_NM, member_KN.sum(1)

    def prototypes(self, mean_CM: Tensor, prior: float) -> tuple[Tensor, Tensor]:
        """Each mode, drawn towards its class's mean as if by `prior` more examples; and a mask of those that exist."""
        count = self.count_for(int(self.size_CK.sum(1).max()))
        size_CK = self.size_CK[:, :count]
        trust_CK = size_CK / (size_CK + prior)
        return torch.lerp(mean_CM[:, None], self.mean_CKM[:, :count], trust_CK[..., None]), size_CK > 0
