"""N: examples, D: feature width, M: random features, C: classes, K: the task's classes, R: ridges."""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from raycl import Method, MethodSettings, Predictor, Task
from raycl.methods.families.closed_form.few_images import images_per_class
from raycl.methods.families.closed_form.ridge import add_to_gram, bands, lower_gram, register_gram, solve_ridge

RIDGES = tuple(10.0**power for power in range(-8, 9))


def rounding_of(gram_MM: Tensor) -> float:
    """The error that storing the matrix in single precision may leave. A smaller ridge would not outweigh it."""
    return float(gram_MM.trace().float()) * torch.finfo(torch.float32).eps


def ridges_from(rounding: float) -> list[float]:
    return [ridge for ridge in RIDGES if ridge >= rounding] or [rounding]


def held_out_errors(hidden_NM: Tensor, target_NC: Tensor, learned: int, ridges: Sequence[float]) -> Tensor:
    """For each ridge, the squared error on the other examples of a regression on the first `learned`.

    It solves with the smaller of HHᵀ and HᵀH.
    """
    fit, held = hidden_NM[:learned], hidden_NM[learned:]
    if learned < hidden_NM.shape[1]:
        gram, left, right = lower_gram(fit.T), held @ fit.T, target_NC[:learned]
    else:
        gram, left, right = lower_gram(fit), held, fit.T @ target_NC[:learned]
    return torch.stack([F.mse_loss(left @ solve_ridge(gram, right, ridge), target_NC[learned:]) for ridge in ridges])


class RanPac(Method, name="ranpac"):
    """RanPAC without its first-task tuning: ridge regression on a wide random projection of frozen features.

    McDonnell et al., RanPAC, NeurIPS 2023. The Gram matrix is stored in single precision, as in the
    source, and solved in double. Ridges so small that its rounding would outweigh them are not tried. Scores are
    multiplied by the backbone's logit scale, which the source, taking no softmax, does not need.
    """

    class Settings(MethodSettings):
        width: PositiveInt = Field(10000, description="M: random features. Each step stores about 2·M² bytes.")
        ridge: PositiveFloat | None = Field(
            None, description="λ. By default, the power of ten that does best on a fifth of each task's data."
        )
        relative_ridge: PositiveFloat | None = Field(
            None,
            description="Without `ridge`: λ as a share of an image's squared random features. The default is 0.2 with "
            "under 5 images a class, where a fifth of the data is too little to choose λ on.",
            exclude_if=lambda share: share is None,
        )

    space = {"width": {"choices": [2500, 5000, 10000]}}
    returning_classes = True
    learns_online = "by_sums"
    predicts_while_learning = False

    settings: Settings
    projection_DM: Tensor
    sums_MC: Tensor
    weight_MC: Tensor
    errors_R: Tensor | None
    """On an online stream: for each of `RIDGES`, the squared error on all held-out examples so far."""

    @classmethod
    def defaults_for_tasks(
        cls, settings: Settings, width: int, task_sizes: Sequence[int], task_examples: Sequence[int]
    ) -> dict[str, float]:
        too_few = settings.ridge is None and images_per_class(task_sizes, task_examples) < 5
        return {"relative_ridge": 0.2} if too_few else {}

    def setup(self) -> None:
        width = self.settings.width
        self.register_buffer("projection_DM", torch.randn(self.backbone.width, width))
        register_gram(self, width, torch.float32)
        self.register_buffer("sums_MC", torch.zeros(width, 0, dtype=torch.float64))
        self.register_buffer("weight_MC", torch.zeros(0, dtype=torch.float64))
        self.register_buffer("errors_R", None)

    def grow(self) -> None:
        self.sums_MC = F.pad(self.sums_MC, (0, len(self.tasks[-1])))

    def restore(self, state: Mapping[str, Tensor]) -> None:
        state = dict(state)
        if (gram_MM := state.pop("gram_MM", None)) is not None:  # a checkpoint that holds the whole matrix
            state |= {f"gram_{rows.start}": gram_MM[rows, : rows.stop] for rows in bands(len(gram_MM))}
        super().restore(state)

    def hidden(self, features: Tensor) -> Tensor:
        return (features.double() @ self.projection_DM.double()).relu_()

    def learn(self, task: Task) -> None:
        train = task.train[torch.randperm(len(task.train))]
        hidden_NM = self.hidden(train.features)
        labels_K, column_N = train.labels.unique(return_inverse=True)
        target_NK = F.one_hot(column_N).to(hidden_NM)
        self.sums_MC[:, labels_K] += hidden_NM.T @ target_NK
        gram_MM = add_to_gram(self, hidden_NM)

        rounding = rounding_of(gram_MM)
        ridge, share = self.settings.ridge, self.settings.relative_ridge
        if ridge is None and share:
            ridge = share * float(hidden_NM.square().sum(1).mean())
        elif ridge is None:
            ridges = ridges_from(rounding)
            errors = held_out_errors(hidden_NM, target_NK, learned := len(train) * 4 // 5, ridges)
            if task.online:  # a portion may be a few images, so all portions so far choose together
                summed_R = F.pad(errors * target_NK[learned:].numel(), (len(RIDGES) - len(ridges), 0))
                self.errors_R = summed_R if self.errors_R is None else self.errors_R + summed_R
                errors = self.errors_R[-len(ridges) :]
            ridge = ridges[int(errors.argmin())]
        self.weight_MC = solve_ridge(gram_MM, self.sums_MC, max(ridge, rounding))

    def predictor(self) -> Predictor:
        return lambda batch: (self.backbone.scale * self.hidden(batch.features) @ self.weight_MC).float()
