import numpy as np
import pytest
import scipy.linalg
import torch
from pyriemann.geometry.geodesic import geodesic_riemann
from pyriemann.geometry.mean import mean_riemann
from torch.func import functional_call

from matrices import gaussian, relative_error, spd, value_and_gradients
from spdcore import nn
from spdcore.geometry import frechet_mean
from spdcore.search._node import Node
from spdcore.spec import NetworkSettings, Shape
from spdcore.spec._tables import KEEPING_OPERATIONS, OPERATIONS, REDUCING_OPERATIONS, look_up

pytestmark = pytest.mark.usefixtures("both_paths")

each_operation = pytest.mark.parametrize(
    ("name", "size"),
    [(name, 5) for name in KEEPING_OPERATIONS] + [(name, 3) for name in REDUCING_OPERATIONS],
)


def as_function(name, size, **settings):
    """An operation as a function of its input and its parameters, with a floor that fires."""
    torch.manual_seed(0)
    network = NetworkSettings(reeig_floor=0.7, **settings)
    operation = look_up(OPERATIONS, name)(Shape(2, 5), Shape(2, size), network)
    parameters = {
        key: spd(size, seed=5, spread=0.3) if key.endswith("bias") else value.detach().double()
        for key, value in operation.named_parameters()
    }

    def function(x, *values):
        named = dict(zip(parameters, values, strict=True))
        # The sum keeps `none`, which ignores its input, in the graph.
        return functional_call(operation.to(x.dtype), named, Node(x)) + 0 * x.sum()

    return function, [spd(3, 2, 5), *parameters.values()]


@each_operation
def test_operations_return_spd_matrices(name, size):
    function, arguments = as_function(name, size)
    y = function(*arguments)
    assert y.shape == (3, 2, size, size)
    assert torch.equal(y, y.mT)
    assert torch.linalg.eigvalsh(y).min() > 0


@each_operation
@pytest.mark.parametrize("settings", [{}, {"karcher_steps": 2}, {"mean": "recursive"}], ids=str)
def test_operations_pass_gradcheck(name, size, settings):
    function, (x, *parameters) = as_function(name, size, **settings)

    def on_symmetric_input(x, *values):
        return function((x + x.mT) / 2, *values)

    leaves = [argument.requires_grad_() for argument in (x, *parameters)]
    assert torch.autograd.gradcheck(on_symmetric_input, leaves, fast_mode=bool(settings))


@each_operation
def test_float32_gradients_agree_with_float64(name, size):
    function, arguments = as_function(name, size)
    double = value_and_gradients(function, arguments, torch.float64)
    single = value_and_gradients(function, arguments, torch.float32)
    assert max(map(relative_error, single, double)) < 1e-4


@pytest.mark.parametrize(
    ("name", "reduce"), [("average_pooling", np.mean), ("max_pooling", np.max)]
)
def test_pooling_acts_on_the_logarithm(name, reduce):
    x = spd(1, 1, 6)
    blocks = scipy.linalg.logm(x[0, 0].numpy()).reshape(3, 2, 3, 2)
    pooling = look_up(OPERATIONS, name)(Shape(1, 6), Shape(1, 3), NetworkSettings()).double().eval()
    assert relative_error(pooling(Node(x))[0, 0], scipy.linalg.expm(reduce(blocks, (1, 3)))) < 1e-12


def test_skip_reduced_is_a_block_diagonal():
    x = spd(1, 1, 7)
    skip = look_up(OPERATIONS, "skip_reduced")(Shape(1, 7), Shape(1, 5), NetworkSettings()).double()
    blocks = [layer(x)[0, 0].detach().numpy() for layer in (skip.upper, skip.lower)]
    assert [len(block) for block in blocks] == [3, 2]
    assert relative_error(skip(Node(x))[0, 0], scipy.linalg.block_diag(*blocks)) == 0


def test_bimap_sums_one_congruence_per_input_channel():
    layer, x = nn.BiMap(5, 3, in_channels=2, out_channels=4).double(), spd(6, 2, 5)
    w = layer.weight.detach().numpy()
    assert relative_error(layer(x), np.einsum("ocik,bcij,ocjl->bokl", w, x.numpy(), w)) < 1e-13
    assert np.allclose(w.mT @ w, np.eye(3), atol=1e-6)


def test_batch_norm_moves_the_mean_to_the_bias():
    layer, x, bias = nn.BatchNorm(4, karcher_steps=20).double(), spd(6, 2, 4), spd(4, seed=8)
    layer.bias.data.copy_(bias)
    assert relative_error(frechet_mean(layer(x).flatten(0, 1)), bias) < 1e-8


@pytest.mark.filterwarnings("ignore:Convergence")
def test_batch_norm_keeps_a_running_mean_for_evaluation():
    layer, x = nn.BatchNorm(4).double(), spd(6, 2, 4)
    layer(x)
    batch_mean = mean_riemann(x.flatten(0, 1).numpy(), maxiter=1)
    expected = geodesic_riemann(np.eye(4), batch_mean, 0.1)
    whitener = scipy.linalg.inv(scipy.linalg.sqrtm(expected))
    assert relative_error(layer.eval()(x[:1]), whitener @ x[:1].numpy() @ whitener) < 1e-12
    assert relative_error(layer.state_dict()["running_mean"], expected) < 1e-12


def test_weighted_pooling_takes_frechet_means_of_the_channels():
    layer, x = nn.WeightedPooling(3, 2, karcher_steps=20).double(), spd(4, 3, 5)
    expected = frechet_mean(x[:, None], layer.logits.softmax(-1))
    assert relative_error(layer(x), expected) < 1e-8


def test_expeig_undoes_logeig_and_reeig_lifts():
    x = spd(4, 2, 5)
    assert relative_error(nn.ExpEig()(nn.LogEig()(x)), x) < 1e-13
    lifted = torch.linalg.eigvalsh(nn.ReEig(1.0)(x))
    assert relative_error(lifted, torch.linalg.eigvalsh(x).clamp_min(1)) < 1e-13


def test_covariance_pooling():
    features = gaussian(2, 4, 3, 5)
    expected = np.stack([np.cov(sample) for sample in features.flatten(2).numpy()])
    assert relative_error(nn.CovariancePooling(ridge=0)(features)[:, 0], expected) < 1e-13
    assert torch.autograd.gradcheck(nn.CovariancePooling(), features.requires_grad_())
    for singular in (gaussian(2, 6, 2), torch.zeros(2, 6, 9)):
        assert torch.linalg.eigvalsh(nn.CovariancePooling()(singular)).min() > 0


def test_wrong_shapes_are_explained():
    with pytest.raises(ValueError, match=r"\(batch, 1, 5, 5\), not \(3, 5, 5\)"):
        nn.BiMap(5, 3)(spd(3, 5))
    with pytest.raises(ValueError, match="cannot map 3 to 5"):
        nn.BiMap(3, 5)
