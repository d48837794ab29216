"""How often a model's label changes on continuous data, and how late it follows a true change."""

import numpy as np

from spdcore.data import Floats, PreparedData, Rows, seconds_since_previous
from spdcore.models import Steadier
from spdcore.spec import Continuity, LabelChanges, Threshold
from spdcore.tasks import chosen_classes


def continuity_of(
    data: PreparedData, probabilities: Floats, threshold: Threshold | None
) -> Continuity | None:
    """None unless the test part holds consecutive windows whose true label changes."""
    epochs = data.preprocessor.record.settings.epochs
    if not (data.classes and (window := epochs.window)) or data.dataset.times is None:
        return None
    order = np.argsort(data.test.indices)
    # No labelled window lies across a change, so the first after one starts so much later.
    longest = window + (epochs.hop or window)
    elapsed = seconds_since_previous(data.dataset, data.test.indices[order], longest)
    truth, steady_seconds = data.test.labels[order], float(f"{2 * window:.1g}")
    if not (true_changes := int(_changes(truth, elapsed).sum())):
        return None
    chosen = chosen_classes(probabilities[order], data.classes, threshold)
    steadier = Steadier(steady_seconds, threshold is not None)
    _, steady = steadier.through(probabilities[order], chosen, elapsed)
    return Continuity(
        true_changes=true_changes,
        plain=label_changes(truth, chosen, elapsed, window),
        steady=label_changes(truth, steady, elapsed, window),
        steady_seconds=steady_seconds,
    )


def label_changes(truth: Rows, labels: Rows, elapsed: Floats, window: float) -> LabelChanges:
    """For windows in their order, each `elapsed` seconds after the last, or NaN after a gap."""
    is_true, is_change = _changes(truth, elapsed), _changes(labels, elapsed)
    starts, times = np.flatnonzero(is_true | np.isnan(elapsed)), np.nancumsum(elapsed)
    delays, warranted = [], 0
    for start, end in zip(starts, [*starts[1:], len(truth)], strict=True):
        if is_true[start] and (is_right := labels[start:end] == truth[start]).any():
            first = start + is_right.argmax()
            delays.append(times[first] - times[start] + window)
            warranted += is_change[first]
    return LabelChanges(
        accuracy=np.mean(labels == truth),
        changes=is_change.sum(),
        false_changes=is_change.sum() - warranted,
        missed=is_true.sum() - len(delays),
        median_delay=np.median(delays) if delays else None,
    )


def _changes(labels: Rows, elapsed: Floats) -> np.typing.NDArray[np.bool_]:
    return np.asarray((labels != np.roll(labels, 1)) & ~np.isnan(elapsed))
