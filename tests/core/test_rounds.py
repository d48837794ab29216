"""A run is a list of rounds. The clock may end it, but has no say in what a round does."""

import html
import time
from types import SimpleNamespace

import numpy as np
import pytest

from spdcore import SPDNetNASClassifier
from spdcore.data import Dataset
from spdcore.errors import RunCancelledError
from spdcore.evidence import html_report
from spdcore.experiments import run_evaluation, run_search, run_study, run_train
from spdcore.learners import ViewSearch
from spdcore.running import _journal, _monitor
from spdcore.spec import (
    TABLES,
    Checkpointed,
    Method,
    Progress,
    Study,
    TrialRecord,
    ViewAlphaRecord,
    published_architecture,
    resolve_settings,
)
from synthetic import covariances, crossed_classes, rhythms, same_tensors, subjects

SIGNALS, MATRICES = (Dataset.from_arrays(**arrays) for arrays in (rhythms(), covariances()))
SHORT = {"search": {"epochs": 1}, "train": {"epochs": 2}, "baselines": "classical"}
# Only a network learns these, so that the model depends on how far the race gets.
RACE = SHORT | {
    "race": {"trials": 9, "folds": 2},
    "views": {"kinds": ["powers"], "learners": ["linear_ridge"]},
}
FILTERS = SHORT | {
    "race": {"trials": 1, "folds": 2, "networks": ["filters"]},
    "views": {"kinds": ["covariance", "peaks", "delays"]},
}


def search(out, dataset=SIGNALS, overrides=(), **options):
    return run_search(dataset, resolve_settings(dict(overrides)), out, **options)


def finished(result):
    return [step.name for step in result.rounds if step.seconds is not None]


def text_of(outcome):
    return html.unescape(html_report(outcome))


@pytest.fixture
def clock(monkeypatch):
    """The clock of every run. It stands still, but for `now` and `step` at each reading."""
    clock = SimpleNamespace(now=0.0, step=0.0)

    def monotonic():
        clock.now += clock.step
        return clock.now

    monkeypatch.setattr(_journal, "time", SimpleNamespace(monotonic=monotonic))
    return clock


@pytest.mark.parametrize("dataset", [SIGNALS, MATRICES], ids=["signals", "matrices"])
def test_a_run_that_is_late_from_the_start_returns_its_first_look_and_says_so(dataset, tmp_path):
    result = search(tmp_path, dataset, {"budget_seconds": 5}, started=time.monotonic() - 100)
    assert (finished(result), result.complete) == (["first look"], False)
    assert result.test.accuracy > 0.9
    assert result.verdict.startswith("The run is incomplete: its budget ended it")
    assert f"ended after 1 of its {len(result.rounds)} rounds" in text_of(result)
    assert result.repeat == {"rounds": 1}
    search(tmp_path / "again", dataset, result.repeat)
    assert same_tensors(tmp_path, tmp_path / "again")


def test_a_study_counts_its_late_runs(clock, tmp_path):
    clock.step = 10
    few = {"preset": "auto", "views": {"kinds": ["peaks"]}}
    methods = [
        Method(name="late", settings=few | {"budget_seconds": 5}),
        Method(name="unhurried", settings=few),
    ]
    result = run_study(SIGNALS, Study(methods=methods, seeds=2), tmp_path)
    assert {row.method: row.incomplete for row in result.rows} == {"late": 2, "unhurried": 0}
    assert min(row.accuracy for row in result.rows) > 0.9
    assert "2 incomplete" in TABLES["md"](result)
    assert all("incomplete" in table(result) for table in TABLES.values())
    assert "Some runs are incomplete" in text_of(result)


def test_an_evaluation_opens_with_its_late_runs(clock, tmp_path):
    clock.step = 10
    dataset = Dataset.from_arrays(**subjects(names=("ann", "bob", "cy"), each=24))
    evaluation = run_evaluation(dataset, "cross-subject", tmp_path, settings={"budget_seconds": 5})
    assert evaluation.verdict.startswith("Some runs are incomplete")
    searches = [
        fold.run for fold in evaluation.folds if fold.run.method == evaluation.methods[0].method
    ]
    assert [run.complete for run in searches] == [False] * 3
    assert text_of(evaluation).count("Some runs are incomplete") == 2  # also in the methods


