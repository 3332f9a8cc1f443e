"""How small a stream's classes are, for the defaults that depend on it."""

from collections.abc import Sequence
from statistics import median


def images_per_class(task_sizes: Sequence[int], task_examples: Sequence[int]) -> float:
    """In the median task that brings new classes. So one large base task does not hide the few-shot ones after it."""
    return median(examples / size for size, examples in zip(task_sizes, task_examples, strict=True) if size)
