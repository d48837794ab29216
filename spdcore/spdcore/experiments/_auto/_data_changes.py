"""Other ways to make matrices of a data set, which are worth a try."""

from typing import Any

from spdcore.data import PreparedData
from spdcore.spec import DataSettings
from spdcore.spec._data_settings import SignalSettings

Change = dict[str, Any]
"""Values for `data.shrinkage` and for keys of `data.signal`."""

_LARGEST_SIZE = 80
_SHRINKAGES = (0.01, 0.1)
_OCTAVES = [[4, 8], [8, 16], [16, 32]]


def data_changes(data: PreparedData, given: DataSettings) -> list[Change]:
    """The likeliest to help come first. None touches a setting that the user gave."""
    record = data.preprocessor._record
    changes: list[Change] = [{"shrinkage": shrinkage} for shrinkage in _SHRINKAGES]
    if record.layout.kind == "signals":
        changes = _signal_changes(record.settings.signal, data.matrix_size)
    pinned = given.model_fields_set | given.signal.model_fields_set
    free = [{key: value for key, value in c.items() if key not in pinned} for c in changes]
    return [
        change
        for change, whole in zip(free, changes, strict=True)
        if next(iter(whole)) in change  # the first key is the point of a change
    ]


def _signal_changes(signal: SignalSettings, size: int) -> list[Change]:
    changes: list[Change] = []
    if signal.window:
        longer = min(2 * signal.window, _LARGEST_SIZE * signal.window // size)
        changes += [{"window": longer, "hop": 1}] * (longer > signal.window)
        changes += [{"hop": 1}] * (signal.hop != 1)
        changes += [{"window": signal.window // 2, "hop": 1}] * (signal.window >= 4)
    elif signal.bands:
        other = "channels" if signal.bands_as == "rows" else "rows"
        changes += [{"bands_as": other}] * (len(signal.bands) > 1)
    else:
        # Without these, a covariance sums over all frequencies and cannot tell rhythms apart.
        delays = min(6, _LARGEST_SIZE // size)
        has_octaves = (signal.sampling_rate or 0) > 2 * _OCTAVES[-1][1]
        changes += [{"bands": _OCTAVES, "bands_as": "channels"}] * has_octaves
        changes += [{"delays": delays, "lag": lag} for lag in (1, 3)] * (delays > 1)
        changes += [{"bands": [[8, 32]]}] * has_octaves
    return [*changes, {"estimator": "oas"}, {"estimator": "correlation"}, {"segments": 2}]


def changed(settings: DataSettings, change: Change) -> DataSettings:
    fields = settings.model_dump(exclude_unset=True)
    signal = {key: value for key, value in change.items() if key != "shrinkage"}
    fields["signal"] = fields.get("signal", {}) | signal
    if "shrinkage" in change:
        fields["shrinkage"] = change["shrinkage"]
    return DataSettings.model_validate(fields)


def describe_change(change: Change) -> str:
    return ", ".join(
        f"data.{'' if key == 'shrinkage' else 'signal.'}{key}={value}"
        for key, value in change.items()
    )
