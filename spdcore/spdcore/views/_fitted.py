"""A view with what it has learned, from samples all the way to tangent vectors."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Rows, as_real_matrices, some_of
from spdcore.linalg import expm, tangent_entries
from spdcore.spec import VIEWS, BranchStep, look_up
from spdcore.views._batches import Batches, in_batches
from spdcore.views._covariances import Covariances, mean_eigenvalues
from spdcore.views._filters import as_real, band_passed, of_length
from spdcore.views._front import Front, Inputs
from spdcore.views._part import state_of
from spdcore.views._spd_parts import AnyOperation
from spdcore.views._tangent import LEAST_SHRINKAGE, MOST_AVERAGED, mean_whiteners
from spdcore.views._view import FeatureView, State, View

AXES = "principal_components"
# A feature's mean is stored as the root of its exponential, which float32 must hold.
_LARGEST_FEATURE = 30


@dataclass(frozen=True, eq=False)
class FittedView:
    view: View
    front: Front
    state: State
    whiteners: Tensor
    """(domains, matrices, n, n): the inverse roots of the domains' means."""
    # By precision. For one live window, the casts would cost as much as the work.
    _states: dict[torch.dtype, State] = field(default_factory=dict, init=False, repr=False)
    _tangent_spaces: dict[torch.dtype, tuple[Tensor, Tensor]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def kind(self) -> str:
        return next(name for name in VIEWS if look_up(VIEWS, name) is type(self.view))

    @property
    def options(self) -> dict[str, Any]:
        unused = {name for name in ("fronts", "operations") if not getattr(self.view, name)}
        return self.view.model_dump(mode="json", exclude=unused)

    @cached_property
    def key(self) -> str:
        """The same for the same view of one run."""
        return self.kind + self.view.model_dump_json()

    @property
    def steps(self) -> list[BranchStep]:
        view, profile = self.view, self.front.record.profile
        return [
            *(BranchStep(kind="front", name=part.describe(profile)) for part in view.fronts),
            BranchStep(kind="pooling", name=view.describe(self.state, view.behind_fronts(profile))),
            *(
                BranchStep(kind="operation", name=part.describe(profile))
                for part in view.operations
            ),
        ]

    @cached_property
    def name(self) -> str:
        return " → ".join(step.name for step in self.steps)

    @cached_property
    def width(self) -> int:
        """The length of its vectors."""
        return self.shape[0] * int(self._factors.count_nonzero())

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Matrices per sample, and their size, after its operations."""
        blank = torch.zeros(1, *self.whiteners.shape[1:])
        count, size, _ = self._operated(blank, np.zeros(1, int)).shape[1:]
        return count, size

    @property
    def stored_bytes(self) -> int:
        return sum(tensor.nbytes for tensor in (self.whiteners, *self.state.values()))

    def meeting(self, inputs: Inputs) -> Self:
        """With the means of the new domains among `inputs`, from their unlabelled samples."""
        if (domains := inputs.samples.domains).max() < len(self.whiteners):
            return self
        return self._with_means(self._matrices_of(inputs), domains, domains.max() + 1)

    def whitener_of(self, inputs: Inputs) -> Tensor:
        """For the mean of all `inputs`."""
        rows = np.arange(len(inputs))
        return self._whiteners_of(self._matrices_of(inputs), [rows])[0]

    def vectors(self, inputs: Inputs) -> Tensor:
        """(samples, width), in the tangent space at the mean of each sample's domain."""
        return self._vectors(self._matrices_of(inputs), inputs)

    def vectors_of(self, signals: Tensor, people: Rows) -> Tensor:
        """`vectors` of one batch behind the front, in domain 0."""
        signals = fronted(self.view, self.state, prepared(self.view, self.state, signals), people)
        return self._tangents(self._matrices(signals), 0, people)

    def unfolded(self, vectors: Tensor) -> Tensor:
        """The whitened matrices whose tangent `vectors` these are, flattened."""
        return expm(_unfolded(vectors, self._factors)).flatten(1)

    def grown(
        self, part: AnyOperation, vectors: Tensor, rows: Rows, targets: Tensor, people: Rows
    ) -> tuple[Self, Tensor]:
        """With one more operation, fitted on `rows` of its `vectors`; and the new vectors."""
        state, prefix = dict(self.state), f"operation.{len(self.view.operations)}."
        if part.reads_labels:
            learned = part.fit(_unfolded(vectors[rows], self._factors), targets[rows])
            state |= {prefix + name: tensor.contiguous() for name, tensor in learned.items()}
        view = self.view.model_copy(update={"operations": (*self.view.operations, part)})
        grown = replace(self, view=view, state=state)
        changed = (
            part.apply(
                _unfolded(vectors[some], self._factors),
                state_of(state, prefix),
                self._whose(people[some]),
            )
            for some in in_batches(np.arange(len(vectors)), 2 * vectors.shape[1])
        )
        return grown, torch.cat([_folded(logs, grown._factors) for logs in changed])

    def check(self, domains: int) -> None:
        """Raises unless its tensors fit together, as those of a damaged file may not."""
        profile = self.front.record.profile
        dtype = torch.cdouble if profile.is_complex else torch.double
        silence = torch.zeros(1, *self.front.scale.shape[:2], profile.steps, dtype=dtype)
        signals = prepared(self.view, self.state, silence)
        last_person = np.array([profile.people])
        matrices = self._matrices(fronted(self.view, self.state, signals, last_person))
        if self.whiteners.shape != (domains, *matrices.shape[1:]) or not self.width:
            raise ValueError(f"the means of the view {self.kind} have the wrong shape")

    def _matrices_of(self, inputs: Inputs) -> Batches:
        signals = inputs.batches.map(partial(prepared, self.view, self.state))
        return behind_fronts(self.view, self.state, signals, inputs).map(self._matrices)

    def _matrices(self, signals: Tensor) -> Tensor:
        """(samples, matrices, n, n), real and positive definite; or features, as 1×1 logarithms."""
        view, record = self.view, self.front.record
        state = self._state_in(signals.dtype.to_real())
        count, signals = signals.shape[0], signals.flatten(0, 1)
        if not type(view).__module__.startswith("spdcore."):
            signals = signals.clone()  # A user's view may write to them.
        if isinstance(view, FeatureView):
            features = view.features(signals, state).reshape(count, -1, 1, 1)
            return features.clamp(-_LARGEST_FEATURE, _LARGEST_FEATURE)
        estimate = Covariances(view.cosines, record.signal.estimator)
        pooled = view.matrices(signals, state, estimate)
        if pooled.is_complex():
            pooled = as_real_matrices(pooled, not record.real_part)
        matrices = pooled.reshape(count, -1, *pooled.shape[-2:])
        # Given matrices have had the user's shrinkage already.
        weight = max((view.takes == "signals") * (record.shrinkage or 0), LEAST_SHRINKAGE)
        ridges = weight * mean_eigenvalues(matrices) + 1e-14
        identity = _identity(matrices.shape[-1], matrices.dtype)
        matrices = ((1 - weight) * matrices).addcmul_(ridges, identity)
        return matrices / mean_eigenvalues(matrices) if view.unit_scale else matrices

    def _with_means(self, matrices: Batches, domains: Rows, count: int) -> Self:
        members = {
            domain: np.flatnonzero(domains == domain)
            for domain in range(len(self.whiteners), count)
        }
        whiteners = torch.cat([self.whiteners, self.whiteners[[0] * len(members)]])
        if present := {domain: rows for domain, rows in members.items() if len(rows)}:
            whiteners[[*present]] = self._whiteners_of(matrices, [*present.values()])
        return replace(self, whiteners=whiteners)

    def _whiteners_of(self, matrices: Batches, parts: list[Rows]) -> Tensor:
        if not isinstance(self.view, FeatureView):
            return mean_whiteners(matrices, parts, self.view.smoothing)
        some = (matrices.of(some_of(rows, MOST_AVERAGED)) for rows in parts)
        means = torch.stack([torch.cat([x for _, x in batches]).mean(0) for batches in some])
        return (-means / 2).exp().float()

    def _vectors(self, matrices: Batches, inputs: Inputs) -> Tensor:
        vectors = torch.empty(len(inputs), self.width, dtype=inputs.dtype)
        for rows, batch in matrices.of(np.arange(len(inputs))):
            domains = inputs.samples.domains[rows] if len(self.whiteners) > 1 else 0
            vectors.numpy()[rows] = self._tangents(batch, domains, inputs.samples.people[rows])
        return vectors

    def _tangents(self, matrices: Tensor, domains: Rows | int, people: Rows) -> Tensor:
        centres, factors = self._tangent_space(matrices.dtype)
        centre, size = centres[domains], centres.shape[-1]
        # This much shrinkage keeps any matrix within data.max_condition.
        smoothing = max(self.view.smoothing, size / (self.front.record.max_condition + size - 1))
        if isinstance(self.view, FeatureView):
            found = (matrices + centre).flatten(1)
        else:
            found = tangent_entries(matrices, centre, smoothing, factors).flatten(1)
        if self.view.operations:
            return _folded(self._operated(_unfolded(found, factors), people), self._factors)
        return found

    def _state_in(self, dtype: torch.dtype) -> State:
        if dtype not in self._states:
            self._states[dtype] = {
                name: tensor.to(dtype) if tensor.is_floating_point() else tensor
                for name, tensor in self.state.items()
            }
        return self._states[dtype]

    def _tangent_space(self, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The whiteners, or what centres features, and the `_pooled_factors`."""
        if dtype not in self._tangent_spaces:
            whiteners = self.whiteners.to(dtype)
            centres = 2 * whiteners.log() if isinstance(self.view, FeatureView) else whiteners
            self._tangent_spaces[dtype] = centres, self._pooled_factors.to(dtype)
        return self._tangent_spaces[dtype]

    def _operated(self, logs: Tensor, people: Rows) -> Tensor:
        for place, part in enumerate(self.view.operations):
            logs = part.apply(
                logs, state_of(self.state, f"operation.{place}."), self._whose(people)
            )
        return logs

    def _whose(self, people: Rows) -> Tensor:
        return torch.from_numpy(people[:, None] == 1 + np.arange(self.front.record.profile.people))

    @cached_property
    def _pooled_factors(self) -> Tensor:
        """On the entries that the view keeps, they keep a matrix's norm. The others are zero."""
        size = self.whiteners.shape[-1]
        return _norm_keeping(size) * self.view.entries(size)

    @cached_property
    def _factors(self) -> Tensor:
        """The same for the entries that learners get."""
        return _norm_keeping(self.shape[1]) if self.view.operations else self._pooled_factors


@lru_cache(maxsize=64)
def _identity(size: int, dtype: torch.dtype) -> Tensor:
    return torch.eye(size, dtype=dtype)


def _norm_keeping(size: int) -> Tensor:
    return (2 - torch.eye(size, dtype=torch.float64)).sqrt().triu()


def _folded(logs: Tensor, factors: Tensor) -> Tensor:
    kept = (factors.flatten() > 0).nonzero()[:, 0]
    return (logs.flatten(2).index_select(2, kept) * factors.flatten()[kept].to(logs)).flatten(1)


def _unfolded(vectors: Tensor, factors: Tensor) -> Tensor:
    """The symmetric matrices (samples, matrices, n, n) that were `_folded` into `vectors`."""
    kept = factors > 0
    places = kept.flatten().cumsum(0).view_as(kept) * kept  # From 1, with 0 for an absent entry.
    entries = vectors.reshape(len(vectors), -1, int(kept.sum())) / factors[kept].to(vectors)
    entries = torch.nn.functional.pad(entries, (1, 0))
    mirrored = entries.index_select(2, places.maximum(places.T).flatten())
    return mirrored.view(len(vectors), -1, *kept.shape)


def prepared(view: View, state: State, signals: Tensor) -> Tensor:
    """(samples, stacks, channels, steps), on the view's principal components and in its band."""
    if view.takes == "matrices":
        return signals
    signals = signals if view.takes_complex else as_real(signals)
    if AXES in state:
        signals = state[AXES].to(signals.dtype) @ signals
    if view.band is not None:
        signals = band_passed(signals.flatten(0, 1), [view.band]).reshape(signals.shape)
    return signals


def fronted(view: View, state: State, signals: Tensor, people: Rows) -> Tensor:
    """The same behind its fronts, and as long as it needs them."""
    if view.takes == "matrices":
        return signals
    for place, part in enumerate(view.fronts):
        stacked = torch.from_numpy(people.repeat(signals.shape[1]))
        changed = part.apply(signals.flatten(0, 1), state_of(state, f"front.{place}."), stacked)
        signals = changed.unflatten(0, signals.shape[:2])
    return of_length(signals, view.shortest) if signals.shape[-1] < view.shortest else signals


def behind_fronts(
    view: View, state: State, signals: Batches, inputs: Inputs, keep: bool = False
) -> Batches:
    people = inputs.samples.people
    return signals.map_with_rows(lambda rows, x: fronted(view, state, x, people[rows]), keep)
