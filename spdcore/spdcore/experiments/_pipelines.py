"""The pipelines that are usual in the field, as published: with the usual constants, and untuned.

Each learns from signals (samples, rows, steps), and gives a function from signals to probabilities.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdcore.data import (
    ESTIMATORS,
    Array,
    Floats,
    Part,
    PreparedData,
    Rows,
    chunks,
    fast_length,
    power_gains,
    some_of,
)
from spdcore.errors import SettingsError
from spdcore.geometry import frechet_mean
from spdcore.linalg import invsqrtm, moments
from spdcore.models import tangent_vectors
from spdcore.tasks import class_probabilities

Answerer = Callable[[Array], Floats]

_XDAWN_FILTERS, _MOST_XDAWN_ROWS, _CSP_PAIRS = 4, 32, 2
_CSP_EDGES, _CSP_ORDER = range(4, 41, 4), 4
_RIDGE, _MOST_AVERAGED = 1e-6, 500
# Correlations are no probabilities. This only spreads them, and changes no answer.
_CORRELATION_SCALE = 10


def of_estimator(estimator: Any, data: PreparedData, train: Part, test: Part) -> Floats:
    """The answers of a scikit-learn estimator, which gets the samples as they were read and cut."""
    from sklearn.base import clone

    X = data.dataset.X
    if (target := data.target) is None:
        return _fitted(clone(estimator), X[train.indices], train.labels, data)(X[test.indices])
    model = clone(estimator).fit(X[train.indices], target.mean + target.scale * train.labels)
    return np.asarray(model.predict(X[test.indices]), np.float64).reshape(-1, 1)


def xdawn(signals: Array, labels: Rows, data: PreparedData) -> Answerer:
    """Covariances of each trial under the classes' responses (Barachant and Congedo, 2014)."""
    from sklearn.linear_model import LogisticRegression  # It takes a second to import.

    noise = regular(_covariance(signals))
    count = max(1, min(_XDAWN_FILTERS, _MOST_XDAWN_ROWS // data.outputs))
    filters, responses = [], []
    for label in np.unique(labels):
        response = signals[labels == label].mean(axis=0)
        vectors = _eigenvectors(np.atleast_2d(np.cov(response)), noise)[:, ::-1][:, :count]
        filters.append((vectors / np.linalg.norm(vectors, axis=0)).T)
        responses.append(filters[-1] @ response)
    spatial, above = np.concatenate(filters), np.concatenate(responses)

    def matrices(trials: Array) -> Tensor:
        rows = [np.broadcast_to(above, (len(trials), *above.shape)), spatial @ trials]
        return torch.from_numpy(ESTIMATORS["oas"](np.concatenate(rows, axis=1)))

    def vectors_of(trials: Array) -> Array:
        batches = (matrices(trials[part]) for part in chunks(len(trials), above.size))
        return np.concatenate([tangent_vectors(whitener @ x @ whitener) for x in batches])

    averaged = matrices(signals[some_of(np.arange(len(signals)), _MOST_AVERAGED)])
    whitener = invsqrtm(frechet_mean(averaged, tolerance=1e-3))
    answer = _fitted(LogisticRegression(max_iter=1000), vectors_of(signals), labels, data)
    return lambda trials: answer(vectors_of(trials))


def csp_bands(rate: float | None) -> tuple[tuple[float, float], ...]:
    """Those of 4 Hz from 4 to 40 Hz that a signal of this rate can hold."""
    return tuple(band for band in itertools.pairwise(_CSP_EDGES) if band[1] < (rate or 0) / 2)


def filter_bank_csp(signals: Array, labels: Rows, data: PreparedData) -> Answerer:
    """Ang et al. (2008): in each band, each class against the rest; then shrinkage LDA."""
    rate, classes = data.preprocessor.record.settings.signal.sampling_rate, np.unique(labels)
    if rate is None or not (bands := csp_bands(rate)):
        raise SettingsError(
            "rival: filter-bank CSP takes bands from 4 Hz up, so it needs a sampling rate above "
            "16 Hz; save it as `sampling_rate`, or set data.signal.sampling_rate"
        )

    length = fast_length(2 * signals.shape[-1])
    gains = torch.tensor(power_gains(bands, rate, _CSP_ORDER, length)[:, : length // 2 + 1])
    gains[gains < 1e-4 * gains.amax(1, keepdim=True)] = 0  # Those frequencies then cost nothing.
    gains = gains.repeat_interleave(2, 1)

    def matrices(trials: Array) -> Iterator[tuple[slice, Tensor]]:
        """Batches (samples, bands, rows, rows) of the filtered signals' products, by Parseval."""
        for part in chunks(len(trials), trials[0].size // 2):
            some = torch.from_numpy(trials[part])
            spectra = torch.view_as_real(torch.fft.rfft(some - some.mean(-1, keepdim=True), length))
            yield (
                part,
                moments(spectra.flatten(2)[:, None].expand(-1, len(bands), -1, -1), gains=gains),
            )

    def filters_of(label: int) -> Array:
        """(bands, rows, filters)"""
        inside = sums[label] / sizes[label]
        rest = (sums.sum(0) - sums[label]) / (len(labels) - sizes[label])
        vectors = [_eigenvectors(a, regular(a + b)) for a, b in zip(inside, rest, strict=True)]
        return np.delete(vectors, np.s_[_CSP_PAIRS:-_CSP_PAIRS], axis=2)

    def features(trials: Array) -> Array:
        powers = [
            torch.einsum("sbij,bjf->bsif", x, filters).mul_(filters[:, None]).sum(2)
            for _, x in matrices(trials)
        ]
        return torch.cat(powers, 1).clamp_min(1e-300).log().transpose(0, 1).flatten(1).numpy()

    sizes, rows = np.bincount(labels), signals.shape[1]
    totals = torch.zeros(len(sizes), len(bands), rows, rows, dtype=torch.float64)
    for part, batch in matrices(signals):
        totals.index_add_(0, torch.tensor(labels[part]), batch)
    sums, contrasted = totals.numpy(), classes[:1] if len(classes) == 2 else classes
    filters = torch.from_numpy(np.concatenate([filters_of(k) for k in contrasted], axis=2))
    answer = shrinkage_lda(features(signals), labels, data.outputs)
    return lambda trials: answer(features(trials))


def shrinkage_lda(features: Floats, labels: Rows, outputs: int) -> Answerer:
    """Linear discriminant analysis, with Ledoit and Wolf's estimate on standardised features."""
    classes, sizes = np.unique(labels, return_counts=True)
    priors, pooled, means = sizes / len(labels), np.zeros((features.shape[1],) * 2), []
    for label, prior in zip(classes, priors, strict=True):
        members = features[labels == label]
        spreads = np.where((spreads := members.std(axis=0)) > 1e-12, spreads, 1)
        pooled += (
            prior * np.outer(spreads, spreads) * ESTIMATORS["ledoit_wolf"]((members / spreads).T)
        )
        means.append(members.mean(axis=0))
    pooled += (1e-12 * np.trace(pooled) / len(pooled) or 1) * np.eye(len(pooled))
    centre = features.mean(axis=0)
    slopes = np.linalg.solve(pooled, (offsets := np.array(means) - centre).T)
    biases = np.log(priors) - (offsets * slopes.T).sum(axis=1) / 2

    def answer(tested: Array) -> Floats:
        scores = np.full((len(tested), outputs), -np.inf)
        scores[:, classes] = (tested - centre) @ slopes + biases
        return class_probabilities(scores)

    return answer


def templates(signals: Array, labels: Rows, data: PreparedData) -> Answerer:
    """The correlation with each class's mean, on the source in which the means are strongest."""
    signals, classes = signals - signals.mean(axis=-1, keepdims=True), np.unique(labels)
    means = np.array([signals[labels == label].mean(axis=0) for label in classes])
    evoked, whole = _covariance(means), _covariance(signals)
    spatial = _eigenvectors(evoked, regular(whole))[:, -1]

    def unit_sources(trials: Array) -> Array:
        sources = spatial @ (trials - trials.mean(axis=-1, keepdims=True))
        return np.asarray(sources / np.linalg.norm(sources, axis=-1, keepdims=True).clip(1e-300))

    def answer(trials: Array) -> Floats:
        scores = np.full((len(trials), data.outputs), -np.inf)
        scores[:, classes] = _CORRELATION_SCALE * unit_sources(trials) @ unit_sources(means).T
        return class_probabilities(scores)

    return answer


PIPELINES: dict[str, Callable[[Array, Rows, PreparedData], Answerer]] = {
    "xdawn": xdawn,
    "filter_bank_csp": filter_bank_csp,
    "templates": templates,
}


def _covariance(signals: Array) -> Array:
    """Of the rows, over the steps of all signals."""
    mean = signals.mean(axis=(0, 2))[:, None]
    batches = (signals[part] - mean for part in chunks(len(signals), signals[0].size))
    return np.asarray(sum((x @ x.mT).sum(axis=0) for x in batches) / (signals[:, 0].size - 1))


def _eigenvectors(matrix: Array, metric: Array) -> Array:
    """The columns v with A v = λ B v and vᵀ B v = 1, by rising λ. SciPy is slow to import."""
    whitener = np.linalg.inv(np.linalg.cholesky(metric))
    return np.asarray(whitener.T @ np.linalg.eigh(whitener @ matrix @ whitener.T).eigenvectors)


def regular(matrix: Array) -> Array:
    matrix = np.atleast_2d(matrix)
    return np.asarray(matrix + _RIDGE * np.trace(matrix) / len(matrix) * np.eye(len(matrix)))


def _fitted(model: Any, features: Array, labels: Rows, data: PreparedData) -> Answerer:
    """A scikit-learn classifier, with a probability for each of the data's classes."""
    model.fit(features, labels)

    def answer(tested: Array) -> Floats:
        answers, known = np.zeros((len(tested), data.outputs)), np.unique(labels)
        if hasattr(model, "predict_proba"):
            answers[:, known] = model.predict_proba(tested)
        elif hasattr(model, "decision_function"):
            margins = model.decision_function(tested)
            answers[:, known] = class_probabilities(
                np.c_[0 * margins, margins] if margins.ndim == 1 else margins
            )
        else:
            answers[np.arange(len(tested)), model.predict(tested)] = 1
        return answers

    return answer
