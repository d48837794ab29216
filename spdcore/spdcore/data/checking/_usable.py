"""Sets bad samples aside and says which."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spdcore.data.samples import (
    Array,
    Origin,
    Rows,
    SampleLayout,
    dtype_of,
    listing,
    matrix_faults,
    rounding_tolerance,
    signal_faults,
)

Faults = dict[int, str]
"""What is wrong with each sample that is set aside, by its row."""


def find_faults(
    X: Array, layout: SampleLayout, shortest: int, origin: Origin, widest: float | None
) -> Faults:
    """A signal needs `shortest` time steps, and its values may span `widest` at most."""
    tolerance = rounding_tolerance(dtype_of(X))
    faults: Faults = {}
    for rows, batch in layout.batches(X, np.arange(len(X))):
        if layout.kind == "matrices":
            found = matrix_faults(batch, tolerance)
        else:
            found = signal_faults(batch, shortest)
            if widest is not None:
                spans = np.ptp(np.nan_to_num(batch.real), axis=-1).max(axis=(1, 2))
                for place in np.flatnonzero((spans > widest) & (found == "")):
                    found[place] = f"spans more than data.epochs.reject ({spans[place]:.3g})"
        faults |= {int(row): fault for row, fault in zip(rows, found, strict=True) if fault}
    return {row: origin.unreadable.get(row, fault) for row, fault in sorted(faults.items())}


def rows_without(faults: Faults, count: int) -> Rows:
    return np.delete(np.arange(count), list(faults))


def describe_faults(faults: Faults, sources: Sequence[str] | None) -> list[str]:
    """A sentence for each kind of fault."""
    by_kind = defaultdict(list)
    for row, fault in sorted(faults.items()):
        by_kind[fault.partition(" (")[0]].append(row)
    sentences = []
    for kind, rows in by_kind.items():
        names = listing(f"{row} ({sources[row]})" if sources else row for row in rows)
        if len(rows) == 1:
            sentences.append(f"Set aside sample {names}, which {faults[rows[0]]}.")
        else:
            example = "" if faults[rows[0]] == kind else f"; the first {faults[rows[0]]}"
            sentences.append(f"Set aside {len(rows)} samples: {names}. Each {kind}{example}.")
    return sentences
