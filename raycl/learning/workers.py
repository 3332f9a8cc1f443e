"""What the workers of one run share. With a single worker every function here is the identity."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

T = TypeVar("T")


class PeerLost(Exception):
    """Another worker of this run stopped. The cause is that worker's, not this one's."""


def count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def from_all(value: T) -> list[T]:
    """Every worker's `value`, by rank."""
    values = [value] * count()
    if count() > 1:
        with _together():
            dist.all_gather_object(values, value)
    return values


def on_first(action: Callable[[], T]) -> T:
    """Run `action` on the first worker alone, and give every worker its result."""
    result: Any = action() if rank() == 0 else None
    return from_all(result)[0]


def total(tensor: Tensor) -> Tensor:
    """The sum of every worker's `tensor`. Gradients flow back to all of them."""
    return _Total.apply(tensor) if count() > 1 else tensor


def sum_gradients(parameters: Iterable[Tensor]) -> None:
    """One all-reduce over what this step trains.

    DistributedDataParallel fixes its parameters when it wraps a model. Here they may grow with each task, and
    one that no worker used keeps no gradient, as with a single worker.
    """
    if count() == 1:
        return
    parameters = list(parameters)
    used = [parameter.grad is not None for parameter in parameters]
    gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    users = torch.tensor(used, dtype=torch.float).to(gradients[0].device, non_blocking=True)
    summed = total(torch.cat([*(gradient.flatten() for gradient in gradients), users]))
    *pieces, users = summed.split([*(parameter.numel() for parameter in parameters), len(parameters)])
    if not all(used):  # reading makes the host wait for the device
        used = users.bool().tolist()
    for parameter, piece, learns in zip(parameters, pieces, used, strict=True):
        parameter.grad = piece.view_as(parameter) if learns else None


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        summed = tensor.clone(memory_format=torch.contiguous_format)
        with _together():
            dist.all_reduce(summed)
        return summed

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Total.apply(gradient)


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise PeerLost(str(error)) from error
