"""A model's scores on the test part.

From format 3 on, every interval is of 95%, and is the widest of those over the samples, their
blocks and their groups. Before, intervals took the samples to be independent.
"""

from spdcore.spec._base import Spec


class ClassScores(Spec):
    """One class of the test part. A ratio of nothing is null."""

    samples: int
    recall: float | None
    precision: float | None


class GroupScores(Spec):
    """One group of the test part."""

    samples: int
    accuracy: float


class ClassificationScores(Spec):
    """Of some samples or people. Accuracies run from 0 to 1."""

    samples: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    auc: float | None = None
    """The area under the ROC curve, for two classes."""
    log_loss: float
    calibration_error: float
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    confusion: tuple[tuple[int, ...], ...]
    """Counts by true class (rows) and predicted class (columns), in the order of `classes`."""
    per_class: dict[str, ClassScores]
    balanced_accuracy_interval: tuple[float, float] | None = None
    auc_interval: tuple[float, float] | None = None
    p_chance: float | None = None
    """One-sided, against labels permuted by person, block or sample, as they vary."""
    above_chance: bool | None = None
    """Whether that p is at most 0.025. Null if the test part is too small to tell."""


class PersonScores(ClassificationScores):
    """Each person has one answer, from the mean of their samples' probabilities."""

    count: int


class Scores(ClassificationScores):
    """A classifier's scores on the test part."""

    per_group: dict[str, GroupScores]
    per_person: PersonScores | None = None
    """Where each group has one label, and those of the test part are new."""


class RegressionGroupScores(Spec):
    """One group of a regression's test part."""

    samples: int
    r2: float | None
    """Null if the group has one target."""
    mae: float


class RegressionErrors(Spec):
    """Of some samples or people, in the target's units."""

    samples: int
    r2: float
    r2_interval: tuple[float, float]
    mae: float
    rmse: float


class PersonErrors(RegressionErrors):
    """Each person has one answer, the mean of their samples'."""

    count: int


class RegressionScores(RegressionErrors):
    """A regression's scores on the test part."""

    half_width: float | None
    """Of the 90% intervals around the predictions: their median, where they differ."""
    coverage: float | None
    """The share of the test part that lies within its interval."""
    per_group: dict[str, RegressionGroupScores]
    per_person: PersonErrors | None = None
    """Where each group has one target, and those of the test part are new."""


class LabelChanges(Spec):
    """The labels of consecutive windows, against the true ones."""

    accuracy: float
    changes: int
    false_changes: int
    """All but the first change to the right label after each true one."""
    missed: int
    """True changes whose label never came."""
    median_delay: float | None
    """Seconds from a true change to the end of the first window with its label."""


class Continuity(Spec):
    """How the answers follow continuous data. Windows across a change are in no test part."""

    true_changes: int
    plain: LabelChanges
    steady: LabelChanges
    steady_seconds: float
    """What `steady` was smoothed over: about two windows."""

    def cells(self) -> list[list[str]]:
        """A table, with its header first."""
        changes = f"Changes of label ({self.true_changes} true)"
        header = ["Answers", "Accuracy", changes, "False", "Missed", "Median delay"]
        rows = {"by window": self.plain, f"--steady {self.steady_seconds:g}": self.steady}
        return [header] + [
            [
                name,
                f"{row.accuracy:.1%}",
                *map(str, (row.changes, row.false_changes, row.missed)),
                "" if row.median_delay is None else f"{row.median_delay:.3g} s",
            ]
            for name, row in rows.items()
        ]


class Comparison(Spec):
    """The returned model against its rival, on the same test samples."""

    rival: str
    """The baseline with the best test score, or if a baseline was returned the best of all other
    models. Never one that was cut short."""
    difference: float
    """The returned model's accuracy, or R², less the rival's."""
    interval: tuple[float, float]
    """Paired."""
    within_noise: bool
