"""Runs on people with one label each, and what a run finds beside its scores."""

import html
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

from spdcore import load
from spdcore.data import Dataset
from spdcore.errors import SettingsError
from spdcore.estimator import SPDNetNASClassifier
from spdcore.evidence import evaluation_of, html_report
from spdcore.experiments import run_search, run_study
from spdcore.experiments._verdict import verdict as verdict_of
from spdcore.spec import Evaluation, Result, Study, leaderboard_cells, resolve_settings
from spdcore.tasks._scores import score
from spdcore.uncertainty import Sampling
from synthetic import powers, rhythms

BRIEF = {"views": {"kinds": ["covariance"]}, "baselines": "classical"}
RIVALS = [{"name": name, "rival": name} for name in ("tangent_space", "minimum_distance")]


def patients(count=120, windows=4, effect=0.5, seed=0):
    """One channel is louder in the ill. Nearly all of those were seen on the later days."""
    rng, people = np.random.default_rng(seed), np.repeat(np.arange(count), windows)
    is_ill = np.arange(count) % 2 == 0
    X = rng.normal(size=(len(people), 3, 64))
    X[:, 0] *= np.exp(effect * is_ill + 0.2 * rng.normal(size=count))[people, None]
    days = np.where(is_ill ^ (np.arange(count) < 3), 11, 8) + rng.integers(3, size=count)
    columns = {"day": days[people], "<b>room": rng.integers(4, size=count)[people]}
    dataset = Dataset.from_arrays(X, np.where(is_ill, "afib", "healthy")[people], groups=people)
    return replace(dataset, columns={name: column.astype(str) for name, column in columns.items()})


def search(dataset, out, **settings):
    return run_search(dataset, resolve_settings(BRIEF | settings), out)


@pytest.fixture(scope="module")
def diagnosis(tmp_path_factory):
    out = tmp_path_factory.mktemp("diagnosis")
    return search(patients(), out, specificity=0.95), load(out / "model.safetensors")


def test_the_figures_for_people_are_those_of_the_saved_model(diagnosis):
    (result, model), dataset = diagnosis, patients()
    tested = np.array(result.predictions.indices)
    some = Dataset.from_arrays(dataset.X[tested], groups=dataset.groups[tested])
    answers = model.predict_dataset(some, per_person=True)
    is_ill, ill = np.array(answers.groups, int) % 2 == 0, answers.probabilities[:, 0]
    people, found = result.test.per_person, result.detection

    assert (people.count, found.positive_class, found.unit) == (30, "afib", "person")
    assert people.accuracy == pytest.approx(np.mean((ill > 0.5) == is_ill))
    assert found.auc == pytest.approx(roc_auc_score(is_ill, ill))
    assert found.auc == pytest.approx(np.trapezoid(*np.transpose(found.roc)[::-1]), abs=1e-4)
    assert found.average_precision == pytest.approx(average_precision_score(is_ill, ill))
    is_flagged = np.array(answers.labels) == "afib"
    assert list(is_flagged) == list(ill > model.threshold.for_people)
    assert found.sensitivity == pytest.approx(recall_score(is_ill, is_flagged))
    assert found.specificity == pytest.approx(recall_score(~is_ill, ~is_flagged))
    assert f"right about {round(30 * people.accuracy)} of 30 new people" in result.verdict
    assert "That is better than chance" in result.verdict


def test_the_threshold_keeps_its_specificity_on_new_people(diagnosis):
    """It comes from 45 healthy people, so it is good to about three points."""
    new = patients(2000, seed=1)
    labels = np.array(diagnosis[1].predict_dataset(new, per_person=True).labels)
    assert 0.9 < np.mean(labels[1::2] == "healthy") < 1
    assert np.mean(diagnosis[1].predict(new.X)[new.y == "healthy"] == "healthy") > 0.85


def test_a_column_that_rivals_the_model_is_in_the_verdict_and_the_report(diagnosis):
    result = diagnosis[0]
    day, room = result.confounds
    assert (day.name, day.rivals_model, room.rivals_model) == ("day", True, False)
    assert day.score > 0.9 > 0.7 > room.score
    assert "'day' alone" in result.verdict
    assert "room" not in result.verdict
    page = html_report(result)
    assert all(words in page for words in ("ROC curve", "Calibration", html.escape("<b>room")))
    assert [point.people for point in result.learning_curve.points] == pytest.approx(
        [17, 34, 68], abs=1
    )


