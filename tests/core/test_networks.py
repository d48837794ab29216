import copy

import pytest
import torch

from matrices import relative_error, spd
from spdcore.errors import SettingsError
from spdcore.linalg import backend, using_backend
from spdcore.models import DerivedNetwork
from spdcore.nn._batch_norm import batch_norms
from spdcore.search import Supernet
from spdcore.search._cell import Mixture
from spdcore.search._relaxations import RELAXATIONS
from spdcore.spec import PUBLISHED_ARCHITECTURES, Architecture, Edge, NetworkSettings


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def count(network):
    return sum(parameter.numel() for parameter in network.parameters())


def gradients(network, x):
    loss = network(x).square().sum()
    found = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in found])


def test_published_cells_have_about_the_published_sizes():
    radar = DerivedNetwork(PUBLISHED_ARCHITECTURES["radar"], size=20, classes=3)
    hdm05 = DerivedNetwork(PUBLISHED_ARCHITECTURES["hdm05"], size=93, classes=117)
    assert count(radar) == pytest.approx(15_000, rel=0.05)
    assert count(hdm05) == pytest.approx(1_020_000, rel=0.01)


@pytest.mark.parametrize("size", [2, 3, 4, 5, 7, 11])
def test_any_size_from_two(size):
    supernet, x = Supernet(size, classes=3), spd(4, 1, size).float()
    assert gradients(supernet, x).isfinite().all()
    assert DerivedNetwork(supernet.derive(), size, classes=3)(x).shape == (4, 3)


@pytest.mark.parametrize(
    ("settings", "features"),
    [
        ({}, 8 * 6 * 6),
        ({"nodes": 1}, 4 * 6 * 6),
        ({"nodes": 3, "channels": [1, 2]}, 6 * 6 * 6),
        ({"stem_sizes": [10, 8], "reduced_size": 5}, 8 * 5 * 5),
        ({"cells": ["normal", "reduction", "normal"]}, 8 * 6 * 6),
        ({"cells": ["reduction", "normal"] * 2, "reduced_size": [9, 3]}, 8 * 3 * 3),
        ({"cells": ["reduction"], "mean": "recursive"}, 4 * 6 * 6),
        ({"cells": ["normal"], "karcher_steps": 2}, 8 * 12 * 12),
    ],
    ids=str,
)
def test_shapes_follow_the_settings(settings, features):
    supernet = Supernet(12, classes=3, channels=2, settings=NetworkSettings(**settings))
    derived = DerivedNetwork(supernet.derive(), 12, classes=3, channels=2)
    assert derived.head.linear.in_features == features
    for network in (supernet, derived):
        assert gradients(network, spd(4, 2, 12).float()).isfinite().all()


def test_a_size_that_does_not_fit_is_explained():
    with pytest.raises(SettingsError, match=r"network\.reduced_size: .* size 6 .* to 8"):
        Supernet(6, 2, settings=NetworkSettings(reduced_size=8))


def test_fixed_sizes_scale_with_the_input():
    found = Supernet(12, 2, settings=NetworkSettings(stem_sizes=[10], reduced_size=4)).derive()
    moved = DerivedNetwork(found, size=6, classes=5).architecture
    assert (moved.matrix_size, moved.network.stem_sizes) == (6, (5,))
    assert moved.network.reduced_sizes == (2,)
    assert moved.cells == found.cells


@pytest.mark.skipif(backend() == "torch", reason="needs the native kernels")
def test_a_whole_pass_agrees_with_the_pytorch_path():
    supernet, x = Supernet(9, classes=3).double(), spd(7, 1, 9)
    reference = copy.deepcopy(supernet)
    with using_backend("torch"):
        expected = gradients(reference, x)
    assert relative_error(gradients(supernet, x), expected) < 1e-10
    torch.testing.assert_close(supernet.state_dict(), reference.state_dict())
    assert relative_error(gradients(supernet.float(), x.float()), expected) < 1e-3


@pytest.mark.parametrize("relaxation", [name for name in RELAXATIONS if name != "fair_sigmoid"])
def test_relaxations_give_convex_weights_and_a_gradient(relaxation):
    if relaxation == "sparsemax_cvx":
        pytest.importorskip("cvxpylayers")
    supernet = Supernet(4, 2, relaxation=relaxation)
    supernet.alphas["normal"].data.normal_(std=0.3)
    supernet(spd(5, 1, 4).float()).square().sum().backward()
    assert supernet.alphas["normal"].grad.norm() > 0
    for edge in supernet.edges()["normal"]:
        assert min(edge.weights) >= 0
        assert sum(edge.weights) == pytest.approx(1)


def test_skipping_operations_of_zero_weight_changes_nothing():
    class Exhaustive(Supernet):
        def _mixtures(self, table):
            return [Mixture(list(range(6)), row) for row in table]

    sparse, x = Supernet(6, 3).double(), spd(5, 1, 6)
    for alphas in sparse.alphas.values():
        alphas.data.normal_()
    exhaustive = Exhaustive(6, 3).double()
    exhaustive.load_state_dict(sparse.state_dict())
    assert relative_error(gradients(sparse, x), gradients(exhaustive, x)) < 1e-10

    def layers_run(network):
        return sum(
            not layer.running_mean.equal(torch.eye(layer.size)) for layer in batch_norms(network)
        )

    assert layers_run(sparse) < layers_run(exhaustive)


def test_derivation_keeps_the_two_strongest_edges_and_never_none():
    supernet = Supernet(6, 2)
    supernet.alphas["reduction"].data = torch.tensor(
        [
            [9, 0, 1, 0, 0, 0],  # all the weight is on none, so the raw alphas decide
            [0, 0, 0, 0, 0, 2],
            [0, 0, 0, 0.5, 0, 0],
            [0, 0.2, 0, 0, 0, 0],
            [0, 3, 0, 0, 0, 0],  # an inner edge, which keeps the size
        ]
    )
    assert supernet.derive().cells["reduction"] == (
        (Edge(operation="max_pooling", source=0), Edge(operation="skip_reduced", source=1)),
        (Edge(operation="bimap_1", source=0), Edge(operation="weighted_pooling", source=2)),
    )


@pytest.mark.parametrize(
    ("edge", "message"),
    [
        ({"operation": "max_pooling", "source": 0}, "takes one of none, weighted_pooling"),
        ({"operation": "skip", "source": 2}, "does not precede"),
    ],
)
def test_an_unbuildable_architecture_is_refused(edge, message):
    fields = PUBLISHED_ARCHITECTURES["radar"].model_dump(mode="json")
    fields["cells"]["normal"][0][0] = edge
    with pytest.raises(ValueError, match=message):
        Architecture.model_validate(fields)
