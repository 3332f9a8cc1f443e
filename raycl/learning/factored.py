"""Linear layers whose updates under plain SGD never store a gradient. N: rows, D: inputs, O: outputs.

A weight's gradient GᵀX is a product of two thin factors: the output's gradient and the input. With few rows,
writing that product out and reading it back takes as long as computing it. So it is added straight into the weight.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Steady:
    """A weight W that meets the same inputs X at every update, as a layer that reads frozen text features does.

    Its updates sum to AᵀX, and its outputs are then X Wᵀ + (X Xᵀ) A. So only A is kept, and W is left alone.
    """

    def __init__(self, weight_OD: Tensor, inputs: Tensor) -> None:
        self.inputs, self.inputs_ND = inputs, inputs.flatten(0, -2)
        self.gram_NN, self.first_NO = self.inputs_ND @ self.inputs_ND.T, self.inputs_ND @ weight_OD.T
        self.sum_NO = torch.zeros_like(self.first_NO)

    def outputs(self) -> Tensor:
        return self.first_NO.addmm(self.gram_NN, self.sum_NO).unflatten(0, self.inputs.shape[:-1])


class Factored:
    """A weight while it learns. Until `settle`, only `linear` is sure to see all its updates."""

    def __init__(self, weight_OD: Tensor) -> None:
        self.weight_OD = weight_OD.detach()
        self.factors: list[tuple[Tensor, Tensor]] = []
        self.steady: Steady | None = None
        self._previous: Tensor | None = None

    def linear(self, inputs: Tensor, bias: Tensor | None, transposed: bool) -> Tensor:
        weight_OD, steady = self.weight_OD, self.steady
        if steady and not transposed and _same(inputs, steady.inputs):
            outputs = steady.outputs() if bias is None else steady.outputs() + bias
        else:
            weight_OD = weight_OD.addmm(steady.sum_NO.T, steady.inputs_ND) if steady else weight_OD
            outputs = F.linear(inputs, weight_OD.T if transposed else weight_OD, bias)
        if outputs.requires_grad:
            outputs.register_hook(lambda g: self.factors.append((inputs, g) if transposed else (g, inputs)))
        return outputs

    def descend(self, lr: float) -> None:
        for left, right in self.factors:
            if self._previous is None or not _same(right, self._previous):
                self.settle()
            elif self.steady is None and right.shape[:-1].numel() < right.shape[-1]:
                self.steady = Steady(self.weight_OD, right)
            if self.steady:
                self.steady.sum_NO.sub_(left.flatten(0, -2), alpha=lr)
            else:
                self.weight_OD.addmm_(left.flatten(0, -2).T, right.flatten(0, -2), alpha=-lr)
            self._previous = None if right.requires_grad else right
        self.factors = []

    def settle(self) -> None:
        if self.steady:
            self.weight_OD.addmm_(self.steady.sum_NO.T, self.steady.inputs_ND)
        self.steady = None


def _same(inputs: Tensor, constant: Tensor) -> bool:
    """Compares addresses, not values, which would wait for the device. So no input may be changed in place."""
    return not inputs.requires_grad and inputs.is_set_to(constant)


class Linear(nn.Linear):
    """While it learns by factored updates, its bias or whatever gave its inputs must learn too."""

    factored: Factored | None = None
    """The weight's pending updates. `plain_sgd` sets it for as long as it trains this layer."""

    def forward(self, inputs: Tensor) -> Tensor:
        return self.multiply(inputs, self.bias)

    def multiply(self, inputs: Tensor, bias: Tensor | None = None, transposed: bool = False) -> Tensor:
        """F.linear, by the weight or its transpose."""
        if self.factored:
            return self.factored.linear(inputs, bias, transposed)
        return F.linear(inputs, self.weight.T if transposed else self.weight, bias)

    def settle(self) -> None:
        """Bring `weight` up to date."""
        if self.factored:
            self.factored.settle()
