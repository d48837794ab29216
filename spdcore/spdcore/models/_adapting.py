"""Fits a model to one new person or session, without its training data."""

import re

import numpy as np
import torch
from torch import Tensor

from spdcore.data import (
    Array,
    Dataset,
    Floats,
    Preprocessor,
    Transformed,
    known_labels,
    listing,
    quoted,
    shortest_length,
    some_of,
    tally,
)
from spdcore.errors import DataError
from spdcore.geometry import shrunk
from spdcore.models._baselines import TangentClassifier, tangent_vectors
from spdcore.models._centring import at_stored_centre, has_centre, towards_centre_of
from spdcore.models._correction import (
    Warrant,
    corrected_classes,
    corrected_numbers,
    share_beyond_noise,
)
from spdcore.models._fingerprints import fingerprints_of
from spdcore.models._inference import bounded_batches, scores_by_classifier, vectors_for, views_of
from spdcore.models._machine import KernelMachine
from spdcore.models._members import Member, UnknownMark
from spdcore.models._model import Model
from spdcore.models._strangeness import PlainStrangeness, plain_features
from spdcore.spec import Adaptation
from spdcore.tasks import class_probabilities, half_width

# With so many samples the centre moves half of the way at most.
_HALFWAY_SAMPLES = 4
_MOST_LABELLED, _MOST_VALUES, _FEWEST_FOR_INTERVALS = 2000, 2**26, 19
_SHRINKAGE, _PLAIN_SHARE = 0.01, 0.5
_MOST_HALVED, _USUAL_SEPARATION = 48, 2.0
_MOST_COMPARED, _LITTLE_NEED = 512, 0.25
_FEWEST_OF_AN_ADDED_CLASS, _MOST_FAMILIAR = 3, 128
# An added class needs samples of the others, until those without any hold so little of it.
_MOST_LEFT_TO_ABSENT = 0.2