def test_five_test_people_are_too_few_and_five_folds_of_them_are_enough(tmp_path):
    dataset = patients(20, effect=1.5)
    result = search(dataset, tmp_path)
    assert result.test.per_person.accuracy == 1
    assert "too few people to tell" in result.verdict

    table = run_study(dataset, Study(protocol="cross-subject", folds=5, methods=RIVALS), tmp_path)
    evaluation = Evaluation.model_validate_json((tmp_path / "evaluation.json").read_bytes())
    assert (len(table.runs), len(evaluation.rows)) == (10, 40)
    assert "right about 20 of 20 people" in evaluation.verdict
    assert "That is better than chance" in evaluation.verdict
    assert "5 folds" in html_report(evaluation)
    with pytest.raises(SettingsError, match="only cross-subject"):
        run_study(dataset, Study(protocol="within-session", methods=RIVALS), tmp_path)


@pytest.mark.parametrize("folds", [None, 5])
@pytest.mark.parametrize("effect", [0, 0.6])
def test_an_evaluation_of_people_finds_an_effect_or_none_and_the_confound(effect, folds, tmp_path):
    study = Study(protocol="cross-subject", folds=folds, methods=RIVALS[:1])
    run_study(patients(40, 2, effect), study, tmp_path)
    evaluation = Evaluation.model_validate_json((tmp_path / "evaluation.json").read_bytes())
    assert evaluation.methods[0].above_chance == bool(effect)
    assert [row.name for row in evaluation.confounds if row.rivals_model] == ["day"]


def test_a_positive_class_is_checked_before_the_search_and_an_estimator_takes_its_name(tmp_path):
    dataset = patients(40)
    with pytest.raises(SettingsError, match="'afib' or 'healthy'"):
        search(dataset, tmp_path, positive_class="flu")
    settings = BRIEF | {"positive_class": "healthy", "specificity": 0.5}
    fitted = SPDNetNASClassifier(random_state=0, settings=settings).fit(dataset.X, dataset.y)
    is_above = fitted.predict_proba(dataset.X)[:, 1] > fitted.model_.threshold.for_samples
    assert list(fitted.predict(dataset.X) == "healthy") == list(is_above)
    assert list(fitted.model_.predict(dataset.X)) == list(fitted.predict(dataset.X))


def wearers(rng):
    y = rng.permutation(8 * 120) % 4
    X = rng.normal(size=(len(y), 4, 40))
    X[np.arange(len(y)), y] *= 2
    return X, y, np.repeat(list("abcdefgh"), 120)


def test_swapped_and_flipped_labels_are_named_and_clean_ones_are_not(tmp_path):
    X, y, groups = wearers(rng := np.random.default_rng(0))
    clean = search(Dataset.from_arrays(X, y, groups=groups), tmp_path)
    assert not clean.swaps
    assert len(clean.suspects) < 10

    swapped = np.where((groups == "c") & (y % 2 == 1), 4 - y, y)
    result = search(Dataset.from_arrays(X, swapped, groups=groups), tmp_path)
    assert [(swap.name, swap.classes) for swap in result.swaps] == [("c", ("1", "3"))]
    assert "In the group 'c', the classes '1' and '3' look swapped." in result.verdict

    flipped, wrong = rng.choice(len(y), 48, replace=False), y.copy()
    wrong[flipped] = (y[flipped] + 1) % 4
    suspects = search(Dataset.from_arrays(X, wrong, groups=groups), tmp_path).suspects[:48]
    assert np.isin([suspect.index for suspect in suspects], flipped).sum() >= 44
    first = suspects[0]
    expected = str(wrong[first.index]), str(y[first.index]), groups[first.index]
    assert (first.label, first.predicted, first.group) == expected


@pytest.mark.parametrize("place", [5, 290], ids=["training", "test"])
def test_a_stray_target_is_named_and_spoils_nothing(place, tmp_path):
    data = powers(300, tested=80)
    data["y"][place] = 999
    result = search(Dataset.from_arrays(**data), tmp_path)
    assert result.test.r2 > 0.7
    assert any(f"999 at index {place}" in notice for notice in result.notices)
    assert ("leave out 1 test sample" in result.verdict) == (place == 290)


def test_a_model_behind_the_mean_is_ahead_of_nothing(tmp_path):
    data = powers(200, tested=60)
    data["y"][-60:] = 100 - data["y"][-60:]
    verdict = search(Dataset.from_arrays(**data), tmp_path).verdict
    assert verdict.startswith("The model is no better than always answering the mean.")
    assert "ahead" not in verdict


