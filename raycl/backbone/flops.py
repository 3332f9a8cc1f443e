"""Count the floating-point operations of products, convolutions, attention and factorisations while a method learns.

A multiply-add counts as two. Counting slows every operation, so `UpdateSampler` counts only some of a fit's updates.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

aten = torch.ops.aten
Shape = torch.Size


def _attention(query: Shape, key: Shape, value: Shape, *_: Any, **__: Any) -> int:
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def _cubic(factor: float) -> Any:
    return lambda matrix, *_, **__: round(factor * math.prod(matrix) * min(matrix[-2:]))


FURTHER_FORMULAS = {
    aten.addmm_: lambda _, left, right, *rest, **options: 2 * math.prod(left) * right[-1],
    aten._scaled_dot_product_flash_attention_for_cpu: _attention,
    aten._scaled_dot_product_flash_attention_for_cpu_backward: lambda _, *parts, **__: 5 * _attention(*parts) // 2,
    aten.linalg_cholesky_ex: _cubic(1 / 3),
    aten.linalg_inv_ex: _cubic(2),
    aten.linalg_qr: _cubic(2),
    aten._linalg_eigh: _cubic(9),
    aten._linalg_svd: _cubic(21),
    aten.cholesky_solve: lambda right, factor, *_, **__: 2 * math.prod(right) * factor[-1],
    aten.linalg_solve_triangular: lambda matrix, right, *_, **__: math.prod(right) * matrix[-1],
}
"""FLOPs of the operations that torch's counter lacks. The factorisations' leading terms are Golub and Van Loan's."""


class _NoModules:
    """Takes the place of the counter's breakdown by module, whose hooks break `torch.autograd.grad` in a method."""

    parents = {"Global"}

    def __enter__(self) -> None: ...

    def __exit__(self, *_: object) -> None: ...


class Tally:
    def __init__(self) -> None:
        self.total = 0
        self._running: ExitStack | None = None

    def start(self) -> None:
        counter = FlopCounterMode(display=False, custom_mapping=FURTHER_FORMULAS)
        counter.mod_tracker = _NoModules()  # type: ignore[assignment]
        self._running = ExitStack()
        self._running.enter_context(torch.compiler.set_stance("force_eager"))
        self._running.enter_context(counter)
        self._running.callback(lambda: self.add(counter.get_total_flops()))

    def add(self, flops: int) -> None:
        self.total += flops

    def stop(self) -> bool:
        """Returns whether it was counting."""
        running, self._running = self._running, None
        if running:
            running.close()
        return running is not None


_tallies: list[Tally] = []


@contextmanager
def counting() -> Iterator[Tally]:
    _tallies.append(tally := Tally())
    tally.start()
    try:
        yield tally
    finally:
        _tallies.pop().stop()


@contextmanager
def uncounted() -> Iterator[None]:
    was_counting = bool(_tallies) and _tallies[-1].stop()
    try:
        yield
    finally:
        if was_counting:
            _tallies[-1].start()


class UpdateSampler:
    """Counts updates 0, 1, 2, 4, 8, … and the first of each batch size. Any other costs what the last of its size did.

    It is used inside `uncounted`, and does nothing unless a caller is `counting`.
    """

    def __init__(self) -> None:
        self._cost_by_size: dict[int, int] = {}

    @contextmanager
    def update(self, number: int, size: int) -> Iterator[None]:
        if _tallies and (size not in self._cost_by_size or number.bit_count() <= 1):
            with counting() as tally:
                yield
            self._cost_by_size[size] = tally.total
        else:
            yield
        if _tallies:
            _tallies[-1].add(self._cost_by_size[size])
