"""The gradient of one batch, computed whole or in micro-batches.

A loss that is a mean over its examples is the weighted sum of its parts' losses. A loss that couples examples reads
the others through `batch.gather`, and then takes further passes (Gao et al., arXiv:2101.06983): each part runs as
far as the gather, to collect what is gathered; each runs to the end with that as a constant; and each runs as far as
the gather again, to send back the gradient that the constant received.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import torch
from torch import Tensor

from raycl.errors import InputError
from raycl.learning import workers
from raycl.learning.examples import Batch
from raycl.learning.history import Value
from raycl.learning.loading import PLAIN, Augmentation
from raycl.learning.randomness import draw_seed, seeded

SMALLEST_DIVIDED = 4
"""`require_separable` needs this many examples."""


@dataclass(frozen=True)
class Update:
    """What all parts of a training batch share, on every worker."""

    seed: int = 0
    augment: Augmentation = PLAIN
    seen_classes: int = 0
    repeats: bool = False
    """Whether the next update is on the same examples, as it may be on an online stream."""


Deferred = Callable[[list[tuple["Part", Any]]], None]
"""Receives each of this worker's parts that deferred it, with the value that the part gave."""


class _Ungathered(BaseException):
    """Stops a part's loss at a gather whose other parts are not known yet. `except Exception` lets it through."""

    def __init__(self, values: Tensor) -> None:
        self.values = values


