"""A model fitted to a new person, and live signals through it."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from typer.testing import CliRunner

from spdcore import SPDNetNASClassifier, SPDNetNASRegressor, load
from spdcore.cli import app
from spdcore.errors import DataError, SettingsError
from spdcore.solvers import leave_one_out_ridge
from spdcore.spec import Threshold
from synthetic import covariances, person, powers

STORED = sorted(Path(__file__).parents[1].glob("formats/v*/*.safetensors"))
NEW, TRUTH = person(11, 150)
BRIEF = {
    "race": {"trials": 1, "folds": 2, "networks": []},
    "views": {"kinds": ["covariance", "delays"]},
    "baselines": "none",
}
pytestmark = pytest.mark.filterwarnings("ignore:Recentred|This model recentres its")


def fitted(rate=100, **data):
    X, y = map(np.concatenate, zip(*map(person, range(4)), strict=True))
    settings = BRIEF | {"data": {"signal": {"sampling_rate": rate}, **data}}
    estimator = SPDNetNASClassifier(random_state=0, settings=settings)
    return estimator.fit(X, y, np.repeat(range(4), 90)).model_


@pytest.fixture(scope="module")
def model():
    return fitted(recenter=True)


@pytest.fixture(scope="module")
def adapted(model):
    return model.adapt(NEW[:30])


def accuracy(model, X=NEW[60:], y=TRUTH[60:]):
    return np.mean(model.predict(X) == y)


def test_a_small_buffer_is_not_centred_on_itself(model):
    with pytest.warns(UserWarning, match="Too few samples.*`adapt`"):
        together, alone = model.predict_proba(NEW[:8]), model.predict_proba(NEW[:1])
    np.testing.assert_allclose(together[:1], alone, atol=1e-9)


def test_without_labels_it_learns_the_centre_and_leaves_the_old_model_alone(model, adapted):
    with pytest.warns(UserWarning, match="Too few samples"):
        before = np.mean(
            [accuracy(model, NEW[k : k + 10], TRUTH[k : k + 10]) for k in range(60, 150, 10)]
        )
    assert accuracy(adapted) > 0.95 > 0.85 > before
    assert (model.adaptation, adapted.adaptation.samples) == (None, 30)


def test_labels_teach_it_a_person_whose_classes_look_otherwise(model):
    turned = np.roll(NEW, 1, axis=1)
    assert accuracy(model.adapt(turned[:9], TRUTH[:9]), turned[60:]) > 0.9
    assert accuracy(model.adapt(turned[:9]), turned[60:]) < 0.4


def test_a_model_that_fits_already_is_hardly_moved_by_one_days_labels():
    """Each day has its own gains, which the model has learned to see through."""
    X, y = person(0, 1260)
    X *= np.exp(np.random.default_rng(0).normal(0, 0.12, (14, 4, 1))).repeat(90, 0)
    model = SPDNetNASClassifier(random_state=0, settings=BRIEF).fit(X[:720], y[:720]).model_
    adapted = model.adapt(X[720:810], y[720:810])
    assert accuracy(adapted, X[810:], y[810:]) >= accuracy(model, X[810:], y[810:]) - 0.005 > 0.95
    assert adapted.adaptation.trust > 0.8
    assert adapted.adaptation.centre_share < 0.2
    assert model.adapt(X[:720:31]).adaptation.centre_share == 0


@pytest.mark.parametrize("fault", ["dead", "bridged", "average reference"])
@pytest.mark.parametrize("recenter", [False, True])
def test_it_adapts_to_signals_that_lack_a_direction(fault, recenter):
    mixing = {
        "dead": np.diag([1.0, 1, 1, 0]),
        "bridged": np.eye(4)[[0, 1, 2, 2]],
        "average reference": np.eye(4) - 0.25,
    }
    X, model = mixing[fault] @ person(0, 150, seed=1)[0], fitted(recenter=recenter)
    assert accuracy(model.adapt(X[:30], TRUTH[:30]), X[60:]) > 0.8
    assert np.isfinite(model.adapt(X[:30]).predict_proba(X)).all()


def test_a_threshold_does_not_outlive_adapting(model):
    threshold = Threshold(positive_class="1", specificity=0.9, for_samples=1.0, for_people=1.0)
    adapted = model.amended(threshold=threshold).adapt(NEW[:30], TRUTH[:30])
    assert adapted.threshold is None
    assert accuracy(adapted) > 0.9
    assert any("specificity of 90.0%" in notice for notice in adapted.adaptation.notices)


def test_new_intervals_cover_and_still_follow_the_sample():
    rng = np.random.default_rng(0)
    levels, is_noisy = rng.normal(0, 0.5, 1100), rng.random(1100) < 0.5
    X = rng.normal(size=(1100, 3, 200))
    X[:, 0] *= np.exp(levels)[:, None]
    X[:, 1] *= 1 + 2 * is_noisy[:, None]
    noise = rng.normal(size=1100) * np.where(is_noisy, 0.5, 0.03)
    estimator = SPDNetNASRegressor(random_state=0, settings=BRIEF)
    model, y = estimator.fit(X[:400], (levels + noise)[:400]).model_, levels + 2 * noise + 1
    adapted = model.adapt(X[400:600], y[400:600])
    low, high = adapted.predict_interval(X[600:]).T
    assert 0.84 < np.mean((low <= y[600:]) & (y[600:] <= high)) < 0.96
    assert (high - low)[is_noisy[600:]].mean() > 2 * (high - low)[~is_noisy[600:]].mean()
    assert adapted.adapt(X[:5]).target == model.target


def test_absent_classes_keep_their_probabilities(adapted):
    some = np.flatnonzero(TRUTH[:30] < 2)
    partly = adapted.adapt(NEW[some], TRUTH[some])
    before, after = adapted.predict_proba(NEW), partly.predict_proba(NEW)
    np.testing.assert_allclose(after[:, 2], before[:, 2], atol=1e-9)
    assert not np.allclose(after[:, 0], before[:, 0], atol=1e-3)
    assert any("lack '2'" in notice for notice in partly.adaptation.notices)


def test_some_samples_may_lack_a_label_but_labels_must_be_the_models(model):
    done = model.adapt(NEW[:30], [*TRUTH[:6], "other", *[None] * 23]).adaptation
    assert (done.samples, done.labelled) == (30, 6)
    assert any("no class 'other'" in notice for notice in done.notices)
    with pytest.raises(DataError, match="no class 'a' or 'b'; it has '0', '1' and '2'"):
        model.adapt(NEW[:2], ["a", "b"])


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_stored_model_adapts_saves_streams_and_is_explained(path, tmp_path):
    X, y = np.random.default_rng(1).normal(size=(12, 4, 80)), ["left", "right"] * 6
    adapted = load(path).adapt(X, y)
    adapted.save(tmp_path / "adapted")
    again, expected = load(tmp_path / "adapted"), adapted.predict_proba(X)
    assert again.adaptation == adapted.adaptation
    np.testing.assert_allclose(again.predict_proba(X, np.arange(12) // 6), expected, atol=1e-9)
    answers = again.stream(0.8, window_seconds=0.8, sampling_rate=100).push(np.hstack(X[:3]))
    np.testing.assert_allclose(
        [answer.probabilities for answer in answers], expected[:3], atol=1e-9
    )
    assert len(load(path).explain(X, y).channels) == 4


def test_a_regression_learns_a_new_offset_and_streams():
    data, settings = powers(200, 0), BRIEF | {"data": {"signal": {"sampling_rate": 60}}}
    X, y = data["X"], data["y"]
    model = SPDNetNASRegressor(random_state=0, settings=settings).fit(X[:120], y[:120]).model_
    adapted = model.adapt(X[120:150], y[120:150] + 30)
    assert np.abs(adapted.predict(X[150:]) - y[150:] - 30).mean() < 5
    (answer,) = adapted.stream(1).push(X[0])
    assert answer.value == pytest.approx(adapted.predict(X[:1])[0])
    assert answer.interval == pytest.approx(adapted.predict_interval(X[:1])[0])


def test_the_left_out_scores_are_those_of_refits():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(12, 30)), rng.normal(size=(12, 2))
    centred = X - X.mean(0)
    expected = cross_val_predict(Ridge(3.0), X, targets, cv=LeaveOneOut())
    found = leave_one_out_ridge(centred @ centred.T, targets, (3.0,))
    np.testing.assert_allclose(found.left_out, expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("hop", [7, 50, 80])
def test_a_stream_answers_as_predict_does_however_it_is_chunked(adapted, hop, seed):
    signal, stream = np.hstack(NEW[:5]), adapted.stream(hop / 100)
    cuts = np.sort(np.random.default_rng(seed).integers(251, size=10 * seed))
    answers = [answer for chunk in np.split(signal, cuts, axis=1) for answer in stream.push(chunk)]
    starts = np.arange(0, 201, hop)
    windows = np.stack([signal[:, start : start + 50] for start in starts])
    np.testing.assert_allclose([answer.time for answer in answers], (starts + 50) / 100)
    np.testing.assert_allclose(
        [answer.probabilities for answer in answers], adapted.predict_proba(windows), atol=1e-9
    )
    assert [answer.label for answer in answers] == adapted.predict(windows).tolist()


def test_a_stream_warns_of_bad_windows_and_goes_on(adapted):
    windows, stream = NEW[:3].copy(), adapted.stream(0.5)
    windows[0, 1, 3:20], windows[1, 2] = np.nan, 0
    with pytest.raises(DataError, match="has 3 channels, but the model takes 4"):
        stream.push(np.ones((3, 10)))
    broken, flat = stream.push(np.hstack(windows[:2]))
    with pytest.raises(DataError, match="channels × steps"):
        stream.push(windows[2].T)
    (sound,) = stream.push(windows[2])
    assert (broken.label, broken.warning) == (None, "the window holds NaN")
    assert (flat.warning, sound.warning, sound.time) == ("channel 2 (from 0) is flat", None, 1.5)


def test_a_stream_holds_no_more_as_it_goes(adapted):
    stream, chunk, held = adapted.stream(5), np.hstack(NEW[:20]), []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(20):
            stream.push(chunk)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[2] - held[1] < 2 * chunk.nbytes


def test_an_unadapted_model_streams_with_the_training_centre_and_says_so(model):
    with pytest.warns(UserWarning, match="has not been adapted"):
        answers = model.stream(0.5).push(np.hstack(NEW[:100]))
    with pytest.warns(UserWarning, match="Too few"):
        np.testing.assert_allclose(answers[-1].probabilities, model.predict_proba(NEW[99:100])[0])


def test_a_model_of_format_1_streams_with_a_guessed_window():
    with pytest.warns(UserWarning, match="window_seconds|not been adapted"):
        assert load(STORED[0]).stream(0.1).window_seconds == 1


def test_what_cannot_stream_says_why(adapted):
    data = covariances()
    of_matrices = SPDNetNASClassifier(settings=BRIEF | {"views": {}}).fit(data["X"], data["y"])
    with pytest.raises(SettingsError, match="takes matrices"):
        of_matrices.model_.stream(1)
    with pytest.raises(SettingsError, match="knows no sampling rate"):
        fitted(rate=None).stream(1)
    for hop in (0, -1, 0.001, np.nan, np.inf):
        with pytest.raises(SettingsError, match="hop_seconds"):
            adapted.stream(hop)


def test_the_commands_adapt_and_stream(model, tmp_path):
    model.save(old := tmp_path / "old")
    np.savez(tmp_path / "new.npz", X=NEW[:9], y=TRUTH[:9])
    command, out = ["adapt", str(old), str(tmp_path / "new.npz"), "--out"], str(tmp_path / "new")
    assert "9 samples and 9 labels" in CliRunner().invoke(app, [*command, out]).stdout
    assert CliRunner().invoke(app, [*command, str(old)]).exit_code == 1
    assert load(old).adaptation is None
    lines = "".join(",".join(map(str, step)) + "\n" for step in np.hstack(NEW[60:63]).T)
    header, *rows = CliRunner().invoke(app, ["stream", out, "--hop=0.5"], lines).stdout.splitlines()
    assert header == "time,label,0,1,2,warning,unknown"
    assert [row.split(",")[:2] for row in rows] == [["0.5", "0"], ["1.0", "1"], ["1.5", "2"]]
