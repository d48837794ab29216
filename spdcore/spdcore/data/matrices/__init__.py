"""The plain matrices: made as the settings say, repaired and whitened."""

from spdcore.data.matrices._affordable import economised
from spdcore.data.matrices._centres import fewest_to_recentre
from spdcore.data.matrices._estimators import ESTIMATORS, sample_covariance
from spdcore.data.matrices._filters import filter_bank, power_gains
from spdcore.data.matrices._preprocessor import Preprocessor, fit_preprocessor
from spdcore.data.matrices._repair import fit_repair, measure_ranks
from spdcore.data.matrices._signals import (
    lengths_of,
    shortest_length,
    with_estimator,
    with_rate,
    with_window,
)
from spdcore.data.matrices._source import (
    Originals,
    RawMatrices,
    as_real_matrices,
    check_expansion,
    check_size,
    embeds,
)
from spdcore.data.matrices._whitened import Selection, Transformed
from spdcore.data.matrices._whitening import fit_whitener, floored, from_spectrum
