"""The plain matrices: made as the settings say, repaired and whitened."""

from spdcore.data.matrices._affordable import affordable_settings
from spdcore.data.matrices._centres import fewest_to_recentre
from spdcore.data.matrices._estimators import ESTIMATORS, sample_covariance
from spdcore.data.matrices._filters import filter_bank
from spdcore.data.matrices._originals import Originals
from spdcore.data.matrices._preprocessor import Preprocessor, Transformed, fit_preprocessor
from spdcore.data.matrices._record import embeds
from spdcore.data.matrices._repair import fit_repair, measure_ranks
from spdcore.data.matrices._signals import (
    lengths_of,
    matrix_shape,
    shortest_length,
    with_estimator,
    with_rate,
    with_window,
)
from spdcore.data.matrices._source import RawMatrices, check_expansion, check_size, make_source
from spdcore.data.matrices._whitened import WhitenedMatrices
from spdcore.data.matrices._whitening import fit_whitener, floored, from_spectrum
