"""Networks built from an architecture, and trained models as they are saved and loaded."""

from spdcore.models._answers import answers_from, mixed_scores
from spdcore.models._baselines import MinimumDistance, TangentClassifier, tangent_vectors
from spdcore.models._fed_network import FedNetwork, with_domains
from spdcore.models._file import load, serialise
from spdcore.models._fingerprints import fingerprints_of
from spdcore.models._inference import (
    Classifier,
    Matrices,
    OnFront,
    bounded_batches,
    by_batch,
    class_scores,
    for_prediction,
    front_scores,
    scores_by_classifier,
    vectors_for,
    views_of,
)
from spdcore.models._lsl import LslAnswer, LslStream, require_scale
from spdcore.models._lsl_ends import answer_cells, answer_headings
from spdcore.models._machine import KernelMachine, closeness, rbf_kernel
from spdcore.models._members import (
    Member,
    Network,
    PackedMembers,
    PlainShape,
    UnknownMark,
    pack_members,
    scaled,
    section,
    unpack_members,
)
from spdcore.models._model import Model
from spdcore.models._network import DerivedNetwork, blank_network, resize
from spdcore.models._predictions import Predictions
from spdcore.models._steady import Steadier
from spdcore.models._strangeness import (
    BARRED,
    PlainStrangeness,
    Strangeness,
    likeness,
    plain_features,
    squared_distances,
)
from spdcore.models._stream import Answer, Stream

__all__ = [
    "Answer",
    "DerivedNetwork",
    "LslAnswer",
    "LslStream",
    "Model",
    "Predictions",
    "Stream",
    "load",
]
