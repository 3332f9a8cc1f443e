"""Running means of classes that may return in a later task. N: examples, C: classes, D: feature width."""

import math
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from raycl.backbone.flops import uncounted
from raycl.methods.base import Method


@uncounted()  # it has no product to count, and the counter would slow its many small operations
def update_means(mean_CD: Tensor, count_C: Tensor, features_ND: Tensor, labels_N: Tensor) -> dict[int, Tensor]:
    """Take more examples into `mean_CD` and `count_C`, in place.

    Returns rows for each class among `labels_N`. Their outer products sum to the growth of that class's scatter
    about its mean.
    """
    counts, deviations = count_C.tolist(), {}
    for label in labels_N.unique().tolist():
        members_ND = features_ND[labels_N == label]
        before, added, members_mean_D = counts[label], len(members_ND), members_ND.mean(0)
        shift_D, share = members_mean_D - mean_CD[label], added / (before + added)
        deviations[label] = members_ND - members_mean_D
        if before:
            deviations[label] = torch.cat([deviations[label], math.sqrt(before * share) * shift_D[None]])
        mean_CD[label] += share * shift_D
        count_C[label] += added
    return deviations


class ClassMeans(Method):
    """A method that keeps each class's mean frozen feature. Subclasses update it with `update_means`."""

    returning_classes = True
    mean_dtype = torch.float32

    mean_CD: Tensor
    count_C: Tensor

    def setup(self) -> None:
        self.register_buffer("mean_CD", torch.zeros(0, self.backbone.width, dtype=self.mean_dtype))
        self.register_buffer("count_C", torch.zeros(0, dtype=torch.long))

    def grow(self) -> None:
        self.mean_CD = F.pad(self.mean_CD, (0, 0, 0, len(self.tasks[-1])))
        self.count_C = F.pad(self.count_C, (0, len(self.tasks[-1])))

    def restore(self, state: Mapping[str, Tensor]) -> None:
        # A checkpoint may lack the counts. It then comes from a stream in which no class returns, and needs none.
        super().restore({"count_C": self.count_C, **state})
