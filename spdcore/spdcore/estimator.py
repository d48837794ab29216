"""The search as a scikit-learn classifier and a regressor."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from spdcore.data import read_samples
from spdcore.errors import SettingsError
from spdcore.experiments import Outcome, fit_model, prepare_problem
from spdcore.running import Monitor, set_for_a_run, sharing_cores
from spdcore.spec import Notice, Settings, TaskName, TrialRecord, resolve_settings
from spdcore.tasks import usual_positive


class _Search(BaseEstimator):  # type: ignore[misc]
    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    def __init__(
        self,
        preset: str = "auto",
        budget: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        threads: int | None = None,
    ) -> None:
        self.preset, self.budget, self.random_state = preset, budget, random_state
        self.settings, self.threads = settings, threads

    def _search(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None,
        sessions: ArrayLike | None,
        settings: Settings,
    ) -> Outcome:
        dataset = read_samples(X, y, groups, settings.data, sessions)
        monitor = Monitor(budget_seconds=settings.budget_seconds)
        with set_for_a_run(self.threads), sharing_cores(settings, dataset):
            problem = prepare_problem(dataset, None, settings, monitor, with_test=False)
            outcome = fit_model(problem, None, monitor)
            self.model_, self.architecture_ = outcome.model(), outcome.architecture
        self.n_features_in_ = int(np.shape(X)[1]) if hasattr(X, "shape") else dataset.X[0].shape[0]
        self.views_ = outcome.on_views.design.views if outcome.on_views else ()
        self.complete_ = outcome.ending is None
        if outcome.ending:
            monitor.journal.notice(outcome.ending)
            warnings.warn(outcome.ending, ConvergenceWarning, stacklevel=3)
        self.trials_ = monitor.journal.records(TrialRecord)
        self.notices_ = tuple(notice.message for notice in monitor.journal.records(Notice))
        return outcome

    def save(self, path: str | Path) -> None:
        """Writes a model.safetensors, for `spdcore.load` and `spdnas predict`."""
        check_is_fitted(self)
        self.model_.save(path)

    def _resolved(self, task: TaskName) -> Settings:
        overrides = dict(self.settings or {})
        if doubled := sorted(overrides.keys() & {"preset", "budget_seconds", "seed"}):
            raise SettingsError(f"settings: give {doubled[0]} as preset, budget or random_state")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        overrides |= {"preset": self.preset, "seed": int(seed)}
        if self.budget is not None:
            overrides["budget_seconds"] = self.budget
        if self.preset == "paper":
            overrides["baselines"] = "none"  # without a test part, nothing would score them
        if overrides.setdefault("task", task) != task or overrides.get("rival"):
            raise SettingsError(f"settings: this estimator always searches, for a {task}")
        settings = resolve_settings(overrides)
        if settings.data.epochs.window:
            raise SettingsError(
                "settings: an estimator gives one answer a sample, so it cuts no windows"
            )
        return settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class SPDNetNASClassifier(ClassifierMixin, _Search):  # type: ignore[misc]
    """Searches for a classifier of matrices (samples, n, n) or signals (samples, channels, steps).

    All samples go into the model. After `fit`: `classes_`; `model_`, whose `name` says what won;
    `architecture_`, its design; `views_`, with their weights; `validation_accuracy_` by model;
    `complete_`, false if the budget ended the search; `trials_`; and `notices_`.
    The search chose by the validation
    scores, so they flatter: score the estimator on other data. With scikit-learn's metadata
    routing, every method asks for `groups`.

    Args:
        preset: `auto` or `paper`.
        budget: A cap on the search, in seconds.
        random_state: The seed.
        settings: Nested overrides with the keys of `--set`, such as `{"race": {"trials": 20}}`.
        threads: By default torch's count, and −1 is every core.

    Source: Sukthanker et al., Neural Architecture Search of SPD Manifold Networks, IJCAI 2021.
    """

    __metadata_request__predict_proba: ClassVar = {"groups": True}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sessions: ArrayLike | None = None,
    ) -> Self:
        """`X` is an array, a data frame or MNE's Epochs, and is read as a file would be.

        `groups`, such as subjects, are kept whole in the validation folds.
        """
        y = np.asarray(column_or_1d(y, warn=True))
        # A number that recurs, such as a stimulus's frequency, can be a class.
        if y.dtype.kind != "f" or not np.isfinite(y).all() or 2 * len(np.unique(y)) > len(y):
            check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        names, settings = tuple(map(str, classes)), self._resolved("classification")
        positive = settings.positive_class
        if positive is None and len(names) == 2:
            positive = names[usual_positive(names, codes)]
        if positive is not None:
            if positive not in names:
                raise SettingsError(f"positive_class is {positive!r}, which is none of the classes")
            settings = settings.model_copy(update={"positive_class": str(names.index(positive))})
        outcome = self._search(X, codes, groups, sessions, settings)
        # The model learned numbers, as two labels may share a spelling. Its file gets the names.
        self.classes_ = classes[list(map(int, self.model_.classes))]
        self.model_.classes = tuple(map(str, self.classes_))
        if threshold := self.model_.threshold:
            self.model_.threshold = threshold.model_copy(update={"positive_class": positive})
        self.validation_accuracy_ = {
            row.name: row.validated.accuracy for row in outcome.leaderboard if row.validated
        }
        return self

    def predict_proba(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Calibrated probabilities, in the order of `classes_`. `data.recenter` reads `groups`."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, groups, sessions)

    def predict(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[Any]:
        probabilities = self.predict_proba(X, groups, sessions)
        labels: NDArray[Any] = self.classes_[self.model_.chosen(probabilities)]
        return labels

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sessions: ArrayLike | None = None,
    ) -> float:
        """The accuracy."""
        hits = self.predict(X, groups, sessions) == column_or_1d(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        return float(np.average(hits, weights=weights))


class SPDNetNASRegressor(RegressorMixin, _Search):  # type: ignore[misc]
    """`SPDNetNASClassifier` for a continuous target, with `validation_r2_` by model.

    Args:
        preset, budget, random_state, settings, threads: As there.
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sessions: ArrayLike | None = None,
    ) -> Self:
        y = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y"
        )
        outcome = self._search(X, y, groups, sessions, self._resolved("regression"))
        self.validation_r2_ = {
            row.name: 1 - row.loss for row in outcome.leaderboard if row.validated
        }
        return self

    def predict(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.model_.predict(X, groups, sessions)

    def predict_interval(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """(samples, 2): 90% intervals, from the errors on the validation folds."""
        check_is_fitted(self)
        return self.model_.predict_interval(X, groups, sessions)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sessions: ArrayLike | None = None,
    ) -> float:
        """R²."""
        return float(r2_score(y, self.predict(X, groups, sessions), sample_weight=sample_weight))
