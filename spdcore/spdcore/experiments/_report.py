"""Scores a run's models on the test part, from which none of them has learned."""

import statistics
import timeit
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Literal

import numpy as np
import torch

from spdcore.data import Floats, counted
from spdcore.experiments._continuity import continuity_of
from spdcore.experiments._findings import (
    comparisons,
    findings,
    judge_of,
    new_groups,
    threshold_caution,
)
from spdcore.experiments._outcome import Outcome
from spdcore.experiments._verdict import rivals_among, verdict
from spdcore.learners import Candidate, Problem
from spdcore.linalg import backend
from spdcore.models import (
    Classifier,
    OnFront,
    answers_from,
    for_prediction,
    front_scores,
    mixed_scores,
    scores_by_classifier,
)
from spdcore.running import Journal, run_threads
from spdcore.spec import (
    AlphaRecord,
    EpochRecord,
    LeaderboardRow,
    LearningCurve,
    NetworkChoices,
    Notice,
    Provenance,
    RegressionScores,
    Result,
    Runtime,
    Scores,
    Settings,
    Timing,
    TrainChoices,
    TrialRecord,
    ViewAlphaRecord,
)
from spdcore.tasks import Judge, is_near_chance

Answers = dict[Candidate, tuple[Floats, float]]
"""Each row's answers on the test part, and the seconds that one sample takes on its own."""
MemberScores = dict[Classifier, tuple[Classifier, Floats]]
"""For each classifier in the leaderboard: its copy `for_prediction`, and that one's test scores."""

_LATENCY_REPEATS = 3


def answers_of(outcome: Outcome) -> Answers:
    return timed(outcome, member_scores(outcome, ready_members(outcome)))


def ready_members(outcome: Outcome) -> dict[Classifier, Classifier]:
    """Each classifier's copy `for_prediction`. Nothing may use the originals meanwhile."""
    fitted = dict.fromkeys(x.classifier for row in outcome.leaderboard for x in row.members)
    return {classifier: for_prediction(classifier) for classifier in fitted}


def member_scores(outcome: Outcome, ready: dict[Classifier, Classifier]) -> MemberScores:
    scores = scores_by_classifier(list(ready.values()), outcome.problem.data.test)
    return {fitted: (copy, scores[copy]) for fitted, copy in ready.items()}


def timed(outcome: Outcome, scores: MemberScores) -> Answers:
    """The answers from those `scores`. Nothing else may run meanwhile."""
    one = outcome.problem.data.test[np.arange(1)]
    matrix, original = (
        torch.from_numpy(one.matrices(np.arange(1))),
        replace(one.originals, domains=np.zeros(1, int)),
    )

    @torch.no_grad()
    def predict_one(row: Candidate) -> None:
        classifiers = [scores[member.classifier][0] for member in row.members]
        if readers := [classifier for classifier in classifiers if isinstance(classifier, OnFront)]:
            front_scores(readers, original)
        for classifier in classifiers:
            if classifier not in readers:
                classifier(matrix)

    def answered(row: Candidate) -> tuple[Floats, float]:
        by_member = [torch.from_numpy(scores[member.classifier][1]) for member in row.members]
        total = mixed_scores(by_member, [member.weight for member in row.calibrated])
        target = outcome.target if row is outcome.returned else outcome.problem.data.target
        answers = answers_from(total, by_member, target).numpy()
        seconds = timeit.repeat(partial(predict_one, row), number=1, repeat=_LATENCY_REPEATS)
        has_no_intervals = target is not None and target.half_width is None
        return answers[:, :1] if has_no_intervals else answers, statistics.median(seconds)

    return {row: answered(row) for row in outcome.leaderboard}


