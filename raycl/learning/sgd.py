"""SGD, fused."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from raycl.learning.factored import Factored, learning


@contextmanager
def plain_sgd(parameters: Iterable[Tensor], lr: float, factored: bool) -> Iterator[torch.optim.SGD]:
    """`factored` must be off if anything else reads the gradients, as other workers and loss scaling do."""
    parameters = list(parameters)
    optimizer = torch.optim.SGD(parameters, lr, fused=True)
    matrices = {parameter: Factored(parameter) for parameter in parameters if factored and parameter.dim() == 2}

    @torch.no_grad()
    def descend(*_: object) -> None:
        learning.update(matrices)  # from the first update on, so only while this optimiser is there to apply them
        for matrix in matrices.values():
            matrix.descend(optimizer.param_groups[0]["lr"])

    optimizer.register_step_post_hook(descend)
    try:
        yield optimizer
    finally:
        for parameter, matrix in matrices.items():
            matrix.settle()
            learning.pop(parameter, None)


def momentum_sgd(parameters: Iterable[Any], lr: float, weight_decay: float) -> torch.optim.SGD:
    """With a momentum of 0.9. `parameters` may be groups."""
    optimizer = torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=weight_decay, fused=True)
    # Torch's fused SGD leaves the momentum uninitialised if loss scaling skips the first update.
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer
