"""A model's answer for one sample, in tensor operations alone."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Preprocessor, quoted
from spdcore.errors import SettingsError
from spdcore.linalg import identity_like, powm, symmetrise, traced
from spdcore.models._answers import answers_from, has_flat_channel, mixed_scores, unknown_from
from spdcore.models._inference import Classifier, OnFront, scores_of_batch, views_of
from spdcore.models._members import Network
from spdcore.models._model import Model
from spdcore.models.exporting._recording import UnexportableError
from spdcore.models.exporting._spectral import largest_eigenvalue, spectral
from spdcore.models.exporting._window import Window


def output_names(model: Model) -> list[str]:
    """The last of a model with a mark, its score, serves only to check the file."""
    names = ["values", "intervals"] if model.target else ["probabilities"]
    return [*names, "unknown", "strangeness"] if model.mark else names


def answer(model: Model, window: Window, sample: Tensor) -> list[Tensor]:
    """The outputs, in the order of their names. A sample that `predict` refuses gets NaN."""
    with traced(spectral):
        x, is_usable = window.decoded(sample)
        scores = _scores(model, x)
    by_member = [scores[classifier] for classifier in model.classifiers]
    weights = [member.weight for member in model.members]
    mixed = mixed_scores(by_member, weights, model.classes, model.adaptation)
    answers = torch.where(is_usable, answers_from(mixed, by_member, model.target)[0], math.nan)
    outputs = [answers.float()]
    if model.target:
        outputs = [answers[0].float(), (answers[0] + torch.tensor([-1, 1]) * answers[1]).float()]
    if mark := model.mark:
        is_faulty = ~is_usable | has_flat_channel(x[0], model.preprocessor)
        score = scores[mark.scorer]
        outputs += [unknown_from(score, mark.threshold)[0] | is_faulty, score[0, 0].float()]
    return outputs


def _scores(model: Model, x: Tensor) -> dict[Classifier, Tensor]:
    preprocessor, classifiers = model.preprocessor, model.scorers
    readers = [classifier for classifier in classifiers if isinstance(classifier, OnFront)]
    plain = _plain_matrices(preprocessor, x) if len(readers) < len(classifiers) else x
    scores: dict[Classifier, Tensor] = {}
    signals, vectors, person = x, {}, np.array([preprocessor.record.person or 0])
    if readers:
        front = readers[0].front
        signals = front.scaled(preprocessor.columns_of(x, front.record.signal), torch.float64)
    for key, view in views_of(readers).items():
        with _refusing(f"The view {quoted(view.name)}", f"views.kinds without {view.kind}"):
            vectors[key] = view.vectors_of(signals, person)
    for classifier in classifiers:
        with _refusing(f"A network's {_parts_of(classifier)}", "race.networks=[]"):
            if isinstance(classifier, OnFront):
                scores[classifier] = scores_of_batch(classifier, signals, vectors)
            else:
                scores[classifier] = classifier(plain)
    return scores


def _parts_of(classifier: Classifier) -> str:
    head = classifier.architecture.layers.head if isinstance(classifier, Network) else None
    return f"operation or its head {quoted(head)}" if head else "operation"


def _plain_matrices(preprocessor: Preprocessor, x: Tensor) -> Tensor:
    """Whitened, and with the least ridge that keeps them within data.max_condition."""
    whitener, most = torch.tensor(preprocessor.whiteners[0]), preprocessor.settings.max_condition
    matrices = symmetrise(whitener @ preprocessor.repaired(x) @ whitener)
    highest, identity = largest_eigenvalue(matrices), identity_like(matrices)
    shift = highest * max(1e-4 * (preprocessor.record.layout.kind == "matrices"), 1 / most)
    lowest = 1 / largest_eigenvalue(powm(matrices + shift * identity, -1)) - shift
    return matrices + ((highest - most * lowest) / (most - 1)).clamp_min(0) * identity


@contextmanager
def _refusing(part: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except UnexportableError as error:
        raise SettingsError(
            f"{part} cannot be exported: it {error}. Search with {remedy}."
        ) from None