@dataclass(eq=False)
class Part(Batch):
    """What `task.fit` gives a loss: a worker's share of a batch, or a micro-batch of that."""

    update: Update = Update()
    gathered: list[Tensor] | None = None
    """For a micro-batch: the results of the loss's gathers, as far as they are known."""
    gathers: int = 0
    draws: int = 0
    """How often this call of the loss has gathered, and drawn from a memory."""
    logged: list[Mapping[str, Value]] = field(default_factory=list)
    deferred: list[tuple[Deferred, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, batch: Batch, update: Update, **changes: Any) -> "Part":
        return cls(**{each.name: getattr(batch, each.name) for each in fields(Batch)} | changes, update=update)

    def afresh(self) -> "Part":
        """This part, with no trace of an earlier call of the loss. The features and images that it read are kept."""
        self.draws, self.logged, self.deferred = 0, [], []
        return self

    def defer(self, callback: Deferred, value: Any) -> None:
        """Have `callback` called once, after this update. It is how a loss changes state, since a loss may be called
        several times for one update, and only the calls that gave the gradient count."""
        self.deferred.append((callback, value))

    @property
    def share(self) -> float:
        """This part's weight in the batch's loss. Without a span, every worker has all of the batch."""
        return len(self) / self.whole_size if self.span else 1 / workers.count()

    def gather(self, values: Tensor) -> Tensor:
        if self.gathered is None:
            return super().gather(values)
        if self.gathers == len(self.gathered):
            raise _Ungathered(values)
        self.gathers += 1
        return self.gathered[self.gathers - 1]


Terms = dict[str, Tensor]
Loss = Callable[[Part], Terms]
Backward = Callable[[Tensor, list[Tensor]], None]
"""Adds a scalar's gradient, scaled as losses are, to the parameters and to these further tensors."""


def run_deferred(parts: list[Part]) -> None:
    """Call what the parts of a finished update have deferred."""
    given: dict[Deferred, list[tuple[Part, Any]]] = {}
    for part in parts:
        for callback, value in part.deferred:
            given.setdefault(callback, []).append((part, value))
    for callback, values in given.items():
        callback(values)


def weighted_total(part: Part, terms: Terms) -> Tensor:
    first, *others = terms.values()
    return sum(others, first) * part.share


def is_divided(batch: Part, micro_batch: int | None) -> bool:
    """The answer is the same on every worker, so that all take part in the same exchanges."""
    least, rest = divmod(batch.whole_size, workers.count())
    return micro_batch is not None and least + bool(rest) > micro_batch and least >= SMALLEST_DIVIDED


def differentiate_in_parts(
    batch: Part, micro_batch: int, loss: Loss, backward: Backward, parameters: list[Tensor]
) -> list[tuple[Part, Terms]]:
    """Accumulate the batch's gradient, holding one micro-batch's activations at a time."""
    pieces = [(slice(start, start + micro_batch), draw_seed()) for start in range(0, len(batch), micro_batch)]
    gathered: list[Tensor] = []

    def call(piece: slice, seed: int, known: list[Tensor]) -> tuple[Part, Terms | Tensor]:
        """The loss's terms, or what it gives to the first gather beyond `known`."""
        examples = batch[piece]  # type: ignore[index]
        part = Part.of(examples, batch.update, span=(batch.start + piece.start, batch.whole_size), gathered=known)
        with seeded(seed, batch.pool.device):  # every pass over a part draws the same dropout
            try:
                return part, loss(part)
            except _Ungathered as stop:
                return part, stop.values

    while True:
        done: list[tuple[Part, Terms]] = []
        given: list[Tensor] = []
        differentiable = False
        for piece, seed in pieces:
            part, outcome = call(piece, seed, gathered)
            if isinstance(outcome, Tensor):
                differentiable |= outcome.requires_grad
                given.append(outcome.detach().clone())  # a view would keep the activations that it is part of
            else:
                backward(weighted_total(part, outcome), _learning(gathered))
                done.append((part, {name: term.detach() for name, term in outcome.items()}))
            del outcome
        if given and done:
            raise InputError(
                _cannot("calls batch.gather for some examples and not for others"), "resources.micro_batch"
            )
        if done:
            break
        gathered.append(batch.gather(torch.cat(given)).requires_grad_(differentiable))

    for index in reversed(range(len(gathered))):
        if (gradient := gathered[index].grad) is None:
            continue
        received = workers.total(gradient)[batch.start : batch.start + len(batch)]
        for piece, seed in pieces:
            _, values = call(piece, seed, gathered[:index])
            assert isinstance(values, Tensor)
            values.backward(received[piece], inputs=[*parameters, *_learning(gathered[:index])])
            del values
    return done


def _learning(gathered: list[Tensor]) -> list[Tensor]:
    return [values for values in gathered if values.requires_grad]


def require_separable(batch: Part, micro_batch: int, loss: Loss, tolerance: float) -> None:
    """Refuse a loss that couples its examples without `batch.gather`, as micro-batches would change it.

    If a loss is a mean over examples, then L(a, b) + L(c, d) = L(a, d) + L(c, b) for any four equal groups of them.
    That holds with dropout too, because under one seed the noise depends on the position alone.
    """
    size = min(max(micro_batch // 2, 1), len(batch) // 4)
    a, b, c, d = (slice(k * size, (k + 1) * size) for k in range(4))
    totals = []
    try:
        for first, second in ((a, b), (c, d), (a, d), (c, b)):
            with seeded(0, batch.pool.device), torch.no_grad():
                terms = loss(_joined(batch, first, second))
            totals.append(torch.stack([term.float() for term in terms.values()]))
    except _Ungathered:
        return
    ab, cd, ad, cb = totals
    coupled = ((ab + cd - ad - cb).abs() > tolerance * (ab.abs() + cd.abs() + 1e-2)).any()
    if any(workers.from_all(bool(coupled))):
        raise InputError(_cannot("couples the examples of a batch without batch.gather"), "resources.micro_batch")


def _joined(batch: Part, first: slice, second: slice) -> Part:
    def pick(values: Tensor | None) -> Any:
        return None if values is None else torch.cat([values[first], values[second]])

    chosen = replace(batch, rows=pick(batch.rows), flipped=pick(batch.flipped), loaded=pick(batch.loaded))
    return Part.of(chosen, batch.update, span=(0, batch.whole_size), gathered=[])


def _cannot(cause: str) -> str:
    return (
        f"this method's loss {cause}, so micro-batches would change its result. Remove this key, or "
        "read the other examples' values through batch.gather in every call of the loss."
    )