@pytest.mark.parametrize("kind", ["covariance", "prototypes"])
def test_an_intervals_width_follows_the_samples_noise(kind, tmp_path):
    data, rng = powers(1600, tested=800, channels=3, steps=400), np.random.default_rng(1)
    is_noisy = rng.random(1600) < 0.5
    marker = rng.normal(size=(1600, 1, 400)) * np.where(is_noisy, 3, 1)[:, None, None]
    data["X"] = np.concatenate([data["X"], marker], axis=1)
    data["X"][:, 1] += (data["y"][:, None] - 50) / 30 * np.sin(np.arange(400) / 20)
    data["y"] += 10 * is_noisy * rng.normal(size=1600)
    result = search(Dataset.from_arrays(**data), tmp_path, views={"kinds": ["covariance", kind]})
    assert kind in [view.kind for view in result.views]
    assert result.test.r2 > 0.5
    low, high = load(tmp_path / "model.safetensors").predict_interval(data["X"][800:]).T
    is_inside, is_noisy = (low <= data["y"][800:]) & (data["y"][800:] <= high), is_noisy[800:]

    assert result.test.coverage == pytest.approx(is_inside.mean(), abs=0.002)
    assert (high - low)[is_noisy].mean() > 2.5 * (high - low)[~is_noisy].mean()
    assert all(0.8 < is_inside[side].mean() < 0.99 for side in (is_noisy, ~is_noisy))


def evoked(classes):
    rng, y = np.random.default_rng(0), np.arange(20 * classes + 80) % classes
    X = rng.normal(size=(len(y), 3, 80))
    X[:, 0] += 0.7 * rng.normal(size=(classes, 80))[y]
    return {"X": X, "y": y}


@pytest.mark.parametrize(
    ("data", "pipeline"),
    [
        (rhythms(), "filter-bank CSP"),
        (evoked(2), "xDAWN + tangent space"),
        (evoked(12), "template correlation"),
    ],
)
def test_the_pipeline_that_suits_the_signal_is_the_verdicts_rival(data, pipeline, tmp_path):
    result = search(Dataset.from_arrays(**data), tmp_path, baselines="all")
    rows = {row.name: row for row in result.leaderboard}
    assert [name for name, row in rows.items() if "recipe" in row.description] == [pipeline]
    assert rows[pipeline].accuracy > 0.9
    assert result.comparison.rival == pipeline
    assert {row[0]: row[-1] for row in leaderboard_cells(result)}[pipeline] == ""
    assert f"behind {pipeline}, the best of" in result.verdict


def test_filter_bank_csp_asks_for_the_rate(tmp_path):
    with pytest.raises(SettingsError, match="sampling_rate"):
        search(Dataset.from_arrays(**evoked(2)), tmp_path, rival="filter_bank_csp")


def test_a_rival_without_held_out_answers_has_no_threshold(tmp_path):
    data = Dataset.from_arrays(**evoked(2))
    assert search(data, tmp_path, rival="xdawn", specificity=0.9).detection.threshold is None
    linear = search(data, tmp_path, rival="tangent_space", specificity=0.9)
    assert linear.detection.threshold.specificity == 0.9


def test_the_verdict_says_when_the_negatives_are_too_few_for_the_specificity(diagnosis, tmp_path):
    verdict = search(patients(40), tmp_path, specificity=0.99).verdict
    assert "15 negative people, too few for that specificity: expect about 93.8%" in verdict
    assert "too few" not in diagnosis[0].verdict


