"""The search run and the training run. No test label has a say in the model."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spdcore.cores import together
from spdcore.data import Dataset
from spdcore.errors import SettingsError
from spdcore.experiments import _outputs
from spdcore.experiments._outcome import Outcome
from spdcore.experiments._provenance import data_digest, provenance_of
from spdcore.experiments._report import build_result, member_scores, ready_members, timed
from spdcore.experiments._rivals import fit_rival, usual_rivals
from spdcore.experiments._rounds import fit_model, prepare_problem
from spdcore.learners import learning_curve
from spdcore.models import serialise
from spdcore.running import (
    Journal,
    Monitor,
    OutOfTimeError,
    Report,
    StopFlag,
    set_for_a_run,
    sharing_cores,
)
from spdcore.spec import Architecture, LearningCurve, Result, Settings


def run_search(
    dataset: Dataset,
    settings: Settings,
    out: str | Path,
    *,
    report: Report | None = None,
    should_stop: StopFlag | None = None,
    checkpoint: str | Path | None = None,
    started: float | None = None,
    should_finish: StopFlag | None = None,
) -> Result:
    """Searches `dataset` for a model, scores it beside the baselines, and writes it into `out`.

    Args:
        settings: From `resolve_settings`.
        report: Receives each `Event` as the run goes.
        should_stop: Polled several times a second. A true answer raises `RunCancelledError`.
        should_finish: A true answer ends the run with the model of its finished rounds.
        checkpoint: The file in which the run keeps its state. It goes on from one that exists.
        started: The `time.monotonic()` from which the budget counts, so that it can cover reading.

    Source: Sukthanker et al., Neural Architecture Search of SPD Manifold Networks, IJCAI 2021.
    """
    monitor = Monitor(Journal(report, started), should_stop, settings.budget_seconds, should_finish)
    return _run(dataset, None, settings, Path(out), monitor, checkpoint)


def run_train(
    dataset: Dataset,
    architecture: Architecture,
    settings: Settings,
    out: str | Path,
    *,
    report: Report | None = None,
    should_stop: StopFlag | None = None,
    checkpoint: str | Path | None = None,
    started: float | None = None,
    should_finish: StopFlag | None = None,
) -> Result:
    """`run_search` for a given `architecture`. The `network` and `train` `settings` amend it.

    Args:
        dataset, out, report, should_stop, should_finish, checkpoint, started: As there.
    """
    monitor = Monitor(Journal(report, started), should_stop, settings.budget_seconds, should_finish)
    return _run(dataset, architecture, settings, Path(out), monitor, checkpoint)


def run_rival(
    dataset: Dataset, rival: Any, settings: Settings, out: Path, monitor: Monitor
) -> Result:
    """Scores a built-in rival or a scikit-learn estimator, and writes result.json alone."""
    _outputs.claim(out)
    as_searched = settings.model_copy(update={"preset": "auto"})
    with set_for_a_run():
        problem = prepare_problem(dataset, None, as_searched, monitor, with_test=True)
        outcome, answers = fit_rival(rival, problem, monitor)
        result = build_result(
            "rival", outcome, answers, settings, provenance_of(dataset, settings), monitor.journal
        )
    _outputs.write(out, None, result)
    return result


def _run(
    dataset: Dataset,
    given: Architecture | None,
    settings: Settings,
    out: Path,
    monitor: Monitor,
    checkpoint: str | Path | None,
) -> Result:
    if settings.rival is not None:
        if given is not None:
            raise SettingsError("give either an architecture or a rival")
        return run_rival(dataset, settings.rival, settings, out, monitor)
    _outputs.claim(out)
    provenance = provenance_of(dataset, settings)
    if checkpoint is not None:
        # Another version may keep other things in its checkpoints.
        identity = version("spdnas") + run_identity(data_digest(dataset), given, settings)
        monitor.journal.keep_in(Path(checkpoint), identity)
    with set_for_a_run(), sharing_cores(settings, dataset):
        problem = prepare_problem(dataset, given, settings, monitor, with_test=True)
        outcome = fit_model(problem, given, monitor)
        monitor.begin("score")
        ready = ready_members(outcome)
        rivals, scored = together(
            lambda: usual_rivals(outcome, monitor),
            lambda: together(lambda: member_scores(outcome, ready), outcome.model),
        )
        scores, model = scored
        answers, data = timed(outcome, scores), problem.data
        ours, sampling = answers[outcome.returned][0], data.sampling(data.test.indices)
        curve, cautions = together(
            lambda: None if given else _curve(outcome, monitor),
            lambda: model.eye_warnings(data.test, sampling, ours, data.labels_by_person),
        )
        result = build_result(
            "train" if given else "search",
            outcome,
            answers | rivals,
            settings,
            provenance,
            monitor.journal,
            curve,
            cautions,
        )
    _outputs.write(out, serialise(model), result)
    return result


def _curve(outcome: Outcome, monitor: Monitor) -> LearningCurve | None:
    if outcome.problem.data.labels_by_person and outcome.on_views and not outcome.ending:
        with suppress(OutOfTimeError), monitor.optional():
            return learning_curve(outcome.on_views, outcome.problem, monitor.pulse)
    return None


def run_identity(digest: str, given: Architecture | None, settings: Settings) -> str:
    """What two runs have in common if one can stand for the other."""
    described = digest, settings.model_dump_json(), given and given.model_dump_json()
    return hashlib.sha256(repr(described).encode()).hexdigest()
