"""A small data set that a network can learn, and settings that finish in a moment."""

import numpy as np

from spdcore.spec import resolve_settings

QUICK = {
    "search": {"epochs": 2, "alpha_learning_rate": 0.02},
    "train": {"epochs": 10, "optimiser": "adam"},
}


def quick_settings(**overrides):
    return resolve_settings(QUICK | overrides)


def covariances(samples=120, size=6, names=("left", "right", "rest"), seed=0):
    """X, y and split, where each class has extra power in one direction of its own."""
    rng = np.random.default_rng(seed)
    labels = np.arange(samples) % len(names)
    sources = rng.normal(size=(samples, size, 8 * size))
    sources[np.arange(samples), labels] *= 2
    signals = rng.normal(size=(size, size)) @ sources
    split = np.array(["train", "train", "val", "test"])[np.arange(samples) // len(names) % 4]
    return {"X": signals @ signals.mT / (8 * size), "y": np.array(names)[labels], "split": split}
