"""An explanation as tables, and as a part of the report."""

from collections.abc import Iterator, Sequence

from spdcore.evidence._figures import Strip, scalp_maps, strips
from spdcore.evidence._html import bullets, element, table
from spdcore.spec import Explanation, Importance

IMPORTANCE_CAPTION = (
    "How far the loss rises when each thing is taken from another sample, with its standard error. "
    "A star marks a rise beyond noise."
)
_MOST_SHOWN, _LONGEST_NAME = 12, 90


def importance_cells(title: str, items: Sequence[Importance]) -> list[list[str]]:
    rows = [
        [
            own.name[:_LONGEST_NAME] + "…" * bool(own.name[_LONGEST_NAME:]) + " *" * own.stands_out,
            f"{own.importance:+.3f}",
            f"± {own.spread:.3f}",
        ]
        for own in items
    ]
    return [[title, "Rise of the loss", "Spread"], *rows]


def explanation_parts(found: Explanation) -> Iterator[str]:
    yield element("p", found.summary)
    yield from (element("p", f"Warning: {own}", "lead") for own in found.warnings)
    yield element("p", IMPORTANCE_CAPTION)
    for title, items in found.rankings().items():
        yield table(importance_cells(title, items[:_MOST_SHOWN]))
    maps = {
        f"{own.name} ({own.kind})": dict(zip(found.channel_names, own.values, strict=True))
        for own in found.patterns
    }
    caption = (
        "The covariance of the data with each score (Haufe et al., 2014). Its sign is arbitrary."
    )
    if found.positions and maps:
        yield scalp_maps(maps, found.positions, f"Spatial patterns, with the nose up. {caption}")
    for title, values in () if found.positions else maps.items():
        largest = sorted(values.items(), key=lambda pair: -abs(pair[1]))[:_MOST_SHOWN]
        yield strips(
            [Strip(*own) for own in largest], "g", f"The spatial pattern of {title}. {caption}"
        )
    yield bullets(found.notices)
