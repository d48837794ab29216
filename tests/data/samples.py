"""Small random data sets, and the yardsticks that the tests judge by."""

import numpy as np

from spdcore.data import Dataset, prepare
from spdcore.spec import DataSettings


def settings(**values):
    return DataSettings.model_validate(values)


def two_classes(count=60, channels=5, steps=80, seed=0):
    """Signals and labels. The second class has a stronger first source."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 2
    sources = rng.normal(size=(count, channels, steps))
    sources[:, 0] *= 1 + y[:, None]
    mixing = np.eye(channels) + 0.3 * rng.normal(size=(channels, channels))
    return mixing @ sources, np.array(["left", "right"])[y]


def covariances(signals):
    matrices = np.array([np.cov(signal) for signal in signals])
    return (matrices + matrices.conj().mT) / 2


def prepared(X, y, *, groups=None, split=None, rate=None, seed=0, **values):
    dataset = Dataset.from_arrays(X, y, groups=groups, split=split, sampling_rate=rate)
    return prepare(dataset, settings(**values), seed)


def everything(part):
    return part.matrices(np.arange(len(part)))


def mentions(texts, *words):
    """Whether one of the texts has all of the words."""
    return any(all(word in text for word in words) for text in texts)


def tangent_accuracy(data):
    """Logistic regression in pyRiemann's tangent space, fitted on train and val."""
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    seen = data.train + data.val
    model = make_pipeline(TangentSpace(), LogisticRegression(max_iter=1000))
    model.fit(everything(seen)[:, 0], seen.labels)
    return model.score(everything(data.test)[:, 0], data.test.labels)
