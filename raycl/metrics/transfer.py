"""What later tasks did to earlier ones, in points. matrix[t][j] is task j's accuracy after learning task t."""

from collections.abc import Sequence

import numpy as np

from raycl.metrics.accuracy import mean_of_known

Matrix = Sequence[Sequence[float | None]]


def backward_transfer(matrix: Matrix) -> float | None:
    return mean_of_known([history[-1] - history[0] for history in _histories(matrix)])


def forgetting(matrix: Matrix) -> float | None:
    return mean_of_known([max(history[:-1]) - history[-1] for history in _histories(matrix)])


def mean_angle(cosines: np.ndarray) -> float:
    """The mean angle in degrees by which learning has turned each class's text feature from its images."""
    return float(np.degrees(np.arccos(cosines.clip(-1, 1))).mean())


def text_drift(now_CD: np.ndarray, then_CD: np.ndarray, images_C: np.ndarray) -> float:
    """The angle in degrees between one image's class text now and another's then, as in CLAP's code. It is averaged
    over all pairs of images. Most pairs are of two classes, so it is not 0 where nothing has moved."""
    now_CD, then_CD = (text_CD / np.linalg.norm(text_CD, axis=1, keepdims=True) for text_CD in (now_CD, then_CD))
    share_C = images_C / images_C.sum()
    return float(share_C @ np.degrees(np.arccos((now_CD @ then_CD.T).clip(-1, 1))) @ share_C)


def _histories(matrix: Matrix) -> list[list[float]]:
    """Each earlier task's accuracies, from the step that learned it until now."""
    columns = ([row[task] for row in matrix[task:]] for task in range(len(matrix) - 1))
    return [known for column in columns if (known := [value for value in column if value is not None])]
