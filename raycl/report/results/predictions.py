"""What `predictions: true` stores, as data frames: accuracy by class, class confusion, and each image's answer."""

import logging

import numpy as np
import pandas as pd

from raycl.errors import Damaged
from raycl.report.results.frames import STEP, each_step, with_columns
from raycl.report.results.stored import StoredSweep

logger = logging.getLogger(__name__)


def classes_frame(results: StoredSweep) -> pd.DataFrame:
    """A row for each final run, step and class with test images."""
    rows = [
        {**place, "class": name, "accuracy": accuracy}
        for _, run, step, place in each_step(results)
        if run.description
        for name, accuracy in zip(run.description.classes, step.details.get("class_accuracy", []), strict=False)
        if accuracy is not None
    ]
    return with_columns(pd.DataFrame(rows), [*STEP, "class", "accuracy", "backbone"])


def confusion_frame(results: StoredSweep) -> pd.DataFrame:
    """After each run's last step: a row for each pair of true and predicted class that occurs."""
    rows = [
        {**place, "class": run.description.classes[true], "predicted": run.description.classes[given], "images": count}
        for _, run, step, place in each_step(results)
        if run.description
        for true, given, count in step.details.get("class_confusion", [])
    ]
    return with_columns(pd.DataFrame(rows), [*STEP, "class", "predicted", "images", "backbone"])


def predictions_frame(results: StoredSweep) -> pd.DataFrame:
    """After each run's last step: a row for each test image."""
    frames = []
    for cell, run, step, place in each_step(results):
        if not (step.step == cell.row.tasks and step.predictions and run.files and run.description):
            continue
        try:
            arrays = run.files.get_arrays(step.predictions)
        except Damaged as error:
            logger.warning(f"predictions.csv lacks {cell.title}, seed {run.record.seed}: {error}.")
            continue
        names = np.array(run.description.classes, dtype=object)
        columns = {"image": arrays["image"], "task": arrays["task"], "class": names[arrays["label"]]}
        columns |= {"predicted": names[arrays["predicted"]], "confidence": arrays["confidence"]}
        frames.append(with_columns(pd.DataFrame(place | columns), [*STEP, *columns]))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
