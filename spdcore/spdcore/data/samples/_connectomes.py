"""Correlation matrices whose diagonal was blanked, as the tools of fMRI leave them."""

from dataclasses import replace

import numpy as np

from spdcore.data.samples._ambiguity import AmbiguousDataError
from spdcore.data.samples._dataset import Dataset, noting
from spdcore.data.samples._screen import lack_diagonals, look_symmetric
from spdcore.spec import DataSettings


def with_diagonals(dataset: Dataset, settings: DataSettings) -> Dataset:
    X = dataset.X
    if settings.kind == "signals" or not look_symmetric(X):
        return dataset
    # An all-zero sample is one that could not be read.
    lacking = lack_diagonals(X)
    if 2 * lacking.sum() <= lacking.size or not (lacking := lacking & X.any(axis=(-2, -1))).any():
        return dataset
    meaning = settings.read.diagonal
    if meaning == "auto" and not np.isinf(X[lacking][:, 0, 0]).all():
        raise AmbiguousDataError(
            "the matrices' diagonal is zero, NaN or absent. Correlations can have it restored, "
            "whether they are plain or Fisher's z",
            "data.read.diagonal",
            ["ones", "fisher_z"],
        )
    restored = X[lacking].astype(np.result_type(X.dtype, np.float32))
    if meaning != "ones":
        restored = np.tanh(restored)
    np.einsum("...ii->...i", restored)[...] = 1
    X = X.astype(restored.dtype)
    X[lacking] = restored
    undone = "" if meaning == "ones" else ", and Fisher's z was turned back into correlations"
    return noting(replace(dataset, X=X), f"The matrices' diagonal was set to 1{undone}.")
