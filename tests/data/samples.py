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


def doppler_pair(count=120, steps=100):
    """Noisy tones whose classes differ only in the sign of the frequency."""
    rng = np.random.default_rng(1)
    sign = np.tile([1, -1], count // 2)
    phase = sign[:, None] * rng.uniform(0.1, 0.15, (count, 1)) * np.arange(steps)
    noise = rng.normal(size=(count, steps, 2)) @ [1, 1j]
    return np.exp(2j * np.pi * (phase + rng.uniform(size=(count, 1)))) + 0.5 * noise, sign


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


def tangent_accuracy(data, tuned=False):
    """Logistic regression in pyRiemann's tangent space, fitted and tuned on train and val."""
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, GroupKFold

    seen = data.train + data.val
    space, model = TangentSpace(), LogisticRegression(max_iter=1000)
    if tuned:
        folds = GroupKFold(3).split(seen.labels, groups=seen.groups)
        model = GridSearchCV(model, {"C": [0.001, 0.01, 0.1, 1]}, cv=folds)
    model.fit(space.fit_transform(everything(seen)[:, 0]), seen.labels)
    return model.score(space.transform(everything(data.test)[:, 0]), data.test.labels)