def adapted(model: Model, dataset: Dataset) -> Model:
    """The model moved towards the centre of `dataset`, with a correction if that has labels."""
    recentres = model.preprocessor.record.settings.recenter
    model, notices = _bare(model)
    groups = tally(dataset.groups)
    if people := model.preprocessor.record.people:
        name = next(iter(groups)) if len(groups) == 1 else None
        model = model.amended(preprocessor=model.preprocessor.for_person(name))
        if name not in people:
            notices.append(
                f"The samples were taken as a new person's. For {listing(map(quoted, people))} "
                "the model has personal parts, which it keeps if the samples name that group."
            )
    samples = model.preprocessor.transform(dataset)
    added, additions = _added_classes(model, samples)
    classes = model.classes + added
    places, labels, remarks = known_labels(samples.label_names, classes, model.target)
    notices += [*samples.notices, *remarks, *additions]
    if len(groups) > 1:
        notices.append(f"The samples of {len(groups)} groups were taken as one person's.")
    shown = tuple(name for k, name in enumerate(classes) if k in labels)
    done = Adaptation(samples=len(samples), centre_share=0, earlier=model.adaptation)
    if added:
        done = done.model_copy(update={"classes": shown, "added": added})
        markers = {marker: name for marker, name in dataset.origin.events.items() if name in added}
        model = model.amended(preprocessor=model.preprocessor.with_markers(markers))
    model = model.amended(classes=classes, adaptation=done)
    can_correct = len(shown) >= 2 if classes else len(places) >= 2
    most = len(samples) / (len(samples) + _HALFWAY_SAMPLES)
    if len(places) == len(samples) and len(shown) < len(classes):
        absent = listing(quoted(name) for name in classes if name not in shown)
        notices.append(
            f"The samples lack {absent}, so their mean is no centre, and the old one stays."
        )
        most = 0
    widths = [view.width for view in views_of(model.classifiers).values()]
    each = model.preprocessor.whiteners.size + sum(widths)
    some = some_of(np.arange(len(places)), min(_MOST_LABELLED, _MOST_VALUES // each))
    for label in range(len(classes) - len(added), len(classes)):
        some = np.union1d(some, np.flatnonzero(labels == label)[:_FEWEST_OF_AN_ADDED_CLASS])
    arrays, labels = samples.arrays(places[some]) if can_correct else [], labels[some]
    centred = towards_centre_of(model, samples, most) if most else model
    # A recentring model has learned from people at their own centres, and needs this one's too.
    base, share, warrant = (centred, most, None) if recentres else (model, 0.0, None)
    if can_correct and classes:
        separation = _separation(centred.preprocessor, arrays, labels)
        warrant = Warrant.of(labels, _scores(base, arrays), separation)
        if warrant.need < _LITTLE_NEED and not added:
            notices.append("The model fits these samples already, so the labels changed it little.")
    # A regression's correction takes up an offset, and its samples' mean may be what it must tell.
    if most and not recentres and (classes or not can_correct):
        share = _warranted_share(model, centred, samples, warrant) * most
        base = towards_centre_of(model, samples, share) if share else model
    if not can_correct:
        if len(places):
            notices.append("The labels were not used: a correction needs two different ones.")
        if not any(map(has_centre, model.classifiers)):
            notices.append("This model's learned filters have no centre, so only labels change it.")
        elif most and not share:
            notices.append("The samples' centre is the old one within noise, so that stays.")
    done = done.model_copy(update={"centre_share": share, "notices": tuple(notices)})
    base = base.amended(mark=_familiar_mark(base, samples, added))
    if not can_correct:
        return base.amended(adaptation=done)
    done = done.model_copy(update={"labelled": len(some), "classes": shown})
    prints = [fingerprints_of(samples.narrowed(places[some])), model.fingerprints]
    known = np.unique(np.concatenate([part for part in prints if part is not None]), axis=0)
    return _corrected(base, arrays, labels, done, warrant).amended(fingerprints=known)


def _bare(model: Model) -> tuple[Model, list[str]]:
    """The model with one centre, and with no correction, widened mark or threshold; and notices.

    A correction that added classes stays, and the next builds on it.
    """
    notices = []
    if (earlier := model.adaptation) is not None and not earlier.added:
        notices.append("The earlier adaptation's correction was dropped.")
        kept, target = model.members[: len(model.members) - earlier.members], model.target
        if target and earlier.replaced_half_width is not None:
            target = target.model_copy(update={"half_width": earlier.replaced_half_width})
        mark = model.mark and model.mark._replace(scorer=model.mark.scorer.as_before())
        model = model.amended(members=kept, target=target, adaptation=earlier.earlier, mark=mark)
    if (threshold := model.threshold) is not None:
        notices.append(
            f"The threshold for a specificity of {threshold.specificity:.1%} holds only for the "
            "model as it was trained. The adapted one answers the likeliest class."
        )
    return at_stored_centre(model).amended(threshold=None), notices


def _added_classes(model: Model, samples: Transformed) -> tuple[tuple[str, ...], list[str]]:
    """The new labels that have enough samples, and notices. What looks like a slip is refused."""
    names, classes = samples.label_names, model.classes
    counts = {name: n for name, n in tally(names).items() if classes and name not in classes}
    added = tuple(name for name, count in counts.items() if count >= _FEWEST_OF_AN_ADDED_CLASS)
    notices = [f"Added the class {quoted(name)}, from {counts[name]} samples." for name in added]
    if len(added) < len(counts):
        notices.append(f"It takes {_FEWEST_OF_AN_ADDED_CLASS} samples to add a class.")
    spellings = {_letters(name): name for name in classes}
    for name in added:
        if (twin := spellings.setdefault(_letters(name), name)) != name:
            raise DataError(
                f"the label {quoted(name)} looks like another spelling of {quoted(twin)}; spell "
                "them alike, or give the new class a name that differs more"
            )
        arrays = samples.arrays(some_of(np.flatnonzero(names == name), _MOST_FAMILIAR))
        shares = class_probabilities(_scores(model, arrays)).mean(0) * ~np.isin(classes, names)
        order = np.argsort(shares)
        if len(needed := order[shares[order].cumsum() > _MOST_LEFT_TO_ABSENT][::-1]):
            raise DataError(
                f"the model has no class {quoted(name)}, and takes those samples for "
                f"{listing((quoted(classes[k]) for k in needed), 'or')}. If that is what they are, "
                "name them so. To add the class, also give samples of what it must be told from"
            )
    return added, notices


def _letters(name: str) -> str:
    """Without case, spaces, underscores and the hyphens between words."""
    return re.sub(r"[\s_]|(?<=[a-z])-(?=[a-z])", "", name.casefold())


@torch.no_grad()
def _familiar_mark(
    model: Model, samples: Transformed, added: tuple[str, ...]
) -> UnknownMark | None:
    """The model's mark, for which these samples and their like are known."""
    if model.mark is None:
        return None
    is_sound = ~np.isin(samples.indices, list(samples.warnings))
    # A warning that most samples have is about the person's setup, and no mishap.
    masks = [is_sound | (is_sound.mean() < 0.5), *(samples.label_names == name for name in added)]
    chosen = [some_of(np.flatnonzero(mask), _MOST_FAMILIAR) for mask in masks]
    places = np.unique(np.concatenate(chosen))
    some = model.preprocessor.unchecked(samples.arrays(places))
    kinds = [torch.from_numpy(mask[places]) for mask in masks]
    scorer, threshold = model.mark
    if isinstance(scorer, PlainStrangeness):
        features = plain_features(torch.from_numpy(some.matrices(np.arange(len(some)))))
        wider = scorer.of_features.familiar_with(features, kinds, threshold)
        return UnknownMark(PlainStrangeness(wider.state_dict()), threshold)
    vectors = list(vectors_for([scorer], some).values())
    return UnknownMark(scorer.familiar_with(vectors, kinds, threshold), threshold)


def _scores(model: Model, arrays: list[Array]) -> Floats:
    samples = model.preprocessor.unchecked(arrays)
    return model.mixed_scores(scores_by_classifier(model.classifiers, samples))


def _warranted_share(
    model: Model, centred: Model, samples: Transformed, warrant: Warrant | None
) -> float:
    """Of the way from `model` to `centred`: what either the answers or the labels call for."""
    arrays = samples.arrays(some_of(np.arange(len(samples)), _MOST_COMPARED))
    answers = [_scores(either, arrays) for either in (model, centred)]
    shifted = share_beyond_noise(*(map(class_probabilities, answers) if model.classes else answers))
    return max(warrant.need * shifted, warrant.centre_share) if warrant else shifted


@torch.no_grad()
def _corrected(
    model: Model, arrays: list[Array], labels: Array, done: Adaptation, warrant: Warrant | None
) -> Model:
    """Adds members that are linear in the tangent vectors of the plain matrices and the views."""
    samples = model.preprocessor.unchecked(arrays)
    vectors = vectors_for(model.classifiers, samples)
    scores = scores_by_classifier(model.classifiers, samples, vectors)
    old = model.mixed_scores(scores)
    blocks = [_plain_vectors(samples), *vectors.values()]
    shares = [_PLAIN_SHARE if vectors else 1, *((1 - _PLAIN_SHARE) / len(vectors) for _ in vectors)]
    centred = [block - block.mean(0) for block in blocks]
    # With its gain, a block has its share of the vectors' mean squared length.
    gains = [
        share / max(1e-4, float(block.square().sum(1).mean()))
        for share, block in zip(shares, centred, strict=True)
    ]
    gained = list(zip(gains, centred, strict=True))
    kernel: Floats = np.sum([gain * (block @ block.T).numpy() for gain, block in gained], 0)
    if (target := model.target) is None:
        assert warrant is not None
        fit, trust = corrected_classes(kernel, labels, old, warrant, bool(done.added))
    else:
        fit, trust = corrected_numbers(kernel, labels, old), 1.0
        if len(labels) >= _FEWEST_FOR_INTERVALS:
            errors = labels - (old + fit.left_out)[:, 0]
            if target.spread is not None:
                errors /= target.width_factors(scores[model.classifiers[target.spread]][:, 0])
            done = done.model_copy(update={"replaced_half_width": target.half_width})
            target = target.model_copy(update={"half_width": target.scale * half_width(errors**2)})
    slopes = [gain * block.T @ torch.from_numpy(fit.coefficients) for gain, block in gained]
    offsets = [block.mean(0) @ slope for block, slope in zip(blocks, slopes, strict=True)]
    bias = torch.from_numpy(fit.intercept) - torch.stack(offsets).sum(0)
    members = [Member(_on_plain(model.preprocessor, slopes[0], bias))]
    if views := list(views_of(model.classifiers).values()):
        weight = torch.cat(slopes[1:]).float().double()  # rounded as its file will hold it
        members.append(Member(KernelMachine(views, {"weight": weight, "bias": 0 * weight[0]})))
    done = done.model_copy(update={"members": len(members), "trust": trust})
    return model.amended(members=[*model.members, *members], target=target, adaptation=done)


def _plain_vectors(samples: Transformed) -> Tensor:
    return torch.cat([tangent_vectors(shrunk(x, _SHRINKAGE)) for _, x in bounded_batches(samples)])


def _separation(preprocessor: Preprocessor, arrays: list[Array], labels: Array) -> float:
    """The squared distance between classes, over that between the two halves of one signal.

    It tells even from one sample a class whether so few can be learned from.
    """
    record, some = preprocessor.record, some_of(np.arange(len(arrays)), _MOST_HALVED)
    signals, differ = [arrays[place] for place in some], labels[some, None] != labels[some]
    half = min(signal.shape[-1] for signal in signals) // 2
    can_halve = record.layout.kind == "signals" and half >= shortest_length(record.settings.signal)
    if not can_halve or not differ.any():
        return _USUAL_SEPARATION
    first, second = (
        _plain_vectors(preprocessor.unchecked([signal[..., part] for signal in signals]))
        for part in (slice(half), slice(-half, None))
    )
    distances = torch.cdist(first, second).square().numpy()
    return float(distances[differ].mean() / max(1e-12, distances.diagonal().mean()))


def _on_plain(preprocessor: Preprocessor, slope: Tensor, bias: Tensor) -> TangentClassifier:
    _, channels, size, _ = preprocessor.whiteners.shape
    classifier = TangentClassifier(size, len(bias), channels)
    shrinkage = bias.new_tensor([_SHRINKAGE])
    classifier.load_state_dict({"weight": slope.T, "bias": bias, "shrinkage": shrinkage})
    return classifier.eval()