def test_a_late_estimator_warns(clock):
    clock.step, arrays = 10, rhythms()
    with pytest.warns(UserWarning, match="The run is incomplete"):
        estimator = SPDNetNASClassifier(budget=5, random_state=0).fit(
            arrays["X"][:80], arrays["y"][:80]
        )
    assert not estimator.complete_
    assert estimator.score(arrays["X"][80:], arrays["y"][80:]) > 0.9


@pytest.mark.parametrize(
    ("dataset", "overrides"),
    [(SIGNALS, FILTERS), (MATRICES, SHORT | {"race": {"trials": 2, "folds": 2}})],
    ids=["signals", "matrices"],
)
def test_a_stall_changes_no_model_while_the_budget_suffices(dataset, overrides, clock, tmp_path):
    quiet = search(tmp_path, dataset, overrides)

    def stall(event):
        """A third of the budget at once, and a little at every event."""
        clock.now += 1 if clock.now else 3e4

    for budget in (None, 1e5):
        clock.now, out = 0, tmp_path / str(budget)
        stalled = search(out, dataset, overrides | {"budget_seconds": budget}, report=stall)
        assert stalled.timing.total_seconds > 3e4
        assert (stalled.complete, stalled.architecture) == (True, quiet.architecture)
        assert len(stalled.trials) == len(quiet.trials) > 0
        assert same_tensors(tmp_path, out)


@pytest.mark.parametrize(("rounds", "phase"), [(1, "views"), (2, "score"), (3, "race")])
@pytest.mark.parametrize("ended_by", ["its budget", "a request to finish"])
def test_a_run_that_is_ended_after_any_round_can_be_repeated(
    rounds, phase, ended_by, clock, tmp_path
):
    begun = []

    def has_come():
        return begun.count(phase) > (phase == "views")

    def report(event):
        if isinstance(event, Progress):  # With the clock at rest, only as a phase begins.
            begun.append(event.phase)
            clock.now = 100 * (has_come() and ended_by == "its budget")

    result = search(
        tmp_path,
        SIGNALS,
        FILTERS | {"budget_seconds": 50},
        report=report,
        should_finish=lambda: has_come() and ended_by != "its budget",
    )
    assert (len(finished(result)), result.complete) == (rounds, False)
    assert result.verdict.startswith(f"The run is incomplete: {ended_by} ended it")
    assert "budget_seconds" not in result.repeat
    again = search(tmp_path / "again", SIGNALS, result.repeat)
    assert (again.architecture, finished(again)) == (result.architecture, finished(result))
    assert again.verdict.startswith("The run is incomplete: the setting `rounds` ended it")
    assert same_tensors(tmp_path, tmp_path / "again")


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_run_without_a_budget_makes_up_the_model_that_it_has_put_off(rounds, tmp_path):
    events = []

    def is_asked():
        steps = [event.step for event in events if isinstance(event, ViewAlphaRecord)]
        is_in_cells = (
            24 in steps and isinstance(events[-1], Progress) and events[-1].fraction > 0.35
        )
        return is_in_cells or rounds == 1

    result = search(tmp_path, report=events.append, should_finish=is_asked)
    assert (len(finished(result)), result.repeat) == (rounds, {"rounds": rounds})
    assert result.test.accuracy > 0.9
    search(tmp_path / "again", SIGNALS, result.repeat | {"budget_seconds": 1e5})
    assert same_tensors(tmp_path, tmp_path / "again")


def test_a_request_to_finish_skips_no_round_if_the_first_has_no_model(tmp_path, monkeypatch):
    fit = ViewSearch.fit
    monkeypatch.setattr(ViewSearch, "fit", lambda x, *rest: fit(x, *rest) if x.is_thorough else [])
    result = search(tmp_path, should_finish=lambda: True)
    assert (list(finished(result)), result.repeat) == (["first look", "all views"], {"rounds": 2})


def test_a_budget_that_suffices_changes_no_model_of_the_default_search(tmp_path):
    search(tmp_path)
    assert search(tmp_path / "again", SIGNALS, {"budget_seconds": 1e5}).complete
    assert same_tensors(tmp_path, tmp_path / "again")


