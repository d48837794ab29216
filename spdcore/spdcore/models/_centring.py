"""Models with one fixed centre, whose answers depend on no group and no batch."""

import copy
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Floats, Transformed
from spdcore.geometry import frechet_mean, geodesic, shrunk
from spdcore.linalg import powm
from spdcore.models._fed_network import FedNetwork
from spdcore.models._inference import (
    Classifier,
    OnFront,
    inputs_for,
    readers_among,
    views_of,
    with_new_means,
)
from spdcore.models._members import Member
from spdcore.models._model import Model
from spdcore.views import FittedView

# It bounds the move along a direction that the samples lack, as with a dead or bridged electrode.
_SHRINKAGE = 1e-3
_TOLERANCE = 1e-2


def at_stored_centre(model: Model, domain: int = 0) -> Model:
    """The model with the centre of one domain: 0 is all training data, then come its groups."""
    whitener = model.preprocessor.whiteners[domain]
    views = {
        key: replace(view, whiteners=view.whiteners[domain, None])
        for key, view in views_of(model.classifiers).items()
    }
    return _centred(model, whitener, views, lambda _, means: means[domain, None])


def for_strangers(model: Model, use: str) -> Model:
    """The model for a `use` in which no sample has a group. It warns of what that costs."""
    preprocessor = model.preprocessor
    if preprocessor.record.settings.recenter:
        warnings.warn(
            f"This model recentres each person, but has not been adapted, so {use} has the centre "
            "of its training data. model.adapt(X) learns this person's.",
            stacklevel=4,
        )
    if preprocessor.record.reads_people:
        warnings.warn(preprocessor.strangers_notice(f"{use} is"), stacklevel=4)
        model = model.amended(preprocessor=preprocessor.for_person(None))
    return at_stored_centre(model)


@torch.no_grad()
def towards_centre_of(model: Model, samples: Transformed, share: float) -> Model:
    """Moves a model's one centre that `share` of the way to the samples' mean, along geodesics."""

    def moved(old: Tensor, new: Tensor) -> Tensor:
        return new if share == 1 else geodesic(old.double(), new.double(), share).to(old)

    def means_of(network: FedNetwork, old: Tensor) -> Tensor:
        norm = with_new_means(network, inputs, views, afresh=True).norm
        assert norm is not None
        return old.lerp(norm.means, share)

    plain = samples.whitener() if share == 1 else _plain_whitener(model, samples, share)
    views: dict[str, FittedView] = {}
    if readers := readers_among(model.classifiers):
        inputs = inputs_for(readers[0], samples.originals)
        for key, view in views_of(readers).items():
            whitener = moved(view.whiteners[0], view.whitener_of(inputs))
            views[key] = replace(view, whiteners=whitener[None])
    return _centred(model, plain, views, means_of)


def _plain_whitener(model: Model, samples: Transformed, share: float) -> Floats:
    """The mean is taken at the old centre, where every matrix has a bounded condition number."""
    whitened = samples.matrices(samples.originals.source.probe(np.arange(len(samples))))
    mean = frechet_mean(
        shrunk(torch.from_numpy(whitened), _SHRINKAGE).transpose(0, 1), tolerance=_TOLERANCE
    )
    step = powm(mean, -share / 2).numpy()
    # Only the symmetric root turns every centre alike.
    _, values, axes = np.linalg.svd(step @ model.preprocessor.whiteners[0])
    return np.asarray((axes.mT * values[..., None, :]) @ axes)


def has_centre(classifier: Classifier) -> bool:
    """Learned filters have none, unless they were trained with `data.recenter`."""
    return not isinstance(classifier, FedNetwork) or bool(classifier.views or classifier.norm)


def _centred(
    model: Model,
    plain_whitener: Floats,
    views: Mapping[str, FittedView],
    means_of: Callable[[FedNetwork, Tensor], Tensor],
) -> Model:
    def changed(classifier: Classifier) -> Any:
        if not isinstance(classifier, OnFront):
            return classifier
        reader = copy.copy(classifier)
        reader.views = tuple(views[view.key] for view in reader.views)
        if isinstance(reader, FedNetwork) and reader.norm is not None:
            return reader.with_means(means_of(reader, reader.norm.means))
        return reader

    members = [Member(changed(classifier), weight) for classifier, weight in model.members]
    mark = model.mark and model.mark._replace(scorer=changed(model.mark.scorer))
    preprocessor = model.preprocessor.with_centre(plain_whitener)
    return model.amended(members=members, mark=mark, preprocessor=preprocessor)
