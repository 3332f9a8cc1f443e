"""Whether a model knows what it does not know. Figures are in percent."""

import numpy as np

BINS = 15


def reliability(confidence: np.ndarray, correct: np.ndarray) -> dict[str, list[float]]:
    """The count, mean confidence and accuracy of each of 15 equal bins, which include their upper edges."""
    bins = np.clip(np.ceil(confidence * BINS).astype(int) - 1, 0, BINS - 1)
    count = np.bincount(bins, minlength=BINS)

    def mean(values: np.ndarray) -> list[float]:
        return (100 * np.bincount(bins, values, BINS) / np.maximum(count, 1)).tolist()

    return {"count": count.tolist(), "confidence": mean(confidence), "accuracy": mean(correct)}


def calibration_error(bins: dict[str, list[float]]) -> float:
    return float(np.average(np.abs(np.subtract(bins["confidence"], bins["accuracy"])), weights=bins["count"]))


def novelty_detection(familiarity: np.ndarray, seen: np.ndarray) -> dict[str, float]:
    """How well `familiarity` tells images of seen classes, the positives, from those of future ones."""
    from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

    false_rate, recall, _ = roc_curve(seen, familiarity, drop_intermediate=False)
    return {
        "novelty_auroc": 100 * float(roc_auc_score(seen, familiarity)),
        "novelty_aupr": 100 * float(average_precision_score(seen, familiarity)),
        "novelty_fpr95": 100 * float(false_rate[np.searchsorted(recall, 0.95)]),
    }
