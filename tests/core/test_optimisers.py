import copy
from functools import partial

import pytest
import scipy.linalg
import torch

from matrices import gaussian, relative_error, spd
from spdcore import nn
from spdcore.errors import NonFiniteError
from spdcore.geometry import distance, frechet_mean
from spdcore.nn._weights import Weights, norm
from spdcore.training import RiemannianAdam, RiemannianSGD

each_optimiser = pytest.mark.parametrize(
    "optimiser",
    [
        partial(RiemannianSGD, learning_rate=0.1),
        partial(RiemannianSGD, learning_rate=0.03, momentum=0.8),
        partial(RiemannianAdam, learning_rate=0.03),
    ],
    ids=["sgd", "momentum", "adam"],
)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def minimise(optimiser, loss, steps):
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def small_network():
    return torch.nn.Sequential(nn.BiMap(5, 3, 1, 2), nn.BatchNorm(3), nn.LogLinearHead(3, 2, 4))


@each_optimiser
def test_a_stiefel_weight_finds_the_leading_eigenspace(optimiser):
    x = spd(1, 1, 6)
    layer = copy.deepcopy(nn.BiMap(6, 2).double())  # a copy must still know its manifold
    minimise(optimiser(layer), lambda: -layer(x)[0, 0].trace(), 400)
    w = layer.weight[0, 0].detach()
    assert relative_error(w.T @ w, torch.eye(2)) < 1e-12
    assert layer(x)[0, 0].trace().item() == pytest.approx(sum(scipy.linalg.eigvalsh(x[0, 0])[-2:]))


@each_optimiser
def test_an_spd_weight_finds_the_frechet_mean(optimiser):
    points, layer = 3 * spd(5, 3), nn.BatchNorm(3).double()
    minimise(optimiser(layer), lambda: distance(layer.bias, points).square().mean(), 250)
    assert distance(layer.bias, frechet_mean(points)) < 1e-4


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (RiemannianSGD, torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1}),
        (RiemannianAdam, torch.optim.Adam, {"betas": (0.5, 0.999), "weight_decay": 0.1}),
    ],
)
def test_euclidean_parameters_move_as_in_torch(ours, theirs, options):
    layer, x = torch.nn.Linear(3, 2).double(), gaussian(7, 3)
    twin = copy.deepcopy(layer)
    minimise(ours(layer, 0.05, **options), lambda: layer(x).cos().sum(), 10)
    minimise(theirs(twin.parameters(), 0.05, **options), lambda: twin(x).cos().sum(), 10)
    torch.testing.assert_close(layer.state_dict(), twin.state_dict())


def test_the_slope_along_the_gradient_is_its_squared_norm():
    network, x = small_network().double(), spd(6, 1, 5)
    network[1].bias.data = spd(3, seed=3)
    weights = Weights(network)
    start = weights.point()
    gradient = weights.gradient(
        start, torch.autograd.grad(network(x).cos().sum(), weights.parameters)
    )

    def loss_at(step):
        weights.assign(weights.retract(start, gradient, step))
        return network(x).cos().sum().item()

    assert (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6 == pytest.approx(norm(gradient) ** 2, rel=1e-5)


def test_clipping_bounds_the_step():
    layer = torch.nn.Linear(3, 1, bias=False)
    before = layer.weight.detach().clone()
    minimise(RiemannianSGD(layer, 0.1, clip=5), lambda: 1e3 * layer.weight.sum(), 1)
    assert (layer.weight - before).norm().item() == pytest.approx(0.5)


@each_optimiser
def test_a_nan_gradient_reaches_no_weight_and_training_goes_on_in_float64(optimiser):
    network, x = small_network(), spd(6, 1, 5)
    stepper = optimiser(network)
    minimise(stepper, lambda: network(x.float()).square().mean(), 1)
    before = [parameter.detach().clone() for parameter in network.parameters()]
    with pytest.raises(NonFiniteError):
        minimise(stepper, lambda: network[2].linear.bias.sum() * torch.nan, 1)
    assert all(map(torch.equal, network.parameters(), before))
    loss = network.double()(x).square().mean()
    minimise(stepper, lambda: network(x).square().mean(), 20)
    assert network(x).square().mean() < loss
