"""A leaderboard as people read it, with the scores that suit its task first."""

from collections.abc import Callable, Collection

from spdcore.spec._result import LeaderboardRow, RegressionScores, Result, Scores

_IMBALANCE = 1.5
VALIDATION_CAVEAT = (
    "Models were chosen by their validation scores, so those flatter. The test scores took no part "
    "in any choice."
)


def are_uneven(class_sizes: Collection[int]) -> bool:
    """If so, accuracy flatters a model that favours the common classes."""
    return bool(class_sizes) and max(class_sizes) > _IMBALANCE * min(class_sizes)


def is_imbalanced(scores: Scores) -> bool:
    return are_uneven([own.samples for own in scores.per_class.values() if own.samples])


def leaderboard_cells(result: Result) -> list[list[str]]:
    """The header, then a row for each model. The returned one has a star."""

    def column(template: str, name: str) -> Callable[[LeaderboardRow], str]:
        def cell(row: LeaderboardRow) -> str:
            value = getattr(row, name)
            return (
                ""
                if value is None
                else template.format(*(value if isinstance(value, tuple) else [value]))
            )

        return cell

    if isinstance(result.test, RegressionScores):
        columns = {
            "Validation loss": column("{:.3f}", "val_loss"),
            "Test R²": column("{:.3f}", "r2"),
            "95% interval": column("{:.3f} to {:.3f}", "r2_interval"),
            "MAE": column("{:.4g}", "mae"),
            "RMSE": column("{:.4g}", "rmse"),
        }
    else:
        plain = {
            "Validation": column("{:.1%}", "val_accuracy"),
            "Test accuracy": column("{:.1%}", "accuracy"),
            "95% interval": column("{:.1%} to {:.1%}", "accuracy_interval"),
        }
        even = {"Balanced": column("{:.1%}", "balanced_accuracy")}
        even |= {} if result.test.auc is None else {"AUC": column("{:.3f}", "auc")}
        columns = even | plain if is_imbalanced(result.test) else plain | even
    columns["Parameters"] = column("{:,}", "parameters")
    rows = [
        [
            _with_marks(row) + " *" * (row.name == result.returned),
            *(cell(row) for cell in columns.values()),
        ]
        for row in result.leaderboard
    ]
    return [["Model", *columns], *rows]


def _with_marks(row: LeaderboardRow) -> str:
    marks = ["cut short"] * row.cut_short + ["near chance"] * row.near_chance
    return f"{row.name} ({', '.join(marks)})" if marks else row.name
