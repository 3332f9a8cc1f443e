"""Keep test images out of training, where the given splits share some."""

from dataclasses import replace

import numpy as np

from raycl.data.cautions import caution
from raycl.data.dataset import Dataset
from raycl.errors import InputError, some

NOTED_SHARE, PUBLISHED_SHARE = 0.01, 0.1
"""Published splits share a few images. The report says so above the first share of the test set. A copy of a
benchmark that exceeds the second is taken to have been split by its user."""


def without_test_copies(dataset: Dataset, test_digests: np.ndarray, name: str) -> Dataset:
    """Drop the training examples that have one of these digests. A published split stays as it is."""
    train, is_copy = dataset.train, np.isin(dataset.train.digests, test_digests)
    if not is_copy.any():
        return dataset
    leaked = int(np.isin(dataset.test.digests, train.digests).sum())
    if dataset.has_published_split and leaked <= PUBLISHED_SHARE * len(dataset.test):
        if leaked > NOTED_SHARE * len(dataset.test):
            caution(
                f"{name} is used as published, with {leaked:,} of its {len(dataset.test):,} test images in training "
                "too. `raycl check` names them."
            )
        return dataset
    kept, faults = train.take(np.flatnonzero(~is_copy)), dataset.faults
    if emptied := [dataset.classes[label] for label in np.setdiff1d(train.labels, kept.labels)]:
        message = f"every training image of these classes is a test image too: {some(emptied)}. Add others."
        faults += (InputError(message, "root"),)
    caution(
        f"{name}: {is_copy.sum():,} of {len(train):,} training images are left out, because they are test images too. "
        "`raycl check` names them."
    )
    return replace(dataset, train=kept, left_out=train.take(np.flatnonzero(is_copy)), faults=faults)
