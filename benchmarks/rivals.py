"""One of aeon's fast classifiers, on one core. Prints its score and processor seconds as JSON.

aeon needs other versions of NumPy and SciPy than spdnas, so this runs in an environment of its own.
"""

import json
import sys
import time

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket, MultiRocket
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

# Leave-one-out tuning takes time with the cube of the samples, which would be unfair to them.
MOST_TUNED = 4000


def standardised(transformer, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaler = StandardScaler(copy=False)
    features = scaler.fit_transform(transformer.fit_transform(train))
    return features, scaler.transform(transformer.transform(test))


def ridge_score(features, labels, tested, truth, metric: str) -> float:
    some = np.random.default_rng(0).permutation(len(labels))[:MOST_TUNED]
    tuned = RidgeCV if metric == "r2" else RidgeClassifierCV
    ridge = tuned(np.logspace(-1, 6, 15)).fit(features[some], labels[some])
    if len(some) < len(labels):
        ridge = (Ridge if metric == "r2" else RidgeClassifier)(ridge.alpha_, copy_X=False).fit(
            features, labels
        )
    if metric == "auc":
        return roc_auc_score(truth, ridge.decision_function(tested))
    return ridge.score(tested, truth)


def minirocket(train, labels, test, truth, metric: str) -> float:
    features, tested = standardised(MiniRocket(random_state=0, n_jobs=1), train, test)
    return ridge_score(features, labels, tested, truth, metric)


def multirocket_hydra(train, labels, test, truth, metric: str) -> float:
    """The features of `MultiRocketHydraClassifier`, with the ridge that MiniRocket gets."""
    import torch
    from aeon.classification.convolution_based._hydra import _SparseScaler
    from aeon.transformations.collection.convolution_based import HydraTransformer

    hydra, scaler = HydraTransformer(random_state=0, n_jobs=1).fit(train), _SparseScaler()

    def counts(X: np.ndarray) -> torch.Tensor:
        """In batches that stay in cache."""
        return torch.cat([hydra.transform(some) for some in np.array_split(X, len(X) // 32 + 1)])

    features, tested = standardised(MultiRocket(random_state=0, n_jobs=1), train, test)
    features = np.hstack([scaler.fit_transform(counts(train)), features], dtype=np.float32)
    tested = np.hstack([scaler.transform(counts(test)), tested], dtype=np.float32)
    return ridge_score(features, labels, tested, truth, metric)


def quant(train, labels, test, truth, metric: str) -> float:
    from aeon.classification.interval_based import QUANTClassifier

    fitted = QUANTClassifier(random_state=0).fit(train, labels)
    if metric == "auc":
        return roc_auc_score(truth, fitted.predict_proba(test)[:, 1])
    return fitted.score(test, truth)


def main(name: str, path: str, metric: str) -> None:
    rival = {method.__name__: method for method in (minirocket, multirocket_hydra, quant)}[name]

    def score(X: np.ndarray, y: np.ndarray, test: np.ndarray, metric: str) -> float:
        # Their kernels add channels up, so they need them on one scale.
        X = (X - X[~test].mean((0, 2), keepdims=True)) / X[~test].std((0, 2), keepdims=True)
        return 100 * rival(X[~test], y[~test], X[test], y[test], metric)

    with threadpool_limits(1), np.load(path) as data:
        score(data["X"][:40], np.arange(40) % 2, np.arange(40) > 30, "accuracy")  # numba compiles
        started = time.process_time()
        found = score(data["X"], data["y"], data["split"] == "test", metric)
    print(json.dumps({"score": found, "seconds": time.process_time() - started}))


if __name__ == "__main__":
    main(*sys.argv[1:])
