"""A memory that holds a uniform sample of all the training examples that it was offered. B: batch."""

import random

import torch
from torch import Tensor, nn

from raycl.blocks.memory import KeptExamples
from raycl.learning import workers
from raycl.learning.examples import Batch
from raycl.learning.parts import Part

Offer = tuple[Part, dict[str, Tensor]]
"""A part of a batch, and the tensors to keep with its examples."""


class Reservoir(KeptExamples):
    """Reservoir sampling (Vitter, 1985), as in ER and DER++. Call `offer` and `draw` inside a loss.

    Neither depends on how workers and micro-batches divide a batch.
    """

    offered: Tensor

    def __init__(self, total: int, per_class: int | None = None) -> None:
        """With `per_class`, it has room for that many times the seen classes, in place of `total`."""
        super().__init__(total, per_class)
        self.register_buffer("offered", torch.tensor(0))
        self.extras = nn.Module()
        """The tensors kept with the examples, as buffers with an entry for each of `rows`."""

    def offer(self, batch: Batch, **extras: Tensor) -> None:
        """After this update, each of the batch's examples may be kept, with its row of each of `extras`.

        If an extra grows wider, as logits do with each task, the stored rows are padded with zeros.
        """
        for name, values in extras.items():
            if values.dim() == 0 or len(values) != len(batch):
                raise ValueError(f"`{name}` has shape {tuple(values.shape)}, and needs a row for each example.")
        if not (part := _training(batch)).update.repeats:
            part.defer(self._admit, {name: values.detach().clone() for name, values in extras.items()})

    def draw(self, batch: Batch) -> tuple[Batch, dict[str, Tensor]]:
        """As many kept examples as the batch has, augmented as it is, and their extras. Each call draws afresh.

        No example is drawn twice in a call, unless the batch is larger than the memory.
        """
        part = _training(batch)
        if not self.size:
            raise ValueError("The reservoir is empty until the first update ends. Draw only `if reservoir.size`.")
        part.draws += 1
        generator = torch.Generator().manual_seed(random.Random(f"{part.update.seed} {part.draws}").getrandbits(32))
        positions_B = torch.arange(part.start, part.start + len(part))
        slots_B = torch.randperm(self.size, generator=generator)[positions_B % self.size]
        seeds_B = torch.randint(2**31, (part.whole_size,), generator=generator)[positions_B]
        pool, augment, rows_B = part.pool, part.update.augment, self.rows[slots_B]
        loaded = None
        if augment.crop and pool.loader:
            draws = list(zip(rows_B.tolist(), seeds_B.tolist(), strict=True))
            loaded = next(pool.loader.batches([draws], augment.crop))
        drawn = Batch(pool, rows_B, seeds_B % 2 == 1 if augment.flip else None, augment.crop, loaded)
        slots_B = slots_B.to(pool.device, non_blocking=True)
        return drawn, {name: values[slots_B] for name, values in self.extras.named_buffers()}

    def _admit(self, offers: list[Offer]) -> None:
        """Sample from what this worker's parts of a batch offered, and what the other workers' did."""
        rows_B, extras = _of_all_workers(offers)
        update, device = offers[0][0].update, offers[0][0].pool.device
        room = self.per_class * update.seen_classes if self.per_class else self.total
        chance, size, offered = random.Random(update.seed), self.size, int(self.offered)
        chosen: dict[int, int] = {}  # for a slot, the position in the batch of the example that ends up there
        for position in range(len(rows_B)):
            slot = size if size < room else chance.randrange(offered + position + 1)
            if slot < room:
                chosen[slot], size = position, max(size, slot + 1)
        self.offered = self.offered + len(rows_B)
        slots, positions = (torch.tensor(list(indices), dtype=torch.long) for indices in (chosen, chosen.values()))
        self.rows = _padded(self.rows, [size]).index_put((slots,), rows_B[positions])
        slots, positions = (indices.to(device, non_blocking=True) for indices in (slots, positions))
        stored = dict(self.extras.named_buffers())
        for name in dict.fromkeys([*stored, *extras]):
            kept = stored[name] if name in stored else extras[name][:0]
            new = extras[name] if name in extras else kept.new_zeros(len(rows_B), *kept.shape[1:])
            shape = [max(sizes) for sizes in zip(kept.shape[1:], new.shape[1:], strict=True)]
            kept = _padded(kept, [size, *shape])
            kept.index_copy_(0, slots, _padded(new, [len(new), *shape])[positions])
            self.extras.register_buffer(name, kept)


def _of_all_workers(offers: list[Offer]) -> tuple[Tensor, dict[str, Tensor]]:
    """The whole batch's rows and extras."""
    by_start = {part.start: (part.rows, extras) for part, extras in offers}
    if workers.count() > 1:
        sent = {at: (rows, {name: extras[name].cpu() for name in extras}) for at, (rows, extras) in by_start.items()}
        by_start = {at: offer for theirs in workers.from_all(sent) for at, offer in theirs.items()}
    rows, by_part = zip(*(by_start[start] for start in sorted(by_start)), strict=True)
    device = offers[0][0].pool.device
    return torch.cat(rows), {name: torch.cat([extras[name] for extras in by_part]).to(device) for name in by_part[0]}


def _training(batch: Batch) -> Part:
    if not isinstance(batch, Part):
        raise TypeError("A reservoir takes the batch that `task.fit` gave the loss.")
    return batch


def _padded(values: Tensor, shape: list[int]) -> Tensor:
    if list(values.shape) == shape:
        return values
    padded = values.new_zeros(shape)
    padded[tuple(map(slice, values.shape))] = values
    return padded
