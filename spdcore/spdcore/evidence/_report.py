"""One self-contained HTML file of a run, a study or an evaluation."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from spdcore.evidence._architecture import architecture_parts, growth_parts
from spdcore.evidence._explanation import explanation_parts
from spdcore.evidence._figures import Strip, against_truth, strips
from spdcore.evidence._findings import (
    calibration_figure,
    confound_parts,
    curve_parts,
    detection_parts,
    suspect_parts,
)
from spdcore.evidence._html import bullets, element, page, section, table
from spdcore.evidence._methods import (
    methods_of_evaluation,
    methods_of_run,
    methods_of_study,
)
from spdcore.evidence._references import REFERENCES
from spdcore.evidence._tables import METRIC_TITLES, method_cells, subject_cells
from spdcore.spec import (
    VALIDATION_CAVEAT,
    Evaluation,
    Explanation,
    Provenance,
    RegressionScores,
    Result,
    Scores,
    Study,
    StudyResult,
    StudyRun,
    SubjectScores,
    dotted,
    formatted,
    leaderboard_cells,
    study_cells,
)

REPORT_FILE = "report.html"
_MOST_CONFUSED_CLASSES = 25


def html_report(
    outcome: Result | StudyResult | Evaluation,
    provenance: Provenance | None = None,
    explanation: Explanation | None = None,
) -> str:
    """One HTML page, with no script, of a run's, a study's or an evaluation's `outcome`.

    Args:
        provenance: For a study, whose table does not know its data: that of one of its runs.
        explanation: Of a run's model, to include.
    """
    if isinstance(outcome, StudyResult):
        return _of_study(outcome, provenance)
    return _of_run(outcome, explanation) if isinstance(outcome, Result) else _of_evaluation(outcome)


def _of_run(result: Result, explanation: Explanation | None) -> str:
    test, provenance = result.test, result.provenance
    rows = [
        Strip(row.name, value, row.accuracy_interval or row.r2_interval)
        for row in result.leaderboard
        if (value := row.r2 if row.accuracy is None else row.accuracy) is not None
    ]
    what, ticks = ("accuracy", ".0%") if isinstance(test, Scores) else ("R²", "g")
    if result.repeat is None and provenance:
        given = provenance.given
    else:
        stated = result.settings.model_dump(mode="json", exclude_defaults=True)
        given = dotted(stated if result.repeat is None else result.repeat)
    is_given = result.kind == "train"
    command = ["train", "--architecture", "architecture.json"] if is_given else ["search"]
    details = _by_class(result, test) if isinstance(test, Scores) else _errors(result, test)
    metric, curve = "accuracy" if result.classes else "r2", result.learning_curve
    explained = explanation_parts(explanation) if explanation else ()
    parts = [
        element("p", result.verdict, "lead"),
        section(
            "Models",
            table(leaderboard_cells(result)),
            element("p", "* The returned model."),
            element("p", VALIDATION_CAVEAT),
            strips(rows, ticks, f"Test {what} by sample, with 95% intervals."),
        ),
        section("The returned model", *details),
        section("Over time", table(result.continuity.cells()) if result.continuity else ""),
        section("Detection", *(detection_parts(result.detection) if result.detection else ())),
        section("Calibration", calibration_figure(result)),
        section("Other columns", *confound_parts(result.confounds, metric)),
        section("Doubtful labels", *suspect_parts(result.suspects)),
        section("Would more people help?", *(curve_parts(curve) if curve else ())),
        section("The architecture", *architecture_parts(result)),
        section("How the branches grew", *growth_parts(result)),
        section("What the model rests on", *explained),
        section("What the run did on its own", bullets(result.notices)),
        *_closing(methods_of_run(result), provenance, command, given, result.channel_names),
    ]
    return page(f"spdnas on {_data_name(provenance)}", parts)


def _by_class(result: Result, test: Scores) -> Iterator[str]:
    classes = [
        [name, str(row.samples), *(formatted("{:.1%}", x) for x in (row.recall, row.precision))]
        for name, row in test.per_class.items()
    ]
    yield table([["Class", "Test samples", "Recall", "Precision"], *classes])
    if len(result.classes) <= _MOST_CONFUSED_CLASSES:
        counts = [
            [name, *map(str, row)] for name, row in zip(result.classes, test.confusion, strict=True)
        ]
        yield table([["True ↓, predicted →", *result.classes], *counts])
    groups = [
        [name, str(group.samples), f"{group.accuracy:.1%}"]
        for name, group in test.per_group.items()
    ]
    yield table([["Group", "Test samples", "Accuracy"], *groups])


def _errors(result: Result, test: RegressionScores) -> Iterator[str]:
    if test.half_width is not None:
        covered = f"{formatted('{:.1%}', test.coverage)} of the test part"
        width = f"a median half width of {test.half_width:.3g}"
        yield element("p", f"Its 90% intervals have {width}, and cover {covered}.")
    if answers := result.predictions:
        yield against_truth(list(map(float, answers.truth)), list(map(float, answers.predicted)))
    groups = [
        [name, str(group.samples), f"{group.mae:.3g}", formatted("{:.3f}", group.r2)]
        for name, group in test.per_group.items()
    ]
    header = ["Group", "Test samples", "MAE", "R² within it"]
    yield table([row[: 3 if test.per_person else 4] for row in (header, *groups)])


def _by_method(methods: Iterable[str], rows: Sequence[StudyRun | SubjectScores]) -> list[Strip]:
    """For each method that has scores, those and their mean."""
    scored = [(row.method, row.score) for row in rows if row.score is not None]
    scores = {name: [score for method, score in scored if method == name] for name in methods}
    return [Strip(name, fmean(points), points=points) for name, points in scores.items() if points]


def _of_study(result: StudyResult, provenance: Provenance | None) -> str:
    rows = _by_method((row.method for row in result.rows), result.runs)
    ended = f"{sum(len(row.points) for row in rows)} of {len(result.runs)} runs have a result."
    failed = (f"{run.method}, seed {run.seed}: {run.error}" for run in result.runs if run.error)
    command = ["study", *_flags(result.study)]
    parts = [
        element("p", ended, "lead"),
        section(
            "Scores",
            table(study_cells(result)),
            strips(
                rows,
                "g" if any(row.r2 is not None for row in result.rows) else ".0%",
                "The test score of each run, and the mean.",
            ),
        ),
        section("Failed runs", bullets(failed)),
        *_closing(methods_of_study(result), provenance, command, dotted(result.study.settings)),
    ]
    return page(f"A study on {_data_name(provenance)}", parts)


def _of_evaluation(evaluation: Evaluation) -> str:
    study, title = evaluation.study, METRIC_TITLES[evaluation.metric]
    rows = _by_method((row.method for row in evaluation.methods), evaluation.rows)
    ticks = ".0%" if evaluation.metric.endswith("accuracy") else "g"
    caption = f"The {title} of each subject, and the mean."
    if by_person := evaluation.metric == "accuracy":  # Each subject is right or wrong.
        rows = [
            Strip(m.method, m.score, m.interval) for m in evaluation.methods if m.score is not None
        ]
        caption = "The share of people with the right answer, with 95% intervals."
    column_metric = "r2" if evaluation.metric == "r2" else "accuracy"
    failed = [fold.run for fold in evaluation.folds if fold.run.error]
    left_out = [f"{name} {why}." for name, why in evaluation.skipped.items()]
    left_out += [f"{run.method} on {run.subject}: {run.error}" for run in failed]
    provenance = evaluation.provenance
    command = ["evaluate", "--protocol", evaluation.protocol, *_flags(study)]
    parts = [
        element("p", evaluation.verdict, "lead"),
        section(
            "Scores",
            table(method_cells(evaluation)),
            element("p", "Differences are to the first method, corrected for their number."),
            strips(rows, ticks, caption),
        ),
        section("Other columns", *confound_parts(evaluation.confounds, column_metric)),
        section(
            "By subject",
            table(subject_cells(evaluation)),
            element("p", "" if by_person else "* Above chance, after Holm's correction."),
        ),
        section("Left out", bullets(left_out)),
        *_closing(methods_of_evaluation(evaluation), provenance, command, dotted(study.settings)),
    ]
    return page(f"{evaluation.protocol.capitalize()} evaluation on {_data_name(provenance)}", parts)


def _flags(study: Study) -> list[str]:
    if not isinstance(study.methods, str) or study.architecture is not None:
        return ["--study", "study.json"]
    seeds = [] if study.protocol else ["--seeds", str(study.seeds)]
    folds = ["--folds", str(study.folds)] if study.folds else []
    return ["--study", study.methods, *seeds, *folds]


def _data_name(provenance: Provenance | None) -> str:
    return (provenance and provenance.data_name) or "DATA"


def _closing(
    methods: str,
    provenance: Provenance | None,
    command: list[str],
    given: Mapping[str, Any],
    channels: Sequence[str] = (),
) -> Iterator[str]:
    yield section("Methods", element("p", methods))
    cited = (f"{who}. {what}" for who, what in REFERENCES.items() if who in methods)
    yield section("References", bullets(cited))
    facts = {"Channels": ", ".join(channels)}
    if provenance is not None:
        versions = ", ".join(f"{name} {number}" for name, number in provenance.versions.items())
        facts = {
            "Data": _data_name(provenance),
            "SHA-256": provenance.data_sha256,
            "Read as": provenance.data_layout,
            **facts,
            "Versions": versions,
        }
    words = ["spdnas", command[0], _data_name(provenance), "--out", "again", *command[1:]]
    for key, value in given.items():
        words += ["--set", f"{key}={json.dumps(value, ensure_ascii=False)}"]
    caveat = "How far a run gets within a budget in seconds depends on the machine."
    yield section(
        "To repeat it",
        table(
            [["Item", "Value"], *([name, fact] for name, fact in facts.items() if fact)], "words"
        ),
        element("pre", shlex.join(words)),
        element("p", caveat if "budget_seconds" in given else ""),
    )
