"""A methods paragraph, written from what a run did, with the works that it cites."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from spdcore.data import counted, listing, quoted
from spdcore.evidence._statistics import SHARED_TRAINING
from spdcore.spec import (
    Architecture,
    ChosenView,
    DataSettings,
    Evaluation,
    GrowthStep,
    Result,
    StudyResult,
    incomplete_runs,
    parts_of,
    shared_settings,
)

_CITED = {
    "tangent space + logistic": "Barachant et al., 2012",
    "tangent space + ridge": "Barachant et al., 2012",
    "minimum distance to mean": "Barachant et al., 2012",
    "xDAWN + tangent space": "Rivet et al., 2009",
    "filter-bank CSP": "Ang et al., 2008",
    "SPDNet": "Huang and Van Gool, 2017",
    "SPDNetBN": "Brooks et al., 2019",
}
# By a view's kind, or the name of a front or an operation.
_ORIGINS = {
    "prototypes": "xDAWN (Rivet et al., 2009)",
    "sources": "SPoC (Dähne et al., 2014)",
    "lifted": "ROCKET (Dempster et al., 2020)",
    "crossings": "MiniRocket (Dempster et al., 2021)",
    "rates": "the harmonic product spectrum (Schroeder, 1968)",
    "spatial_filter": "task-related component analysis (Nakanishi et al., 2018)",
    "bimap": "the BiMap layer (Huang and Van Gool, 2017)",
    "soft_bimap": "the BiMap layer (Huang and Van Gool, 2017)",
    "reeig": "the ReEig layer (Huang and Van Gool, 2017)",
}
_LEARNERS = {
    "rbf_ridge": "kernel ridge regression (RBF)",
    "rbf_logistic": "kernel logistic regression (RBF)",
    "linear_ridge": "ridge regression",
    "linear_logistic": "logistic regression",
    "tangent_space": "a linear model in the plain matrices' tangent space (Barachant et al., 2012)",
    "minimum_distance": "the minimum distance to the class means (Barachant et al., 2012)",
}
_PROTOCOLS = {
    "cross-subject": "Each subject was tested once, by models trained on other subjects alone.",
    "cross-session": "Each session was tested in turn, by models trained on its subject's others.",
    "within-session": (
        "Each session was cross-validated on its own, with its runs kept whole if it had several."
    ),
}


def methods_of_run(result: Result) -> str:
    samples, settings = result.samples, result.settings
    others = [
        row.name
        for row in result.leaderboard
        if row.role == "baseline" and row.name != result.returned
    ]
    sentences = [
        *_treatment(settings.data),
        f"Of {sum(samples.values())} samples, {samples['test']} were held out for the test, and "
        f"took no part in any choice (seed {settings.seed}).",
        result.split,
        _channel_choice(result.chosen_channels),
        *_search(result),
        *_model(result),
        f"On the same split it was compared with {_cited(others)}.",
        *_statistics(result),
    ]
    return " ".join(filter(None, sentences))


def _channel_choice(channels: Sequence[str]) -> str | None:
    if not channels:
        return None
    return (
        "Backward elimination on the training samples, by the cross-validated loss of kernel ridge "
        f"regression, kept {counted(len(channels), 'channel')}: {', '.join(channels)}. It was "
        "repeated within each validation fold, and all models were given the same channels."
    )


def _statistics(result: Result) -> Iterator[str]:
    test = result.test
    if getattr(test, "half_width", None) is not None:
        yield "The 90% prediction intervals come from the errors on held-out training samples."
    if result.format_version < 3:
        yield "The 95% intervals take the test samples to be independent."
        return
    if test.per_person:
        yield "Each person's answer is the mean of the answers for their samples."
    if (result.predictions and result.predictions.blocks) or len(test.per_group) > 1:
        yield (
            "The 95% intervals allow for samples of one block, or of one new group, being alike: "
            "each is the widest that those units give."
        )
    if result.classes:
        yield (
            "The test against chance permuted the labels of the largest units that have one label "
            "each (one-sided, at 2.5%)."
        )
    if result.comparison:
        paired = " (Agresti and Min, 2005)" * bool(result.classes)
        yield f"The comparison is paired{paired}, with the rival that did best on the test part."
    if result.confounds:
        yield "Each further column was tried alone, by the mean label in bins of its values."


def methods_of_study(table: StudyResult) -> str:
    study = table.study
    folds = f" and {study.folds} folds" if study.folds else ""
    return " ".join(
        [
            *_treatment(shared_settings(study).data),
            f"The methods {_cited(row.method for row in table.rows)} were run on the same "
            f"{study.seeds} seeds{folds}.",
            "Differences are paired by seed and fold, with Student's 95% interval. The runs "
            "share their "
            "data, so that interval says nothing of other data.",
            *incomplete_runs(table.runs),
        ]
    )


def methods_of_evaluation(evaluation: Evaluation) -> str:
    settings, folds = shared_settings(evaluation.study), evaluation.study.folds
    is_across = evaluation.protocol == "cross-subject"
    return " ".join(
        [
            *_treatment(settings.data),
            f"The protocol was {evaluation.protocol}. {_PROTOCOLS[evaluation.protocol]}",
            *[f"The subjects were dealt into {folds} folds."] * bool(folds and is_across),
            f"The methods were {_cited(scores.method for scores in evaluation.methods)}, on the "
            "same folds.",
            "Any search (Sukthanker et al., 2021) was repeated within each fold, on its training "
            "data alone.",
            *[
                f"In each, at most {settings.max_channels} channels were chosen on that data too, "
                "for all methods."
            ]
            * bool(settings.max_channels),
            *_tests(evaluation),
            *incomplete_runs([fold.run for fold in evaluation.folds]),
        ]
    )


def _tests(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.format_version == 1:
        yield (
            "Scores were tested against labels shuffled within each fold, and the methods compared "
            "by Wilcoxon's signed-rank test. Each family of tests was held to 5% (Holm, 1979)."
        )
        return
    if evaluation.methods[0].per_person:
        yield (
            "Each person's answer is the mean of the answers for their samples, and was tested "
            "against labels permuted between people."
        )
    else:
        also = ", and by Student's test over the subjects" * (
            evaluation.protocol == "cross-subject"
        )
        yield f"Scores were tested against labels permuted within each fold, in whole blocks{also}."
    yield (
        "These tests are one-sided at 2.5%, and corrected for the number of rivals and of rows "
        "(Holm, 1979). Variances over folds that share training data were multiplied by "
        f"{SHARED_TRAINING:g}. Each method was compared with the first in pairs over the subjects, "
        "with Bonferroni's correction of both the tests and the intervals."
    )


def _cited(names: Iterable[str]) -> str:
    return listing(f"{name} ({_CITED[name]})" if name in _CITED else name for name in names)


def _search(result: Result) -> Iterator[str]:
    """What was tried, and how far the run got."""
    settings, paper = result.settings, "SPDNetNAS (Sukthanker et al., 2021)"
    if result.kind == "train":
        yield "A given architecture was fitted."
    elif result.kind == "search" and settings.preset == "paper":
        epochs = Counter(record.phase for record in result.history)
        yield (
            f"{paper} searched a network's cells for {counted(epochs['search'], 'epoch')}, and "
            f"trained it afresh for {epochs['train']}."
        )
    elif result.kind == "search":
        if result.views:
            controls = {"uniform": "equally", "random": "at random"}
            how = controls.get(settings.views.weights, f"as in {paper}")
            yield f"Views, or ways to make SPD matrices of a sample, were weighed {how}."
        if result.growth[1:]:
            yield _growth(result.growth[1:])
        if trials := {trial.number for trial in result.trials}:
            cells = f", with cells from the supernet of {paper}" if result.alphas else ""
            yield f"{counted(len(trials), 'SPD network was', 'SPD networks were')} tried{cells}."
        yield "The model was chosen by its validation loss."
    if unfinished := [step.name for step in result.rounds if step.seconds is None]:
        done = len(result.rounds) - len(unfinished)
        yield (
            f"The run was ended after {done} of its {len(result.rounds)} rounds, without finishing "
            f"{listing(map(quoted, unfinished))}."
        )
    if result.complete:
        yield "The run was complete."
    elif result.complete is not None and result.repeat is None:
        yield "A time limit cut its training short."


def _growth(steps: Sequence[GrowthStep]) -> str:
    tried = listing(f"{step.name} ({counted(step.tried, 'candidate')})" for step in steps)
    kept = [
        f"the {step.name}" + (" (at half weight)" if step.share < 1 else "")
        for step in steps
        if step.share
    ]
    return (
        f"The search then tried to grow them by {tried}, and on the validation loss kept "
        f"{listing(kept) if kept else 'none of these'}."
    )


def _origins(views: Sequence[ChosenView]) -> list[str]:
    """The published methods that the views' kinds, fronts and operations follow."""
    names = [view.kind for view in views]
    for view in views:
        for parts in (view.options.get("fronts"), view.options.get("operations")):
            if isinstance(parts, list):
                names += [str(part.get("part")) for part in parts if isinstance(part, dict)]
    return list(dict.fromkeys(_ORIGINS[name] for name in names if name in _ORIGINS))


def _model(result: Result) -> Iterator[str]:
    """The returned model. Results before format 3 have no architecture that describes it."""
    architecture, opening = result.architecture, "The model that is reported is"
    if architecture is None or result.complete is None:
        yield f"{opening}: {_cited([result.returned])}."
        return
    parts = [(_part(part), share) for part, share in parts_of(architecture) if share]
    if len(parts) == 1:
        yield f"{opening} {parts[0][0]}."
    else:
        shares = "; ".join(f"{text} ({share:.0%})" for text, share in parts)
        yield f"{opening} the weighted mean of these calibrated scores: {shares}."
    if architecture.views:
        views = "; ".join(f"{view.name} ({view.weight:.0%})" for view in architecture.views)
        yield f"Its views, each in its tangent space (Barachant et al., 2012), were: {views}."
        if origins := _origins(architecture.views):
            yield f"They draw on these methods: {'; '.join(origins)}."
    if architecture.samples:
        yield f"It learned from about {architecture.samples} of the training samples."


def _part(part: Architecture) -> str:
    if part.learner is None:
        norm = ", with a batch norm for each subject or session (Kobler et al., 2022)"
        source = (
            "learned filters" if part.filters else "views" if part.stems else "the plain matrices"
        )
        cells = f" with {counted(len(part.layers.cells), 'cell')}" if part.layers.cells else ""
        return f"an SPD network{cells} on {source}{norm if part.domain_norm else ''}"
    on_views = f" on {counted(len(part.views), 'view')}" if part.views else ""
    return _LEARNERS[part.learner.name] + on_views


def _treatment(data: DataSettings) -> Iterator[str]:
    epochs = data.epochs
    if epochs.channels:
        yield f"The channels were {', '.join(epochs.channels)}."
    if epochs.crop:
        yield "Of each recording, the part from {:g} to {:g} s was used.".format(*epochs.crop)
    if epochs.resample:
        yield f"The signals were resampled to {epochs.resample:g} Hz."
    if epochs.events or epochs.stop is not None:
        end = "the end of the annotation" if epochs.stop is None else f"{epochs.stop:g} s"
        classes = listing(f"{marker} ({name})" for marker, name in (epochs.events or {}).items())
        marked = f" after the markers {classes}" * bool(epochs.events)
        yield (
            f"Epochs ran from {epochs.start or 0:g} s to {end}{marked}, without baseline "
            "correction."
        )
    if epochs.window:
        yield (
            f"Windows of {epochs.window:g} s were cut every {epochs.hop or epochs.window:g} s, and "
            "those of one stretch were kept on one side of every split."
        )
    if epochs.reject:
        yield f"Samples that spanned over {epochs.reject:g} in any channel were rejected."
    if data.signal.bands:
        bands = listing(f"{low:g}–{high:g}" for low, high in data.signal.bands)
        yield (
            f"Zero-phase Butterworth filters of order {data.signal.filter_order} passed {bands} Hz."
        )
    if data.recenter:
        yield (
            f"Each of the {data.recenter_by} was recentred by its own mean, without labels (Zanini "
            "et al., 2018)."
        )
