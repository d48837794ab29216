"""The networks with learned filters that enter their race."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import numpy as np

from spdcore.experiments._auto._genes import Genes
from spdcore.experiments._auto._proposal import Proposal, new_proposals
from spdcore.learners import Feed, NetworkLearner, Problem, step_seconds
from spdcore.spec import Architecture, Augmentation, LearnedFilters, NetworkSettings, Origin, Recipe
from spdcore.training import batch_count

# Which changes leave a label alone differs between tasks, so the race decides.
_AUGMENTATIONS = {
    "none": Augmentation(),
    "gain": Augmentation(gain=0.2, channel_gain=0.1),
    "time": Augmentation(shift=0.1, stretch=0.15, gain=0.2, channel_gain=0.1, offset=0.2),
    "sensors": Augmentation(shift=0.1, gain=0.2, channel_gain=0.3, offset=0.6, dropout=0.15),
    "slide": Augmentation(shift=0.1, gain=0.3, channel_gain=0.25, slide=0.5),
}
_CHOICES: dict[str, tuple[object, ...]] = {
    "layers": (1, 2, 3, 4),
    "width": (12, 24, 48, 96),
    "taps": (3, 5, 9),
    "columns": (16, 32, 64, 128),
    "banks": (1, 2, 4, 8),
    "rows": (4, 8, 16, 24),
    "segments": (1, 3, 5, 7),
    "augmentation": tuple(_AUGMENTATIONS),
    "rate": (4e-3, 8e-3, 1.6e-2),
}
"""In order, so that a variation can step to a neighbour. `columns` sets the stride."""
_DEFAULT: Genes = {
    "kind": "mixed",
    "layers": 1,
    "width": 48,
    "taps": 5,
    "columns": 64,
    "banks": 1,
    "rows": 16,
    "segments": 1,
    "augmentation": "gain",
    "rate": 8e-3,
}
_FIRST: tuple[Genes, ...] = (
    {"layers": 3, "segments": 3, "augmentation": "time"},
    {"kind": "shared", "rows": 8, "augmentation": "slide"},
    {"layers": 2, "augmentation": "sensors"},
    {"kind": "bands", "banks": 4, "rows": 8, "columns": 128},
    {"layers": 2, "rows": 8, "segments": 7, "columns": 32},
    {"kind": "shared", "layers": 2, "rows": 8, "segments": 3, "augmentation": "time"},
)
_SHARED_WIDTH_SHARE, _MOST_BAND_TAPS = 1 / 6, 256
_RECIPE = {"weight_decay": 0.05, "label_smoothing": 0.1}
# A first look takes so many epochs, within these bounds on its steps.
_HEAT_EPOCHS, _FEWEST_HEAT_STEPS, _MOST_HEAT_STEPS = 12, 60, 500
_LEADERS = 2


class FilterSpace:
    def __init__(self, problem: Problem, feed: Feed, recipe: Recipe, longest_step: float) -> None:
        """A design shrinks until its step is estimated to take at most `longest_step` seconds."""
        self._problem, self._feed, self._recipe = problem, feed, recipe
        self._longest_step, self._seen = longest_step, set[str]()
        folds, size = problem.validation.folds, problem.settings.train.batch_size
        self.steps_per_epoch = batch_count(len(folds[0].train), size)

    def first(self) -> list[Proposal]:
        stream = (self._fitting(_DEFAULT | change, "simple") for change in _FIRST)
        return list(new_proposals(stream, self._seen))

    def variations(self, ranked: Sequence[Proposal]) -> Iterator[Proposal]:
        """The leaders, each with two choices moved to a neighbour."""
        rng = np.random.default_rng([self._problem.settings.seed, 9])

        def varied(leader: Proposal) -> Proposal | None:
            genes = dict(leader.genes or {})
            for key in rng.choice(list(_CHOICES), 2, replace=False):
                options = _CHOICES[key]
                place = options.index(genes[key]) + int(rng.choice((-1, 1)))
                genes[key] = options[min(abs(place), 2 * (len(options) - 1) - place)]
            return self._fitting(genes, "variation")

        return new_proposals(map(varied, cycle(islice(ranked, _LEADERS))), self._seen)

    def _fitting(self, genes: Genes, origin: Origin) -> Proposal | None:
        problem = self._problem
        for smaller in _shrinking(genes):
            architecture = self._architecture(smaller)
            if step_seconds(architecture, problem, self._feed) > self._longest_step:
                continue
            parameters = NetworkLearner(architecture, self._feed, True).parameters(problem)
            if problem.allows(parameters):
                return Proposal(
                    NetworkLearner(architecture, self._feed), parameters, origin, smaller
                )
        return None

    def _architecture(self, genes: Genes) -> Architecture:
        settings, steps = self._problem.settings, self._feed.front.record.profile.steps
        design = {key: genes[key] for key in genes.keys() & LearnedFilters.model_fields.keys()}
        stride = max(1, round(steps / genes["columns"]))
        design |= {"stride": stride, "augmentation": _AUGMENTATIONS[genes["augmentation"]]}
        if genes["kind"] == "bands":
            design |= {"layers": 1, "width": 1, "taps": min(_MOST_BAND_TAPS, steps // 2) | 1}
        elif genes["kind"] == "shared":
            design |= {"banks": 1, "width": round(_SHARED_WIDTH_SHARE * genes["width"])}
        wanted = np.clip(_HEAT_EPOCHS * self.steps_per_epoch, _FEWEST_HEAT_STEPS, _MOST_HEAT_STEPS)
        chosen = {
            "epochs": math.ceil(wanted / self.steps_per_epoch),
            "learning_rate": genes["rate"],
        }
        given = settings.train.model_dump(exclude_unset=True)
        train = settings.train.model_copy(update=_RECIPE | chosen | given)
        return Architecture(
            cells={},
            network=NetworkSettings(cells=(), full_stem=False, batch_norm="none"),
            matrix_size=genes["rows"] + 1,
            recipe=self._recipe.model_copy(update={"train": train}),
            filters=LearnedFilters(**design),
            domain_norm=settings.data.recenter,
        )


def _shrinking(genes: Genes) -> Iterator[Genes]:
    yield genes
    for _ in range(3):
        for key in ("width", "rows", "banks", "layers", "segments"):
            if place := _CHOICES[key].index(genes[key]):
                genes = genes | {key: _CHOICES[key][place - 1]}
                yield genes
