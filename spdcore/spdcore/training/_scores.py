"""Scores of predictions against labels."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from spdcore.spec import Scores


def score(labels: NDArray[np.int64], predicted: NDArray[np.int64], classes: int) -> Scores:
    """The label −1, of a class that training never saw, is a miss outside the confusion matrix."""
    hits = labels == predicted
    interval = binomtest(int(hits.sum()), len(labels)).proportion_ci(method="wilson")
    known = labels >= 0
    confusion = np.zeros((classes, classes), dtype=np.int64)
    np.add.at(confusion, (labels[known], predicted[known]), 1)
    return Scores(
        samples=len(labels),
        accuracy=float(hits.mean()),
        accuracy_interval=(interval.low, interval.high),
        balanced_accuracy=float(np.mean([hits[labels == k].mean() for k in np.unique(labels)])),
        confusion=confusion.tolist(),
    )