def build_result(
    kind: Literal["search", "train", "rival"],
    outcome: Outcome,
    answers: Answers,
    settings: Settings,
    provenance: Provenance,
    journal: Journal,
    curve: LearningCurve | None = None,
    cautions: Sequence[str] = (),
) -> Result:
    """`cautions` are further sentences for the verdict."""
    problem, returned, best = outcome.problem, outcome.returned, outcome.best_network
    data, (blind, guesses), ours = problem.data, _blind(problem), answers[returned][0]
    judge, answers = judge_of(data), {**answers, blind: (guesses, 0)}
    scores = {row: judge.scores(given) for row, (given, _) in answers.items()}
    rows = [_row(problem, judge, row, scores[row], *answers[row]) for row in answers]
    rows[-1] = rows[-1].model_copy(update={"near_chance": False})
    names = [row.name for row in rivals_among(rows, returned.name)]
    rivals = {row.name: given for row, (given, _) in answers.items() if row.name in names}
    seconds = {round_.name: round_.seconds or 0 for round_ in outcome.rounds}
    search_steps, search_seconds, _ = (
        journal.recall("search")["position"] if journal.has("search") else (0, 0, 0)
    )
    is_race = kind == "search" and settings.preset == "auto"
    result = Result(
        kind=kind,
        verdict="",
        complete=outcome.ending is None,
        rounds=outcome.rounds,
        repeat=outcome.repeat,
        returned=returned.name,
        best_network=best and best.name,
        parameters=returned.parameters,
        test=scores[returned],
        leaderboard=rows,
        predictions=judge.predictions(ours),
        people=judge.people.predictions(judge.pooled(ours)) if judge.has_people else None,
        learning_curve=curve,
        continuity=continuity_of(data, ours, outcome.threshold),
        **comparisons(judge, ours, rivals),
        **findings(outcome, judge, ours),
        architecture=outcome.architecture,
        settings=_as_used(settings, outcome),
        provenance=provenance,
        classes=data.classes,
        channel_names=data.preprocessor.record.channel_names,
        chosen_channels=data.chosen_channels,
        samples={"train": len(data.train), "val": len(data.val), "test": len(data.test)},
        split=_split(problem),
        timing=Timing(
            views_seconds=seconds.get("first look", 0) + seconds.get("all views", 0),
            search_seconds=search_seconds,
            search_steps=search_steps,
            race_seconds=max(0, seconds.get("networks", 0) - search_seconds) if is_race else 0,
            train_seconds=(best or returned).seconds,
            total_seconds=journal.seconds,
        ),
        runtime=Runtime(
            version=version("spdnas"),
            kernels=backend() if settings.device == "cpu" else "torch",
            threads=run_threads(),
            dtype=best.dtype if best else settings.dtype,
        ),
        notices=[notice.message for notice in journal.records(Notice)],
        history=journal.records(EpochRecord),
        alphas=journal.records(AlphaRecord),
        trials=journal.records(TrialRecord),
        views=outcome.on_views.design.views if outcome.on_views else (),
        view_alphas=journal.records(ViewAlphaRecord),
        candidates=journal.recall("candidates") or (),
        growth=journal.recall("growth") or (),
    )
    sentences = [outcome.ending, verdict(result, new_groups(problem)), threshold_caution(outcome)]
    if data.strays:
        strays = counted(len(data.strays), "test sample")
        sentences.append(f"The scores leave out {strays} whose target lies far from all others.")
    return result.model_copy(update={"verdict": " ".join(filter(None, [*sentences, *cautions]))})


def _as_used(settings: Settings, outcome: Outcome) -> Settings:
    """The settings with what the run chose for the data and for its best network."""
    used: dict[str, object] = {"data": outcome.problem.data.preprocessor.record.settings}
    if (architecture := outcome.architecture) and architecture.network:
        train = architecture.recipe.train if architecture.recipe else settings.training
        used |= {
            "network": NetworkChoices(**dict(architecture.network)),
            "train": TrainChoices(**dict(train)),
        }
    return settings.model_copy(update=used)


def _split(problem: Problem) -> str:
    drawn = [notice for notice in problem.data.notices if notice.startswith("The test part is")]
    test, folds = (
        drawn[0] if drawn else "The test part is the one that the data marks.",
        len(problem.validation.folds),
    )
    if folds == 1 or problem.settings.preset == "paper":
        return f"{test} Of the other samples, {len(problem.data.val)} served for validation."
    return (
        f"{test} The other samples were cut into {folds} validation folds, {problem.folds_drawn}."
    )


def _blind(problem: Problem) -> tuple[Candidate, Floats]:
    """The model that sees no input, and its answers."""
    data, labels = problem.data, problem.samples.labels[problem.fitted]
    if data.target is not None:
        row = Candidate("mean", "baseline", "the mean of the training data")
        return row, np.full((len(data.test), 1), data.target.mean)
    shares = np.bincount(labels, minlength=len(data.classes)) / len(labels)
    row = Candidate("chance", "baseline", "the commonest class of the training data")
    return row, np.tile(shares, (len(data.test), 1))


def _row(
    problem: Problem,
    judge: Judge,
    row: Candidate,
    scores: Scores | RegressionScores,
    answers: Floats,
    latency: float,
) -> LeaderboardRow:
    validated = row.validated
    if validated and len(validated.losses) < len(problem.validation.held_out()):
        validated = None  # It cannot be compared with those on all folds.
    return LeaderboardRow(
        name=row.name,
        role=row.role,
        description=row.description,
        **scores.model_dump(include=set(LeaderboardRow.model_fields)),
        val_accuracy=validated and validated.accuracy,
        val_loss=validated and validated.loss,
        parameters=row.parameters,
        fit_seconds=row.seconds,
        latency_seconds=latency,
        cut_short=row.cut_short,
        near_chance=is_near_chance(scores.per_person or scores, new_groups(problem)),
        person_score=judge.people.headline(judge.pooled(answers)) if judge.has_people else None,
    )
