"""What is to be predicted: the targets, the loss, calibration and the metrics."""

from spdcore.tasks._classification import (
    Classification,
    Validated,
    class_probabilities,
    mixed,
    sample_weights,
)
from spdcore.tasks._scores import answers_beyond_chance, compare, ranks_beyond_chance, score
from spdcore.tasks._validation import Validation, clearly_lower
