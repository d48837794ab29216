"""Default models on noise, new people and a new gesture, and their steady answers on a log."""

import numpy as np
from sklearn.metrics import roc_auc_score

from in_use import Runs, new_wearers, run_parts
from measuring import median_seconds, report
from spdcore.data import Dataset, some_of
from spdcore.experiments import fit_model, label_changes, prepare_problem
from spdcore.models import Model, Steadier, scores_by_classifier, vectors_for
from spdcore.running import Monitor, set_for_a_run
from spdcore.spec import resolve_settings

OTHERS = ("ssvep", "p300", "activities", "spoken_digits", "codes", "heart_rate")
RATE, STEADY_SECONDS, DRAWN = 200, 0.5, 200


def unknown_rates(runs: Runs, name: str) -> None:
    model, data, rng = runs.model(name), np.load(runs.data(name)), np.random.default_rng(0)
    X = data["X"][data["split"] == "test"].astype(float)
    some = X[rng.choice(len(X), DRAWN)]
    noise, dead = rng.normal(size=some.shape), some.copy()
    dead[np.arange(DRAWN), rng.integers(X.shape[1], size=DRAWN)] = 0
    matched = some.mean(-1, keepdims=True) + some.std(-1, keepdims=True) * noise
    is_target = name == "gestures"

    def show(what: str, samples: np.ndarray, **target: float) -> None:
        share = 100 * model.is_unknown(samples).mean()
        report(f"{name}: {what}", share, "%", **(target if is_target else {}))

    show("the test part", X, at_most=10)
    show("white noise as loud as the data", X.std() * noise, at_least=95)
    show("as loud as each channel of a sample", matched, at_least=95)
    loudness = X.std() * 10 ** rng.uniform(-3, 3, (DRAWN, 1, 1))
    show("from 1/1000 to 1000 times as loud", loudness * noise, at_least=95)
    show("a dead sensor", dead)
    show("a scale of 1000", 1000 * some)
    with set_for_a_run(1):
        scorer = model.mark.scorer
        vectors = list(vectors_for([scorer], model.preprocessor.unchecked([X[:1]])).values())
        seconds = median_seconds({"mark": lambda: scorer(vectors)}, 0.2)["mark"]
    report(f"{name}: the mark's time for a window", 1000 * seconds, "ms")


def unknown(runs: Runs) -> None:
    unknown_rates(runs, "gestures")


def others(runs: Runs) -> None:
    for name in OTHERS:
        unknown_rates(runs, name)


def without(runs: Runs, gesture: str) -> Model:
    """The largest part of the searched architecture, trained on 1,500 windows of the others."""
    data, design = np.load(runs.data("gestures")), runs.result("gestures").architecture
    rows = some_of(np.flatnonzero((data["split"] != "test") & (data["y"] != gesture)), 1500)
    dataset = Dataset.from_arrays(
        data["X"][rows], data["y"][rows], groups=data["groups"][rows], sampling_rate=RATE
    )
    settings = resolve_settings({"baselines": "none", "race": {"networks": [], "ensemble_size": 1}})
    monitor = Monitor()
    with set_for_a_run():
        problem = prepare_problem(dataset, design, settings, monitor, with_test=False)
        return fit_model(problem, design, monitor).model()


def left_out(runs: Runs) -> None:
    """Each gesture in turn: how strange the model finds it, and how well `adapt` adds it."""
    (X, y, people), rng, figures = new_wearers(), np.random.default_rng(0), []
    tested = [some_of(later, 200) for _, later in people]
    rows = np.concatenate(tested)
    for gesture in np.unique(y):
        model, hits = without(runs, gesture), []
        scorer, samples = model.mark.scorer, model.checked(Dataset.from_arrays(X[rows]))
        strangeness = scores_by_classifier([scorer], samples)[scorer][:, 0]
        for (pool, _), test in zip(people, tested, strict=True):
            shown = np.concatenate([rng.choice(pool[y[pool] == k], 5, False) for k in np.unique(y)])
            hits.append(model.adapt(X[shown], y[shown]).predict(X[test]) == y[test])
        is_new, hits = y[rows] == gesture, 100 * np.concatenate(hits)
        marked = 100 * np.mean(strangeness[is_new] > model.mark.threshold)
        figures.append(
            [roc_auc_score(is_new, strangeness), marked, hits[is_new].mean(), hits.mean()]
        )
        report(f"AUC without {gesture}", figures[-1][0], "")
    auc, marked, recall, accuracy = np.mean(figures, 0)
    report("mean AUC", auc, "")
    report("its windows that are unknown", marked, "%")
    report("added from 5 windows a class: its recall", recall, "%")
    report("the accuracy on all", accuracy, "%")


def steady(runs: Runs) -> None:
    """On each new wearer's last round, joined into a log. A window has its last step's label."""
    model, (X, y, people) = runs.model("gestures"), new_wearers()
    length, rounds = X.shape[-1], [np.array_split(later, 2)[1] for _, later in people]
    for hop in (20, length):
        starts, answers, truth = np.arange(0, (len(rounds[0]) - 1) * length + 1, hop), [], []
        for rows in rounds:
            log = np.hstack(X[rows])
            answers.append(model.predict_proba([log[:, k : k + length] for k in starts]))
            truth += map(model.classes.index, y[rows][(starts + length - 1) // length])
        answers, seconds = np.concatenate(answers), hop / RATE
        elapsed = np.tile(np.where(starts, seconds, np.nan), len(rounds))
        labels = (
            answers.argmax(1),
            Steadier(STEADY_SECONDS).through(answers, answers.argmax(1), elapsed)[1],
        )
        # The first window of a gesture ends at most one hop after its change.
        plain, smooth = (label_changes(np.array(truth), k, elapsed, seconds) for k in labels)
        removed = 100 * (1 - smooth.false_changes / plain.false_changes)
        detail = f"{plain.false_changes} to {smooth.false_changes}"
        report(
            f"hop {seconds:g} s: false changes removed", removed, "%", at_least=75, detail=detail
        )
        detail = f"unsmoothed {plain.median_delay:.2f}; missed {plain.missed} and {smooth.missed}"
        report(
            f"hop {seconds:g} s: median delay", smooth.median_delay, "s", at_most=0.5, detail=detail
        )
        detail = f"unsmoothed {100 * plain.accuracy:.1f}"
        report(f"hop {seconds:g} s: accuracy", 100 * smooth.accuracy, "%", detail=detail)


if __name__ == "__main__":
    run_parts("Deciding", __doc__, unknown, left_out, steady, others)