@pytest.mark.parametrize(("last_trial", "kept"), [(0, 1), (4, 5)])
def test_a_race_that_is_ended_keeps_its_whole_heats_and_can_be_repeated(last_trial, kept, tmp_path):
    """A heat's trials are reported together, so the request comes as the next one begins."""
    events, dataset = [], Dataset.from_arrays(**crossed_classes(120))

    def is_asked():
        numbers = [event.number for event in events if isinstance(event, TrialRecord)]
        return last_trial in numbers

    result = search(tmp_path, dataset, RACE, report=events.append, should_finish=is_asked)
    assert (result.complete, result.repeat["race"]["trials"]) == (False, kept)
    assert result.architecture.network_share > 0
    again = search(tmp_path / "again", dataset, result.repeat)
    assert again.architecture == result.architecture
    assert same_tensors(tmp_path, tmp_path / "again")


def test_an_early_finish_names_the_missing_baselines(tmp_path):
    result = search(tmp_path, should_finish=lambda: True)
    assert [row.name for row in result.leaderboard] == ["searched views", "chance"]
    assert "'baselines'" in result.verdict.split(". ")[0]
    assert "without finishing 'all views', 'cells' and 'baselines'" in text_of(result)


@pytest.mark.parametrize("preset", ["auto", "paper"])
@pytest.mark.parametrize("kind", ["search", "train"])
def test_sending_the_defaults_back_changes_nothing(kind, preset, tmp_path):
    few = resolve_settings(SHORT | {"preset": preset, "race": {"folds": 2}})
    whole = resolve_settings(few.model_dump(mode="json"))
    results = []
    for name, settings in {"few": few, "whole": whole}.items():
        if kind == "search":
            result = run_search(SIGNALS, settings, tmp_path / name)
        else:  # Its sizes and its norm are not the defaults.
            result = run_train(SIGNALS, published_architecture("spdnet"), settings, tmp_path / name)
        results.append((result.architecture, result.view_alphas, result.repeat, result.notices))
    assert results[0] == results[1]
    assert same_tensors(tmp_path / "few", tmp_path / "whole")
    defaults = resolve_settings({"preset": preset})
    assert resolve_settings(defaults.model_dump(mode="json")) == defaults


def test_a_typed_value_is_held_fixed_although_it_is_the_papers(tmp_path):
    race = SHORT | {"race": {"trials": 9, "folds": 2, "proposals": "random", "tune_data": False}}
    typed = {"network": {"batch_norm": "mean"}}

    def norms(overrides):
        trials = search(tmp_path, MATRICES, race | overrides).trials
        return {trial.architecture.network.batch_norm for trial in trials}

    assert norms(typed) == {"mean"} < norms({})
    settings = resolve_settings(SHORT | typed)
    trained = run_train(MATRICES, published_architecture("spdnet"), settings, tmp_path)
    assert trained.architecture.network.batch_norm == "mean"


@pytest.mark.parametrize("least", [0, 0.45], ids=["in the views", "in the race"])
def test_progress_goes_on_from_where_a_checkpoint_left_it(least, tmp_path, monkeypatch):
    monkeypatch.setattr(_journal, "_SHORTEST_PAUSE", 0)
    monkeypatch.setattr(_journal, "_WRITING_SHARE", np.inf)
    monkeypatch.setattr(_monitor, "_SECONDS_BETWEEN_REPORTS", 0)
    overrides, state = SHORT | {"race": {"trials": 5, "folds": 2}}, tmp_path / "state"
    before, after = [], []

    def stop_at_a_checkpoint(event):
        if isinstance(event, Progress):
            before.append(event)
        elif isinstance(event, Checkpointed) and before[-1].fraction > least:
            raise RunCancelledError

    with pytest.raises(RunCancelledError):
        search(tmp_path, MATRICES, overrides, report=stop_at_a_checkpoint, checkpoint=state)
    search(tmp_path, MATRICES, overrides, report=after.append, checkpoint=state)
    fractions = [event.fraction for event in before + after if isinstance(event, Progress)]
    steps = np.diff(fractions)
    assert steps.min() >= 0
    assert steps.max() < 0.2
    assert fractions[len(before)] - fractions[len(before) - 1] < 0.02
    assert fractions[-1] == pytest.approx(1)
