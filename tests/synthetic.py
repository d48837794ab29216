"""A small data set that a network can learn, and settings that finish in a moment."""

import numpy as np
from safetensors.numpy import load_file

from spdcore.spec import resolve_settings

QUICK = {
    "preset": "paper",
    "baselines": "none",
    "search": {"epochs": 2, "alpha_learning_rate": 0.02},
    "train": {"epochs": 10, "optimiser": "adam"},
}
QUICK_AUTO = {"race": {"trials": 6, "folds": 3}, "search": {"epochs": 3}, "train": {"epochs": 6}}


def quick_settings(**overrides):
    return resolve_settings(QUICK | overrides)


def quick_auto(**overrides):
    return resolve_settings(QUICK_AUTO | overrides)


def same_tensors(first, second):
    """Whether the models in two output folders are equal, bit for bit."""
    first, second = (load_file(folder / "model.safetensors") for folder in (first, second))
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def covariances(samples=120, size=6, names=("left", "right", "rest"), seed=0):
    """X, y and split, where each class has extra power in one direction of its own."""
    rng = np.random.default_rng(seed)
    labels = np.arange(samples) % len(names)
    sources = rng.normal(size=(samples, size, 8 * size))
    sources[np.arange(samples), labels] *= 2
    signals = rng.normal(size=(size, size)) @ sources
    split = np.array(["train", "train", "val", "test"])[np.arange(samples) // len(names) % 4]
    return {"X": signals @ signals.mT / (8 * size), "y": np.array(names)[labels], "split": split}


def crossed_classes(samples=240, size=4, seed=0):
    """One strong axis, along or between the first two channels. No line parts them."""
    rng, labels = np.random.default_rng(seed), np.arange(samples) % 2
    angles = np.pi / 4 * (labels + 2 * rng.integers(2, size=samples)) + rng.normal(0, 0.05, samples)
    axes = np.zeros((samples, size, 1))
    axes[:, 0, 0], axes[:, 1, 0] = np.cos(angles), np.sin(angles)
    signals = (np.eye(size) + 6 * axes @ axes.mT) @ rng.normal(size=(samples, size, 40))
    return {"X": signals @ signals.mT, "y": labels}


def rhythms(samples=120, channels=3, steps=200, frequencies=(11, 19), strength=0.5, seed=0):
    """Signals at 100 Hz. The classes have equal covariances, and differ in a faint rhythm alone."""
    rng = np.random.default_rng(seed)
    y = np.arange(samples) % len(frequencies)
    phases = rng.uniform(0, 2 * np.pi, (samples, 1, 1))
    turns = np.array(frequencies)[y, None, None] * np.arange(steps) / 100
    X = strength * np.sin(2 * np.pi * turns + phases) + rng.normal(size=(samples, channels, steps))
    split = np.where(np.arange(samples) < 2 * samples // 3, "train", "test")
    return {"X": X, "y": y, "split": split, "sampling_rate": 100}


def powers(samples, tested, channels=8, steps=60, seed=0):
    """Signals in which one source's power follows the target, which is about 50 ± 10."""
    rng = np.random.default_rng(seed)
    level, sources = rng.normal(size=samples), rng.normal(size=(samples, channels, steps))
    sources[:, 0] *= np.exp(0.4 * level)[:, None]
    mixing = np.eye(channels) + 0.2 * rng.normal(size=(channels, channels))
    split = np.where(np.arange(samples) < samples - tested, "train", "test")
    return {
        "X": mixing @ sources,
        "y": 50 + 10 * level + 2 * rng.normal(size=samples),
        "split": split,
    }


def subjects(names=("ann", "bob", "cy", "di"), each=48, seed=0):
    """Signals with a faint evoked response and a source that is louder in one class. The last
    subject has one session, and the others two."""
    rng, count = np.random.default_rng(seed), each * len(names)
    y, sources = rng.permutation(count) % 2, rng.normal(size=(count, 4, 100))
    sources[y == 1, 0] *= 1.15
    sources[y == 1, 1] += 0.3 * np.sin(np.arange(100) / 8)
    sessions = np.where(np.arange(count) < count - each, np.arange(count) % each * 2 // each, 0)
    X = (np.eye(4) + 0.3 * rng.normal(size=(4, 4))) @ sources
    return {
        "X": X,
        "y": y,
        "groups": np.repeat(names, each),
        "sessions": sessions,
        "sampling_rate": 100,
    }


ELECTRODES = (
    "Fp1.",
    "FP2",
    "F7..",
    "F8..",
    "Fz..",
    "C3..",
    "Cz..",
    "c4",
    "P3..",
    "P4..",
    "O1..",
    "O2..",
)


def planted(effect, samples=240, seed=0):
    """Three seconds of EEG at 64 Hz with smooth spatial noise, and an effect in class 1.

    `rhythm` is 11 Hz at C3 from 1 to 1.5 s, and `eyes` a slow wave at F7 that F8 mirrors.
    """
    rng, times = np.random.default_rng(seed), np.arange(192) / 64
    y, places = rng.permutation(samples) % 2, np.arange(len(ELECTRODES))
    X = 0.4 ** np.abs(places[:, None] - places) @ rng.normal(size=(samples, len(places), 192))
    if effect == "rhythm":
        phases = rng.uniform(0, 2 * np.pi, (samples, 1))
        X[:, 5] += (
            2 * y[:, None] * np.sin(22 * np.pi * times + phases) * (np.abs(times - 1.25) < 0.25)
        )
    else:
        X[:, 2:4] += 0.5 * y[:, None, None] * np.outer([1, -1], np.sin(2 * np.pi * times))
    split = np.where(np.arange(samples) < samples // 2, "train", "test")
    return {"X": X, "y": y, "split": split, "sampling_rate": 64, "channel_names": ELECTRODES}


def recording(seed, trials=32):
    """MNE's Raw, in which `T2` starts four seconds of 11 Hz at C3, and `T1` four of noise."""
    import mne

    rng, steps = np.random.default_rng(seed), np.arange(4 * 80)
    y, X = rng.permutation(trials) % 2, rng.normal(size=(4, trials, len(steps)))
    X[0] += y[:, None] * np.sin(22 * np.pi * steps / 80 + rng.uniform(0, 7, (trials, 1)))
    info = mne.create_info(["C3", "Cz", "C4", "Pz"], 80, "eeg")
    raw = mne.io.RawArray(1e-5 * X.reshape(4, -1), info, verbose=False)
    return raw.set_annotations(mne.Annotations(4 * np.arange(trials), 4, np.array(["T1", "T2"])[y]))


def step_log(seconds=60, rate=50):
    """A CSV file's text: markers `1` and `2` take turns every 2 s from second 1, and the signal is
    lost from second 20.5 to 22.5."""
    import pandas as pd

    steps = np.arange(seconds * rate)
    noise = np.random.default_rng(seconds).normal(size=(len(steps), 3))
    log = pd.DataFrame(noise, columns=[*"abc"])
    log.loc[(steps >= 20.5 * rate) & (steps < 22.5 * rate)] = np.nan
    log["time"], log["marker"] = steps / rate, 0
    log.loc[rate :: 2 * rate, "marker"] = np.arange(seconds // 2) % 2 + 1
    return log.to_csv(index=False)


def person(number, samples=90, classes=3, seed=0):
    """Signals in which each class has a loud source, and each person their own mixing of those."""
    rng, y = np.random.default_rng([number, seed]), np.arange(samples) % classes
    sources = rng.normal(size=(samples, 4, 50))
    sources[np.arange(samples), y] *= 2
    gains = np.exp(np.random.default_rng(number).normal(0, 0.7, (4, 1)))
    return gains * sources, y
