"""A task as a method meets it, and the one optimisation loop."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import ClassVar

import torch
from torch import Tensor
from torch.optim import Optimizer

from raycl.backbone.flops import UpdateSampler, uncounted
from raycl.errors import Diverged
from raycl.learning import workers
from raycl.learning.examples import Batch, Examples
from raycl.learning.history import History, Value
from raycl.learning.loading import PLAIN, Augmentation
from raycl.learning.parts import (
    Part,
    Terms,
    Update,
    differentiate_in_parts,
    is_divided,
    require_separable,
    run_deferred,
    weighted_total,
)
from raycl.learning.randomness import draw_seed, seeded
from raycl.learning.schedules import Position, Schedule, constant

Loss = Callable[[Batch], Tensor | Mapping[str, Tensor | float]]

LOWEST_LOSS_SCALE = 2.0**-8
"""Gradients that overflow even at this scale come from training that has diverged."""


class _Overflow(Exception):
    """The scaled gradients of an update are not finite."""


@dataclass(eq=False)
class Task:
    online: ClassVar[bool] = False
    """Whether its images arrive in one pass."""

    index: int
    """The task's number, from 0."""
    classes: range
    """The new labels. All smaller ones are old. Where old classes return, there may be none."""
    train: Examples
    scale_loss: bool = False
    """Whether gradients pass through fp16, where small ones would vanish."""
    after_update: Callable[[], None] | None = None
    trained: set[Tensor] = field(default_factory=set)
    """Every parameter that `fit` has been given."""
    micro_batch: int | None = None
    """The most examples whose activations a worker holds at once."""
    half_precision: bool = False
    """Whether the towers compute in bf16 or fp16."""
    history: History = field(default_factory=History)
    updates: int = 0
    """The number of updates that `fit` has made."""
    last_loss: Tensor | None = None
    """This worker's share of the latest update's loss."""
    seen: int = field(init=False)
    """How many classes have arrived: `classes.stop`, except during the `fit` of an online stream."""
    _repeats: bool = False
    """Whether the next update is on the same examples as this one."""
    _part: Part | None = None
    """The part of a batch on which the loss is being called."""
    _fitting: bool = False
    _update_seed: int = 0

    def __post_init__(self) -> None:
        self.seen = self.classes.stop

    @cached_property
    def present(self) -> list[int]:
        """The labels in `train`, in order. They are `classes`, unless old classes return.

        During the `fit` of an online stream they are those of the current batch, on all workers together.
        """
        return self.train.labels.unique().tolist()

    def log(self, /, **values: Value) -> None:
        """Record each value's mean by epoch. Outside `fit` it counts towards the epoch that ended last."""
        scalars = {
            name: value.detach().float().mean() if isinstance(value, Tensor) else float(value)
            for name, value in values.items()
        }
        if self._part is not None:
            self._part.logged.append(scalars)
        elif self._fitting:
            self.history.add(scalars, 1)
        else:
            self.history.add_between_epochs(scalars)

    def generator(self) -> torch.Generator:
        """A generator for a loss that draws examples. In one update, all calls on all workers give the same numbers."""
        return torch.Generator().manual_seed(self._update_seed)

    def fit(
        self,
        data: Examples | Callable[[torch.Generator], Examples],
        loss: Loss,
        optimizer: Optimizer,
        *,
        epochs: int,
        batch_size: int,
        schedule: Schedule = constant,
        augment: Augmentation = PLAIN,
        before_step: Callable[[list[Tensor]], object] | None = None,
        after_step: Callable[[], object] | None = None,
    ) -> None:
        """Minimise `loss`, which is a mean over its batch plus any terms that do not depend on the examples.

        `loss` may return a mapping of named terms, which are summed. `data` may be a function that draws each
        epoch's examples from the generator it is given. `batch_size` is the whole batch: however workers and
        micro-batches divide it, the summed gradient is the same. `before_step` receives the optimiser's parameters,
        whose gradients are then summed and unscaled, and draws the same random numbers on every worker.
        `after_step` may change the parameters in place. Under fp16, a batch whose gradients overflow is repeated
        at half the loss scale, so no update is lost.
        """
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        rates = [group["lr"] for group in optimizer.param_groups]
        self.trained.update(parameters)
        device = self.train.pool.device
        scaler = torch.amp.GradScaler(device.type, enabled=self.scale_loss)
        shared_seed = draw_seed()
        shared = torch.Generator().manual_seed(shared_seed)
        self._fitting = True
        sampler = UpdateSampler()

        def attempt(batch: Part, number: int, check: bool) -> list[tuple[Part, Terms]] | None:
            """Make one update. None if its gradients overflowed fp16, in which case nothing has changed."""
            with suppress(_Overflow), sampler.update(number, len(batch)):
                optimizer.zero_grad()
                parts = self._differentiate(batch.afresh(), loss, parameters, scaler, check)
                workers.sum_gradients(parameters)
                scaler.unscale_(optimizer)
                if self.scale_loss and not _have_finite_gradients(parameters):
                    raise _Overflow
                if before_step:
                    with seeded(batch.update.seed, device):
                        before_step(parameters)
                scaler.step(optimizer)
                scaler.update()
                if after_step:
                    with torch.no_grad():
                        after_step()
                return parts
            return None

        with uncounted(), seeded(draw_seed() + workers.rank(), device), torch.enable_grad():
            for epoch in range(epochs):
                examples = data(shared) if callable(data) else data
                per_epoch = math.ceil(len(examples) / batch_size)
                epoch_loss = torch.zeros((), device=device)
                for number, whole in enumerate(self._epoch(examples, batch_size, shared, augment), epoch * per_epoch):
                    batch = Part.of(whole, Update(shared_seed + 1 + number, augment, self.seen, self._repeats))
                    self._update_seed = batch.update.seed
                    factor = schedule(Position(number, per_epoch, epochs))
                    for group, rate in zip(optimizer.param_groups, rates, strict=True):
                        group["lr"] = rate * factor
                    while (parts := attempt(batch, number, check=number % per_epoch == 0)) is None:
                        self._lower(scaler)
                    self.last_loss = self._record(parts, [rate * factor for rate in dict.fromkeys(rates)])
                    epoch_loss += self.last_loss
                    self.updates += 1
                    run_deferred([part for part, _ in parts])
                    if self.after_update:
                        self.after_update()
                # Checked once an epoch, because reading a value makes the host wait for the device.
                if not workers.total(epoch_loss).isfinite():
                    raise Diverged(f"The loss is not finite in epoch {epoch + 1} of task {self.index + 1}. Lower lr.")
                self.history.end_epoch()
        self._fitting = False
        optimizer.zero_grad()

    def _lower(self, scaler: torch.amp.GradScaler) -> None:
        """Halve the loss scale after an overflow."""
        scaler.update()
        if scaler.get_scale() < LOWEST_LOSS_SCALE:
            raise Diverged(
                f"The gradients in task {self.index + 1} are not finite at any loss scale. Lower lr, or use "
                "`precision: bf16` or `fp32`."
            )

    def _epoch(
        self, examples: Examples, size: int, generator: torch.Generator, augment: Augmentation
    ) -> Iterator[Batch]:
        return examples.shuffled(size, generator, augment)

    def _differentiate(
        self, batch: Part, loss: Loss, parameters: list[Tensor], scaler: torch.amp.GradScaler, check: bool
    ) -> list[tuple[Part, Terms]]:
        """Leave this worker's share of the gradient on `parameters`, and return each part with its loss terms."""

        def backward(value: Tensor, further: list[Tensor]) -> None:
            scaler.scale(value).backward(inputs=[*parameters, *further])

        terms_of = partial(self._terms, loss)
        if self.micro_batch and is_divided(batch, self.micro_batch):
            if check:
                require_separable(batch, self.micro_batch, terms_of, 3e-2 if self.half_precision else 1e-4)
            return differentiate_in_parts(batch, self.micro_batch, terms_of, backward, parameters)
        terms = terms_of(batch)
        backward(weighted_total(batch, terms), [])
        return [(batch, {name: term.detach() for name, term in terms.items()})]

    def _terms(self, loss: Loss, part: Part) -> Terms:
        self._part = part
        try:
            result = loss(part)
        finally:
            self._part = None
        terms = {}
        for name, term in (result if isinstance(result, Mapping) else {"loss": result}).items():
            if isinstance(term, int | float):  # as in `"kd": distil(…) if task.index else 0`
                term = torch.full((), float(term), device=part.pool.device)
            if not isinstance(term, Tensor) or term.numel() != 1:
                found = f"has shape {tuple(term.shape)}" if isinstance(term, Tensor) else f"is {type(term).__name__}"
                raise ValueError(f"The loss term `{name}` {found}. Return one number, the mean over the batch.")
            terms[str(name)] = term.reshape(()) if term.dim() else term
        return terms

    def _record(self, parts: list[tuple[Part, Terms]], rates: list[float]) -> Tensor:
        """Add an update to the history, and return this worker's share of its loss."""
        named_rates = {"lr" if number == 1 else f"lr_{number}": rate for number, rate in enumerate(rates, 1)}
        shares = []
        for part, terms in parts:
            first, *others = terms.values()
            total, examples = sum(others, first), part.share * part.whole_size
            figures: dict[str, Tensor | float] = {"loss": total, **named_rates, **terms}
            for values in (figures, *part.logged):
                self.history.add(values, examples)
            shares.append(total if part.share == 1 else total * part.share)
        return sum(shares[1:], shares[0])


def _have_finite_gradients(parameters: list[Tensor]) -> bool:
    """Whether no gradient has overflowed. The answer makes the host wait for the device."""
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    return bool(torch.nn.utils.get_total_norm(gradients, math.inf).isfinite())
