import numpy as np
import pandas as pd
import pytest

from data.samples import everything, mentions, settings
from spdcore.data import (
    AmbiguousDataError,
    Dataset,
    inspect_dataset,
    prepare,
    read_dataset,
    read_samples,
)

_RNG = np.random.default_rng(0)
_SIGNALS = (np.eye(10) + 0.4 * _RNG.normal(size=(10, 10))) @ _RNG.normal(size=(40, 10, 150))
R, C = (np.array([make(own) for own in _SIGNALS]) for make in (np.corrcoef, np.cov))
Y, EYE = np.arange(40) % 2, np.eye(10, dtype=bool)
Z = np.arctanh(np.where(EYE, 0, R))


@pytest.fixture(params=["npz", "csv", "array"])
def read(request, tmp_path):
    def read_rows(X, **options):
        given, path = settings(read=options), tmp_path / f"a.{request.param}"
        if request.param == "array":
            return read_samples(X, Y, None, given)
        if request.param == "npz":
            np.savez(path, X=X, y=Y)
        else:
            pd.DataFrame(X.reshape(40, -1)).assign(label=Y).to_csv(path, na_rep="NaN")
        return read_dataset(path, given)

    return read_rows


def assert_same_matrices(dataset, expected, **options):
    ours = prepare(dataset, settings(read=options), 0).train
    theirs = prepare(Dataset.from_arrays(expected, Y), settings(), 0).train
    np.testing.assert_allclose(everything(ours), everything(theirs), atol=1e-9)


@pytest.mark.parametrize("matrices", [R, C], ids=["correlations", "covariances"])
def test_nilearns_vectors(matrices, read):
    rows = (matrices / np.where(EYE, np.sqrt(2), 1))[:, *np.tril_indices(10)]
    np.testing.assert_allclose(read(rows).X, matrices)


@pytest.mark.parametrize("indices", [np.tril_indices(10, -1), np.triu_indices(10, 1)])
def test_correlations_without_their_diagonal(indices, read):
    dataset = read(R[:, *indices])
    np.testing.assert_allclose(dataset.X, R)
    assert mentions(inspect_dataset(dataset).warnings, "no diagonal", "10×10")


def test_fishers_z_without_a_diagonal_takes_both_settings(read):
    options = {"packing": "lower_strict", "diagonal": "fisher_z"}
    assert_same_matrices(read(Z[:, *np.tril_indices(10, -1)], **options), R, **options)


def test_an_infinite_diagonal_is_fishers_z(read):
    assert_same_matrices(read(np.where(EYE, np.inf, Z)), R)


@pytest.mark.parametrize("blank", [0, np.nan])
@pytest.mark.parametrize(("values", "meaning"), [(R, "ones"), (Z, "fisher_z")])
def test_a_blank_diagonal_needs_the_option(blank, values, meaning, read):
    dataset = read(np.where(EYE, blank, values))
    with pytest.raises(AmbiguousDataError, match=r"diagonal is zero.*data\.read\.diagonal"):
        inspect_dataset(dataset)
    assert_same_matrices(dataset, R, diagonal=meaning)


def test_faint_signals_of_a_triangles_length_stay_signals_with_a_warning():
    report = inspect_dataset(read_samples(1e-5 * _SIGNALS[:, 0, :45], Y, None, settings()))
    assert report.kind == "signals"
    assert mentions(report.warnings, "triangle", "data.read.packing")


def test_a_model_remembers_a_packing_that_one_row_would_not_show():
    rows = R[:, *np.tril_indices(10, -1)]
    preprocessor = prepare(read_samples(rows, Y, None, settings()), settings(), 0).preprocessor
    weak = read_samples(rows[:1] / 10, None, None, preprocessor.settings)
    np.testing.assert_allclose(weak.X, np.where(EYE, 1, R[:1] / 10))
