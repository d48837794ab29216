"""The settings as the API's schema describes them, and their values as a form holds them."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from spdnas_dashboard.client import Json

_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


@dataclass(frozen=True)
class Setting:
    key: str
    """Dotted, such as `search.epochs`."""
    description: str
    default: Any
    choices: tuple[Any, ...]
    types: frozenset[str]
    """The JSON types that it takes, null aside."""
    item_type: str | None
    """Of a list's items."""
    bounds: str
    item_choices: tuple[str, ...] = ()
    """The words that a list may hold, if the schema names them."""
    inherited: Any = None
    """The value that comes with the data set, and holds while the field is blank."""

    @property
    def section(self) -> str:
        return self.key.rpartition(".")[0]

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    def parse(self, text: str) -> Any:
        """What was typed, as JSON. The API is the judge of the value.

        Lists need no brackets, and those of numbers no commas: `70 50`, or bands as `8-12, 12-30`.
        """
        if self.types == {"string"}:
            return text
        value = _json_or_text(text)
        if "array" not in self.types or ("integer" in self.types and isinstance(value, int)):
            return value
        if isinstance(value, list):
            is_one_item = self.item_type == "array" and value and not isinstance(value[0], list)
            return [value] if is_one_item else value
        if self.item_type == "string":
            return [word.strip() for word in text.split(",")]
        if self.item_type == "array":
            ends = list(
                map(_json_or_text, filter(None, re.split(r"(?<![eE])[-–]|to|[\s,;\[\]()]", text)))
            )
            return [ends[start : start + 2] for start in range(0, len(ends), 2)]
        return list(map(_json_or_text, text.replace(",", " ").replace(";", " ").split()))


def settings_in(schemas: Json, model: str = "Settings", prefix: str = "") -> Iterator[Setting]:
    """Every leaf of a model in OpenAPI's `components.schemas`."""
    for name, field in schemas[model]["properties"].items():
        options = [_resolved(schemas, option) for option in field.get("anyOf", [field])]
        options = [option for option in options if option.get("type") != "null"]
        if "properties" in options[0]:
            yield from settings_in(schemas, options[0]["name"], f"{prefix}{name}.")
            continue
        yield Setting(
            key=prefix + name,
            description=" ".join(field.get("description", "").split()),
            default=field.get("default"),
            choices=_choices(options),
            types=frozenset(option["type"] for option in options),
            item_type=options[-1].get("items", {}).get("type"),
            bounds=", ".join(
                f"{words} {options[0][bound]:.12g}"
                for bound, words in _BOUNDS.items()
                if bound in options[0]
            ),
            item_choices=tuple(options[-1].get("items", {}).get("enum", ())),
        )


def settings_on(dataset: Json, schemas: Json) -> list[Setting]:
    """Those of a run on this data set, which starts from the values that were stored with it."""
    stored = stored_with(dataset)
    return [replace(s, inherited=stored.get(s.key)) for s in settings_in(schemas)]


def stored_with(dataset: Json) -> Json:
    """The settings that its runs start from, by dotted key."""
    return flattened(dataset["settings"], "data.") | {"task": dataset["task"]}


def _resolved(schemas: Json, schema: Json) -> Json:
    name = schema.get("$ref", "").rpartition("/")[2]
    return {**schemas[name], "name": name} if name else schema


def _choices(options: list[Json]) -> tuple[Any, ...]:
    if len(options) > 1:
        return ()
    if options[0]["type"] == "boolean":
        return True, False
    return (options[0]["const"],) if "const" in options[0] else tuple(options[0].get("enum", ()))


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except ValueError:
        return text


def _finite(text: str) -> float | str:
    """NaN and infinity have no JSON, so they travel as text, for the API to refuse by name."""
    return float(text) if math.isfinite(float(text)) else text


def spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def nested(flat: Json) -> Json:
    tree: Json = {}
    for key, value in flat.items():
        *parents, name = key.split(".")
        section = tree
        for parent in parents:
            section = section.setdefault(parent, {})
        section[name] = value
    return tree


def flattened(tree: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for name, value in tree.items():
        key = prefix + name
        flat |= (
            flattened(value, f"{key}.")
            if isinstance(value, dict) and name != "events"
            else {key: value}
        )
    return flat
