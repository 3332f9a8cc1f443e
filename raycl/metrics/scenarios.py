"""Figures that belong to one scenario, in percent."""

from collections.abc import Sequence

import numpy as np

from raycl.metrics.accuracy import group_accuracies, mean_of_known
from raycl.metrics.transfer import Matrix


def matrix_figures(matrix: Matrix) -> dict[str, float | None]:
    """Transfer, Avg and Last as MTIL and X-TAIL define them: a mean over steps for each task, then over tasks.

    matrix[t][j] is task j's accuracy after step t. If a row stops short of the later tasks, only Last is defined.
    """
    figures = {"matrix_last": mean_of_known(matrix[-1])}
    if all(len(row) == len(matrix) for row in matrix):
        columns = list(zip(*matrix, strict=True))
        figures["matrix_avg"] = mean_of_known([mean_of_known(column) for column in columns])
        figures["matrix_transfer"] = mean_of_known(
            [mean_of_known(column[:task]) for task, column in enumerate(columns)]
        )
    return figures


def few_shot_figures(by_class: Sequence[float | None], base: int) -> dict[str, float | None]:
    """The mean recall of the first `base` classes and of the later ones, and the harmonic mean of the two."""
    old, new = mean_of_known(by_class[:base]), mean_of_known(by_class[base:])
    figures = {"base_accuracy": old, "new_accuracy": new}
    if old is not None and new is not None:
        figures["harmonic_mean"] = 2 * old * new / (old + new) if old + new else 0.0
    return figures


def long_tail_figures(images_N: np.ndarray, correct_N: np.ndarray) -> dict[str, float | None]:
    """The accuracy on classes with over 100, 20 to 100, and under 20 training images (Liu et al., CVPR 2019).

    `images_N` gives each test image's class's number of training images.
    """
    few, medium, many = group_accuracies(np.digitize(images_N, [20, 101]), correct_N, 3)
    return {"many_accuracy": many, "medium_accuracy": medium, "few_accuracy": few}
