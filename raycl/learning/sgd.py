"""SGD, fused. Without momentum it never stores a large matrix's gradient.

A linear layer's weight gradient is a product of two thin factors: the output's gradient and the input. With few
rows, writing that product out and reading it back takes as long as computing it. So it is added straight into
the weight.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_factors: dict[Tensor, list[tuple[Tensor, Tensor]]] = {}
"""For each matrix whose gradient is being kept as factors, those of the current update."""


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None, transposed: bool = False) -> Tensor:
    """F.linear, by `weight` or its transpose. If that learns, so must the bias or whatever gave `inputs`."""
    factors = _factors.get(weight)
    matrix = weight if factors is None else weight.detach()
    outputs = F.linear(inputs, matrix.T if transposed else matrix, bias)
    if factors is not None and outputs.requires_grad:
        outputs.register_hook(lambda gradient: factors.append((inputs, gradient) if transposed else (gradient, inputs)))
    return outputs


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


@contextmanager
def plain_sgd(parameters: Iterable[Tensor], lr: float, factored: bool) -> Iterator[torch.optim.SGD]:
    """`factored` must be off if anything else reads the gradients, as other workers and loss scaling do."""
    parameters = list(parameters)
    optimizer = torch.optim.SGD(parameters, lr, fused=True)
    matrices = [parameter for parameter in parameters if parameter.dim() == 2] if factored else []

    @torch.no_grad()
    def add_factors(*_: object) -> None:
        # Factors are kept from the first update on, so only while this optimiser is there to apply them.
        for matrix in matrices:
            for left, right in _factors.get(matrix, []):
                matrix.addmm_(left.flatten(0, -2).T, right.flatten(0, -2), alpha=-optimizer.param_groups[0]["lr"])
            _factors[matrix] = []

    optimizer.register_step_post_hook(add_factors)
    try:
        yield optimizer
    finally:
        for matrix in matrices:
            _factors.pop(matrix, None)


def momentum_sgd(parameters: Iterable[Any], lr: float, weight_decay: float) -> torch.optim.SGD:
    """With a momentum of 0.9. `parameters` may be groups."""
    optimizer = torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=weight_decay, fused=True)
    # Torch's fused SGD leaves the momentum uninitialised if loss scaling skips the first update.
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer
