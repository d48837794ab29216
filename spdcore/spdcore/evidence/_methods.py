"""A methods paragraph, written from the settings, with the works that it cites."""

from collections.abc import Iterable, Iterator

from spdcore.data import listing
from spdcore.spec import DataSettings, Evaluation, Result, Settings, StudyResult, shared_settings

REFERENCES = {
    "Ang et al., 2008": (
        "Filter bank common spatial pattern (FBCSP) in brain-computer interface. IJCNN."
    ),
    "Barachant et al., 2012": (
        "Multiclass brain-computer interface classification by Riemannian geometry. IEEE "
        "Transactions on Biomedical Engineering 59(4)."
    ),
    "Brooks et al., 2019": "Riemannian batch normalization for SPD neural networks. NeurIPS.",
    "Holm, 1979": (
        "A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
        "Statistics 6(2)."
    ),
    "Huang and Van Gool, 2017": "A Riemannian network for SPD matrix learning. AAAI.",
    "Kobler et al., 2022": (
        "SPD domain-specific batch normalization to crack interpretable unsupervised domain "
        "adaptation in EEG. NeurIPS."
    ),
    "Rivet et al., 2009": (
        "xDAWN algorithm to enhance evoked potentials: application to brain-computer interface. "
        "IEEE Transactions on Biomedical Engineering 56(8)."
    ),
    "Sukthanker et al., 2021": "Neural architecture search of SPD manifold networks. IJCAI.",
    "Zanini et al., 2018": (
        "Transfer learning: a Riemannian geometry framework with applications to brain-computer "
        "interfaces. IEEE Transactions on Biomedical Engineering 65(5)."
    ),
}
_CITED = {
    "tangent space + logistic": "Barachant et al., 2012",
    "tangent space + ridge": "Barachant et al., 2012",
    "minimum distance to mean": "Barachant et al., 2012",
    "xDAWN + tangent space": "Rivet et al., 2009",
    "filter-bank CSP": "Ang et al., 2008",
    "SPDNet": "Huang and Van Gool, 2017",
    "SPDNetBN": "Brooks et al., 2019",
}
_PROTOCOLS = {
    "cross-subject": "Each subject was tested in turn, by models trained on all others.",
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
        f"Of {sum(samples.values())} samples, {samples['test']} were held out for the test, "
        "and took "
        f"no part in any choice (seed {settings.seed}).",
        *(notice for notice in result.notices if notice.startswith("The test part is")),
        _search(settings, result.kind),
        f"The model that is reported is: {_cited([result.returned])}.",
        *_network(result),
        f"On the same split it was compared with {_cited(others)}.",
    ]
    if not result.classes:
        sentences.append(
            "The 90% prediction intervals come from the errors on held-out training samples."
        )
    return " ".join(filter(None, sentences))


def methods_of_study(table: StudyResult) -> str:
    study = table.study
    folds = f" and {study.folds} folds" * bool(study.folds)
    return " ".join(
        [
            *_treatment(shared_settings(study).data),
            f"The methods {_cited(row.method for row in table.rows)} were run on the same "
            f"{study.seeds} seeds{folds}.",
            "Differences are paired by seed and fold, with Student's 95% interval. The runs "
            "share their "
            "data, so that interval says nothing of other data.",
        ]
    )


def methods_of_evaluation(evaluation: Evaluation) -> str:
    settings = shared_settings(evaluation.study)
    return " ".join(
        [
            *_treatment(settings.data),
            f"The protocol was {evaluation.protocol}. {_PROTOCOLS[evaluation.protocol]}",
            f"The methods were {_cited(own.method for own in evaluation.methods)}, on the "
            "same folds.",
            "Any search (Sukthanker et al., 2021) was repeated within each fold, on its training "
            "data alone.",
            "Scores were tested against labels shuffled within each fold, by the normal "
            "approximation "
            "with the exact variance, which was doubled for sums over folds that share their "
            "samples.",
            "Each method was compared with the first by Wilcoxon's signed-rank test over the "
            "subjects.",
            "Each family of tests was held to 5% (Holm, 1979).",
        ]
    )


def _cited(names: Iterable[str]) -> str:
    return listing(f"{name} ({_CITED[name]})" if name in _CITED else name for name in names)


def _search(settings: Settings, kind: str) -> str:
    limit = f", within {settings.budget_seconds:g} s" if settings.budget_seconds else ""
    if kind != "search":
        return f"A given architecture was trained{limit}." * (kind == "train")
    if settings.preset == "paper":
        return (
            "SPDNetNAS (Sukthanker et al., 2021) searched a network's cells for "
            f"{settings.search.epochs} "
            f"epochs, and trained it afresh for {settings.train.epochs}{limit}."
        )
    views = "the ways to make SPD matrices of a sample, and " * settings.race.tune_data
    return (
        f"spdnas searched {views}networks on the matrices, by the bilevel method of SPDNetNAS "
        "(Sukthanker "
        f"et al., 2021){limit}. It chose by the loss on up to {settings.race.folds} "
        "validation folds."
    )


def _network(result: Result) -> Iterator[str]:
    for row in result.leaderboard:
        if row.name == result.best_network:
            yield f"The best network was: {row.description}."
    if result.best_network and result.architecture and result.architecture.domain_norm:
        yield "It had a batch norm for each subject or session (Kobler et al., 2022)."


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
