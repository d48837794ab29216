"""Tests against chance and between methods."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spdcore.spec import HeldOutPredictions

LEVEL = 0.05
# Folds that learn from each other's test samples agree by luck together. For a model that is
# linear in the labels, that doubles the variance of their sum.
_SHARED_TRAINING = 2


class Agreement(NamedTuple):
    """How far answers follow the labels, and its variance if the labels were shuffled."""

    excess: float
    variance: float


def agreement(own: HeldOutPredictions, by_rank: bool) -> Agreement:
    """A sum over the samples of label × answer, whose moments under shuffling are exact (Hoeffding,
    1951). It rises with the fold's correlation, AUC or balanced accuracy."""
    from scipy.stats import rankdata

    truth, predicted = np.array(own.truth), np.array(own.predicted)
    if truth.dtype.kind == "f":
        labels, answers = (
            ((each - each.mean()) / (each.std() or 1))[:, None] for each in (truth, predicted)
        )
    else:
        classes = np.unique(truth)
        labels, answers = (1.0 * (each[:, None] == classes) for each in (truth, predicted))
        if by_rank:
            confidence = np.array(own.confidence)[:, None]
            answers = rankdata(np.where(answers, confidence, 1 - confidence), axis=0) / len(truth)
        labels = labels / labels.mean(axis=0)
    labels, answers = labels - labels.mean(axis=0), answers - answers.mean(axis=0)
    variance = ((labels.T @ labels) * (answers.T @ answers)).sum() / max(1, len(truth) - 1)
    return Agreement(float((labels * answers).sum()), float(variance))


def p_against_chance(folds: Sequence[Agreement]) -> float:
    """One-sided, by the normal approximation."""
    variance = sum(own.variance for own in folds) * (_SHARED_TRAINING if len(folds) > 1 else 1)
    if variance < 1e-12:
        return 1.0
    return math.erfc(sum(own.excess for own in folds) / math.sqrt(2 * variance)) / 2


def p_signed_ranks(differences: Sequence[float]) -> float:
    from scipy.stats import wilcoxon

    rounded = np.round(differences, 12)  # So that equal scores tie.
    return float(wilcoxon(rounded).pvalue) if rounded.any() else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return list(map(float, raised.clip(max=1)[np.argsort(order)]))
