"""The gradients of the bilevel problem (Eq. 9 to 12)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from spdcore.nn import Stacks, Weights, batch_norms, clipping_factor, norm, with_momentum
from spdcore.search._supernet import Supernet
from spdcore.tasks import batch_loss, count_correct

# Eq. 12 probes this far to each side of the weights.
_PROBE_DISTANCE = 0.01


class Batch(NamedTuple):
    matrices: Tensor
    labels: Tensor
    targets: Tensor | None = None
    """One-hot labels times each sample's weight, where samples are weighted."""


class Outcome(NamedTuple):
    """Sums over the samples of a batch."""

    loss: float
    correct: int | None
    samples: int


def differentiate(
    network: nn.Module, batch: Batch, parameters: Sequence[Tensor]
) -> tuple[list[Tensor], Outcome]:
    """One pass: the loss's gradient for each parameter, which is zero for those it skipped."""
    scores = network(batch.matrices)
    loss = batch_loss(scores, batch.labels, batch.targets)
    # With one operation left on every edge, nothing depends on the alphas.
    gradients = (
        list(torch.autograd.grad(loss, parameters, materialize_grads=True))
        if loss.requires_grad
        else [torch.zeros_like(parameter) for parameter in parameters]
    )
    return gradients, outcome_of(scores, loss, batch.labels)


def outcome_of(scores: Tensor, mean_loss: Tensor, labels: Tensor) -> Outcome:
    return Outcome(mean_loss.item() * len(labels), count_correct(scores, labels), len(labels))


class Architect:
    """Finding the alphas' gradient leaves the weights and the running means as they were."""

    def __init__(self, supernet: Supernet) -> None:
        self._supernet = supernet
        self._weights = Weights(supernet.network)
        self._alphas = Weights(supernet.alphas)
        self._batch_norms = batch_norms(supernet)

    def weight_gradient(self, training: Batch) -> tuple[list[Tensor], Outcome]:
        """∇_w L_train(w, α), as autograd gives it."""
        with self._alphas.frozen():
            return differentiate(self._supernet, training, self._weights.parameters)

    def first_order(self, validation: Batch) -> tuple[list[Tensor], Outcome]:
        """∇_α L_val(w, α), which takes the weights to be optimal already."""
        with with_momentum(self._batch_norms, 0):
            return self._alpha_gradient(validation)

    def second_order(
        self, training: Batch, validation: Batch, learning_rate: float, clip: float | None = None
    ) -> tuple[list[Tensor], Outcome]:
        """∇_α L_val(w̃(α), α), where w̃ is one step of Riemannian SGD on the training loss."""
        start = self._weights.point()
        try:
            with with_momentum(self._batch_norms, 0):
                step = self._look_ahead(start, training, learning_rate, clip)
                direct, at_lookahead, outcome = self._both_gradients(validation)
                mixed = self._mixed_derivative(start, at_lookahead, training)
        finally:
            self._weights.assign(start)
        return [first - step * second for first, second in zip(direct, mixed, strict=True)], outcome

    def _alpha_gradient(self, batch: Batch) -> tuple[list[Tensor], Outcome]:
        with self._weights.frozen():
            return differentiate(self._supernet, batch, self._alphas.parameters)

    def _both_gradients(self, batch: Batch) -> tuple[list[Tensor], Stacks, Outcome]:
        alphas, weights = self._alphas.parameters, self._weights.parameters
        gradients, outcome = differentiate(self._supernet, batch, alphas + weights)
        riemannian = self._weights.gradient(self._weights.point(), gradients[len(alphas) :])
        return gradients[: len(alphas)], riemannian, outcome

    def _look_ahead(
        self, start: Stacks, training: Batch, learning_rate: float, clip: float | None
    ) -> float:
        """Moves the weights to w̃ (Eq. 10), and returns the step size that took them there."""
        euclidean, _ = self.weight_gradient(training)
        gradient = self._weights.gradient(start, euclidean)
        step = learning_rate * clipping_factor(gradient, clip)
        self._weights.assign(self._weights.retract(start, gradient, -step))
        return step

    def _mixed_derivative(self, start: Stacks, tangent: Stacks, training: Batch) -> list[Tensor]:
        """The derivative of ∇_α L_train along a tangent, by central differences (Eq. 12)."""
        direction = self._weights.carry(start, tangent)
        # The bound matters only when the loss is flat to rounding, and keeps the step finite.
        delta = _PROBE_DISTANCE / max(norm(direction), 1e-12)
        sides = []
        for step in (delta, -delta):
            self._weights.assign(self._weights.retract(start, direction, step))
            sides.append(self._alpha_gradient(training)[0])
        return [(ahead - behind) / (2 * delta) for ahead, behind in zip(*sides, strict=True)]