def test_a_model_with_a_threshold_is_not_said_to_answer_one_class(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(400) % 20 == 0
    data = Dataset.from_arrays(rng.normal(size=(400, 3, 32)), 1 * y)
    verdict = search(data, tmp_path, specificity=0.5).verdict
    assert verdict.startswith("Without its threshold, the model always answers one class")
    assert "set specificity" not in verdict


def ages(count=40):
    """People whose age shows in one channel's power, and in a spare column."""
    dataset = patients(count, effect=0)
    years = np.random.default_rng(1).uniform(20, 80, count).round(1).repeat(4)
    X = dataset.X * np.exp(np.outer(years / 40, [0, 1, 0]))[..., None]
    aged = Dataset.from_arrays(X, years, groups=dataset.groups)
    return replace(aged, columns={"born": (2020 - years).astype(str)})


def test_a_person_has_no_r2_and_a_confound_meets_the_score_by_sample(tmp_path):
    result = search(ages(), tmp_path)
    assert [group.r2 for group in result.test.per_group.values()] == [None] * 10
    assert f"where the model has {result.test.r2:.3f}" in result.verdict


@pytest.mark.parametrize(("unnamed", "people"), [(slice(0, 16), 10), (slice(-4, None), None)])
def test_samples_without_a_group_are_no_person(unnamed, people, tmp_path):
    dataset, split = patients(40), np.repeat(["train", "test"], [120, 40])
    groups = dataset.groups.copy()
    groups[unnamed] = ""
    test = search(
        Dataset.from_arrays(dataset.X, dataset.y, groups=groups, split=split), tmp_path
    ).test
    assert (test.per_person and test.per_person.count) == people


def evaluated(dataset, out, folds=5):
    run_study(dataset, Study(protocol="cross-subject", folds=folds, methods=RIVALS[:1]), out)
    return Evaluation.model_validate_json((out / "evaluation.json").read_bytes())


@pytest.mark.parametrize("dataset", [patients(30), ages(30)], ids=["classes", "numbers"])
def test_results_without_answers_by_person_give_the_same_evaluation(dataset, tmp_path):
    study = Study(protocol="cross-subject", folds=5, methods=RIVALS[:1])
    table = run_study(dataset, study, tmp_path)
    paths = sorted(tmp_path.glob("runs/*/result.json"))
    results = [Result.model_validate_json(path.read_bytes()) for path in paths]
    older = [result.model_copy(update={"people": None}) for result in results]
    verdict = evaluation_of(table, older).verdict
    assert verdict == evaluation_of(table, results).verdict
    assert "That is better than" in verdict
    by_sample = np.mean([r.test.accuracy if r.classes else r.test.r2 for r in results])
    assert (
        f"where tangent_space scores {by_sample:{'.1%' if results[0].classes else '.3f'}}"
        in verdict
    )


@pytest.mark.parametrize("step", [2, 4], ids=["even", "uneven"])
def test_one_person_with_two_labels_does_not_hide_an_effect(step, tmp_path):
    dataset, is_ill = patients(40, effect=0), np.arange(160) // 4 % step == 0
    X = dataset.X * np.exp(np.outer(is_ill, [0, 1, 0]))[..., None]
    is_ill[0] = False
    evaluation = evaluated(Dataset.from_arrays(X, 1 * is_ill, groups=dataset.groups), tmp_path)
    assert evaluation.metric == "balanced_accuracy"
    assert "That is better than chance" in evaluation.verdict


def test_a_column_that_only_knows_the_commonest_class_is_no_confound(tmp_path):
    dataset = patients(20, 2, effect=0)
    rare = Dataset.from_arrays(dataset.X, 1 * (np.arange(40) < 6), groups=dataset.groups)
    evaluation = evaluated(replace(rare, columns={"site": np.full(40, "a")}), tmp_path, None)
    assert [(row.score, row.rivals_model) for row in evaluation.confounds] == [(0.85, False)]


def test_subjects_without_a_miss_leave_some_doubt(tmp_path):
    X, y, groups = wearers(np.random.default_rng(0))
    X[np.arange(len(y)), y] *= 5
    method = evaluated(Dataset.from_arrays(X, y, groups=groups), tmp_path, 2).methods[0]
    assert 0.98 < method.interval[0] < method.score == 1


def test_the_verdict_says_where_its_test_and_its_interval_disagree(diagnosis):
    labels = np.arange(20) % 2
    answers = np.eye(2)[labels ^ (np.arange(20) < 5)]
    scores = score(labels, answers, diagnosis[0].classes, None, Sampling.independent(20))
    assert scores.accuracy_interval[0] > 0.5
    assert not scores.above_chance
    said = verdict_of(diagnosis[0].model_copy(update={"test": scores}), 0)
    assert "That is borderline" in said
    assert "no better than chance" not in said


def test_a_good_regression_on_too_few_groups_is_not_called_chance(tmp_path):
    rng, groups = np.random.default_rng(0), np.repeat(list("abcdef"), 30)
    X, y = rng.normal(size=(180, 3, 200)), rng.normal(size=180)
    X[:, 0] *= np.exp(y / 2 + 0.35 * (groups == "f"))[:, None]
    dataset = Dataset.from_arrays(X, y, groups=groups)
    result = search(dataset, tmp_path, data={"split": {"test_groups": ["e", "f"]}})
    assert result.test.r2_interval[0] < 0 < 0.5 < result.test.r2
    assert not result.leaderboard[0].near_chance


def test_a_regression_on_one_test_person_is_not_said_to_lose_to_the_mean(tmp_path):
    assert search(ages(4), tmp_path).verdict.startswith("The test part has one target")
