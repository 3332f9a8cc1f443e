"""N: examples, D: feature width, E: D + 1 for the intercept, C: classes."""

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.optimize import minimize
from torch import Tensor, nn

from raycl import Batch, Examples, Method, MethodSettings, Needs, Predictor, Task
from raycl.blocks import beat

CURVATURE = 0.2
"""A typical Σ p(1 − p) over an example's classes. It affects the speed of convergence, not the solution."""
TOLERANCE = 1e-9
"""The solver stops when an iteration lowers the objective, per example, by less."""


def fit_logistic(features_ND: Tensor, labels_N: Tensor, start_EC: Tensor, penalty: float, iterations: int) -> Tensor:
    """The weights, with the intercept as their last row, that minimise ½·penalty·‖W‖² + Σ cross-entropy.

    L-BFGS works on centred features, rotated and scaled so that the Hessian is near the identity, where it needs
    the fewest passes.
    """
    count, classes = len(labels_N), start_EC.shape[1]
    mean_D, curvature = features_ND.mean(0), CURVATURE / classes
    centred_ND = features_ND - mean_D
    variance_D, basis_DD = torch.linalg.eigh(centred_ND.T @ centred_ND / count)
    scale_D1 = (curvature * variance_D.clamp(min=0) + penalty / count).rsqrt()[:, None]
    inputs_NE = F.pad(centred_ND @ (basis_DD * scale_D1.T), (0, 1), value=curvature**-0.5)
    penalty_E1 = F.pad(penalty / count * scale_D1.square(), (0, 0, 0, 1))
    intercept_1C = (start_EC[-1:] + mean_D @ start_EC[:-1]) * curvature**0.5
    scaled_EC = torch.cat([basis_DD.T @ start_EC[:-1] / scale_D1, intercept_1C])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        beat()
        point_EC = torch.from_numpy(flat).view_as(scaled_EC).to(scaled_EC.device)
        log_p_NC = (inputs_NE @ point_EC).log_softmax(1)
        value = F.nll_loss(log_p_NC, labels_N) + 0.5 * (penalty_E1 * point_EC.square()).sum()
        error_NC = log_p_NC.exp_().scatter_add_(1, labels_N[:, None], inputs_NE.new_full((count, 1), -1.0))
        return float(value), (inputs_NE.T @ error_NC / count + penalty_E1 * point_EC).flatten().cpu().numpy()

    options = {"maxiter": iterations, "ftol": TOLERANCE, "gtol": 0}
    best = minimize(objective, scaled_EC.flatten().cpu().numpy(), jac=True, method="L-BFGS-B", options=options).x
    scaled_EC = torch.from_numpy(best).view_as(scaled_EC).to(scaled_EC.device)
    weight_DC = basis_DD @ (scale_D1 * scaled_EC[:-1])
    return torch.cat([weight_DC, scaled_EC[-1:] * curvature**-0.5 - mean_D @ weight_DC])


class _TaskFeatures(nn.Module):
    """Kept task by task, so that a checkpoint stores only the new task's."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("features_ND", torch.zeros(0))
        self.register_buffer("labels_N", torch.zeros(0, dtype=torch.long))


class LogisticJoint(Method, name="logistic_joint"):
    """An upper bound: logistic regression on the frozen features of all examples so far.

    The linear probe of Oquab et al., DINOv2, arXiv:2304.07193: multinomial, with an intercept, on unnormalised
    features, in double precision. It is solved after every task, so that each step's figure is a bound. Its C is
    `c` divided by the features' total variance, so that one default and one search range serve every backbone.
    """

    class Settings(MethodSettings):
        c: PositiveFloat = Field(
            10.0, description="The weight of the summed cross-entropy against ½‖W‖², at a total variance of 1."
        )
        iterations: PositiveInt = Field(1000, description="The most iterations of L-BFGS after each task.")
        unprojected: bool = Field(
            False,
            description="Whether it probes the features before the image tower's projection, as the CLIP paper does.",
            exclude_if=lambda unprojected: not unprojected,
        )

    space = {"c": {"low": 0.1, "high": 1000.0, "log": True}}
    returning_classes = True
    why_not = {"learns_online": "It passes over all images so far many times."}
    keeps_all_data = True

    settings: Settings
    weight_EC: Tensor

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(unprojected=settings.unprojected)

    def probed(self, examples: Examples | Batch) -> Tensor:
        return examples.unprojected if self.settings.unprojected else examples.features

    def setup(self) -> None:
        self.kept = nn.ModuleList()
        width = len(self.backbone.projection) if self.settings.unprojected else self.backbone.width
        self.register_buffer("weight_EC", torch.zeros(width + 1, 0, dtype=torch.float64))

    def grow(self) -> None:
        self.kept.append(_TaskFeatures())
        self.weight_EC = F.pad(self.weight_EC, (0, len(self.tasks[-1])))

    def learn(self, task: Task) -> None:
        self.kept[-1].features_ND = self.probed(task.train).contiguous()
        self.kept[-1].labels_N = task.train.labels.to(self.backbone.device)
        features_ND = torch.cat([kept.get_buffer("features_ND") for kept in self.kept]).double()
        labels_N = torch.cat([kept.get_buffer("labels_N") for kept in self.kept])
        penalty = (float(features_ND.var(0, correction=0).sum()) or 1.0) / self.settings.c
        self.weight_EC = fit_logistic(features_ND, labels_N, self.weight_EC, penalty, self.settings.iterations)

    def predictor(self) -> Predictor:
        return lambda batch: (self.probed(batch).double() @ self.weight_EC[:-1] + self.weight_EC[-1]).float()
