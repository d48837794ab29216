"""A study's table as CSV, Markdown and LaTeX."""

from collections.abc import Callable, Iterator

from spdcore.spec._cells import csv_text, formatted, with_header
from spdcore.spec._escaping import for_latex, for_markdown
from spdcore.spec._settings import RIVAL_TITLES
from spdcore.spec._study import StudyResult, StudyRow

# As shares of the line. Each column holds its longest word, such as "incomplete".
_WIDTHS, _GAP = (0.213, 0.12, 0.213, 0.123, 0.086, 0.119), 0.025
_SIDES = "raggedright", *["raggedleft"] * 5
# A method's name speaks for its network, but not for whatever else `auto` may return.
_NAMED_BY_THE_METHOD = ("searched network", "trained network", *RIVAL_TITLES.values())


def as_csv(result: StudyResult) -> str:
    """The figures unrounded, as in study.json."""
    return csv_text(with_header([dict(_csv_fields(row)) for row in result.rows]))


def _csv_fields(row: StudyRow) -> Iterator[tuple[str, object]]:
    for name, value in row:
        if name == "difference_interval":
            yield from zip(("difference_low", "difference_high"), value or ("", ""), strict=True)
        else:
            yield name, _returned(row) if name == "returned" else value


def as_markdown(result: StudyResult) -> str:
    header, *rows = [
        "| " + " | ".join(map(for_markdown, row)) + " |" for row in study_cells(result)
    ]
    return "\n".join([header, "|---|" + "---:|" * 5, *rows]) + "\n"


def as_latex(result: StudyResult) -> str:
    """A tabular for the booktabs package, whose long texts wrap so that it fits a line."""
    header, *rows = [
        " & ".join(rf"\{side} {for_latex(cell)}" for side, cell in zip(_SIDES, row, strict=True))
        + r" \tabularnewline"
        for row in study_cells(result)
    ]
    gap = rf"@{{\hspace{{{_GAP}\linewidth}}}}"
    columns = gap.join(rf"p{{{width}\linewidth}}" for width in _WIDTHS)
    table = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    tabular = [rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", *table, r"\end{tabular}"]
    return "\n".join([r"{\footnotesize\noindent", *tabular]) + "}\n"


TABLES: dict[str, Callable[[StudyResult], str]] = {
    "csv": as_csv,
    "md": as_markdown,
    "tex": as_latex,
}
"""By the file's extension."""


def study_cells(result: StudyResult) -> list[list[str]]:
    """The header and the rows, as people read them."""
    against = f"Against {result.rows[0].method} (95% interval)"
    score = "R²" if any(row.r2 is not None for row in result.rows) else "Accuracy, %"
    header = ["Method", score, against, "Parameters", "Seconds", "Runs"]
    return [header, *map(_row_cells, result.rows)]


def _returned(row: StudyRow) -> str:
    return ", ".join(f"{name} ({count})" for name, count in row.returned.items())


def _row_cells(row: StudyRow) -> list[str]:
    score, spread = (row.accuracy, row.accuracy_sd) if row.r2 is None else (row.r2, row.r2_sd)
    digits = ".1%" if row.r2 is None else ".3f"
    figure, gain = f"{{:{digits}}}", f"{{:+{digits}}}"
    is_network = row.returned.keys() <= {row.method, *_NAMED_BY_THE_METHOD}
    flaws = {"incomplete": row.incomplete, "failed": row.failed}
    return [
        row.method if is_network else f"{row.method}: {_returned(row)}",
        _points(figure, score) + _points(f" ± {figure}", spread),
        _points(gain, row.difference) + _points(f" ({gain} to {gain})", row.difference_interval),
        formatted("{:,.0f}", row.parameters),
        formatted("{:,.0f}", row.seconds),
        ", ".join([str(row.runs), *(f"{count} {what}" for what, count in flaws.items() if count)]),
    ]


def _points(template: str, value: float | tuple[float, float] | None) -> str:
    """Percentages without their sign, which stands in the header."""
    return formatted(template, value).replace("%", "")
