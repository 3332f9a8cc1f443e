"""Paired tests of one row against another: over seeds, and over test images."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from raycl.metrics.answers import unpack_answers
from raycl.report.results.stored import Cell

CONFIDENCE = 0.95


class SeedTest(NamedTuple):
    p: float
    low: float
    high: float
    """The ends of Student's interval for the mean difference."""


def over_seeds(differences: Sequence[float]) -> SeedTest | None:
    """The two-sided paired t test. None unless the differences vary by more than rounding."""
    if not differences or max(differences) - min(differences) <= 1e-9:
        return None
    from scipy.stats import ttest_1samp

    result = ttest_1samp(differences, 0)
    return SeedTest(float(result.pvalue), *map(float, result.confidence_interval(CONFIDENCE)))


def over_images(cell: Cell, base: Cell) -> float | None:
    """The two-sided p-value for the rows' answers after the last task, summed over the seeds that both finished.

    None if a run was stored without its answers, or the runs were not all scored on the same images.
    """
    ours, theirs = ({run.record.seed: run.steps[-1].details.get("answers") for run in c.finished} for c in (cell, base))
    pairs = [(answers, theirs[seed]) for seed, answers in ours.items() if seed in theirs]
    everything = [answers for pair in pairs for answers in pair]
    if None in everything or len({answers["images"] for answers in everything if answers}) != 1:
        return None
    return sign_flip_test(np.sum([unpack_answers(a) - unpack_answers(b) for a, b in pairs if a and b], axis=0))


def sign_flip_test(differences: np.ndarray) -> float:
    """The exact chance of a sum this far from zero if each whole-number difference had a random sign.

    With differences of −1, 0 and 1, as from one seed, it is McNemar's exact test.
    """
    from scipy.stats import binom

    chances = np.ones(1)  # of each sum of the positive differences
    for size, count in zip(*np.unique(np.abs(differences[differences != 0]), return_counts=True), strict=True):
        of_size = np.zeros(size * count + 1)
        of_size[::size] = binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, of_size)
    smaller_side = min(differences[differences > 0].sum(), -differences[differences < 0].sum())
    return min(1.0, 2 * float(chances[: smaller_side + 1].sum()))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, over the p-values that exist."""
    known = sorted(p for p in p_values if p is not None)
    corrected = accumulate((min(1.0, (len(known) - rank) * p) for rank, p in enumerate(known)), max)
    by_value = dict(zip(known, corrected, strict=True))
    return [None if p is None else by_value[p] for p in p_values]
