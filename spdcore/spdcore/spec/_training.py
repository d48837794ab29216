"""Settings that say how weights and alphas are fitted."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from spdcore.spec._base import Spec
from spdcore.spec._data_settings import SignalSettings
from spdcore.spec._tables import known_extra_operation

Relaxation = Literal["sparsemax", "sparsemax_cvx", "softmax", "sigmoid", "fair_sigmoid"]


class OptimiserSettings(Spec):
    """How a network's weights are fitted."""

    optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
    """Riemannian SGD or Adam. `adamw` shrinks the weights directly, not through the gradient."""
    learning_rate: float = Field(0.025, gt=0, le=10)
    """Step size for the weights."""
    manifold_learning_rate: float | None = Field(None, gt=0, le=10)
    """Step size for the BiMaps and batch norms, if it differs."""
    schedule: Literal["constant", "cosine"] = "constant"
    """`cosine` lowers the step sizes to zero by the last epoch, or by the end of the time."""
    momentum: float = Field(0.0, ge=0, lt=1)
    """Momentum of SGD."""
    weight_decay: float = Field(0.0, ge=0, le=10)
    """Decay of the weights that lie on no manifold, such as the classifier's."""
    gradient_clip: float = Field(5.0, gt=0, le=1e6)
    """Largest norm of the whole Riemannian gradient."""
    batch_size: int = Field(30, ge=2, le=4096)
    """Most samples in one step."""
    solve_head: bool = False
    """Set a linear head by ridge regression: early in a short training; in each search epoch."""


class SearchSettings(OptimiserSettings):
    """The `search` part of the settings, for the supernet."""

    epochs: int = Field(50, ge=0, le=10_000)
    """Passes over the training part. With 0 the alphas stay random, and so do the cells."""
    order: Literal[1, 2] = 2
    """Order of the alphas' gradient. A second-order step takes five passes, not two."""
    relaxation: Relaxation = "sparsemax"
    """The map from alphas to the weights of the operations. `fair_sigmoid` is FairDARTS'."""
    alpha_learning_rate: float = Field(3e-4, gt=0, le=10)
    """Adam's step size for the alphas."""
    alpha_weight_decay: float = Field(1e-3, ge=0, le=10)
    """Decay of the alphas."""
    warm_up: float = Field(0.0, ge=0, lt=1)
    """The share of the search in which only the weights move."""
    max_plain_share: float = Field(1.0, gt=0, le=1)
    """The most weight that none, skip and pooling may have together on an edge."""
    extra_operations: tuple[Annotated[str, AfterValidator(known_extra_operation)], ...] = Field(
        (), max_length=8
    )
    """Registered operations that every edge may have beside the paper's six."""


class TrainSettings(OptimiserSettings):
    """The `train` part of the settings."""

    epochs: int = Field(100, ge=1, le=10_000)
    """Passes over the training data."""
    include_validation: bool = True
    """Train on the validation part too. When false, it is scored after each epoch."""
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    """The share of each label that is spread over all classes."""


class Recipe(Spec):
    """How a network was fed and trained when it won. The `auto` preset trains it so again."""

    train: TrainSettings
    shrinkage: float | None = Field(None, ge=0, lt=1)
    """As `data.shrinkage`."""
    signal: SignalSettings | None = None
    """As `data.signal`, for a network that was found on signals."""
