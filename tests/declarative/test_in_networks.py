import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from torch.func import functional_call

from matrices import each_dtype, gaussian, relative_error, spd, value_and_gradients, with_spectrum
from spdcore import load
from spdcore.data import Dataset
from spdcore.declarative import less
from spdcore.declarative._subspace import leading_projector, low_rank
from spdcore.experiments import run_search, run_train
from spdcore.nn import ProbeHead, SubspaceHead
from spdcore.search import Supernet
from spdcore.spec import Architecture, Edge, NetworkSettings
from synthetic import covariances, quick_settings

each_function = pytest.mark.parametrize("function", [leading_projector, low_rank])
each_head = pytest.mark.parametrize("kind", [SubspaceHead, ProbeHead])


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("k", [1, 3, 5])
def test_agrees_with_probabilistic_pca(k):
    points = (gaussian(50, 6) @ gaussian(6, 6, seed=1)).numpy()
    x, pca = torch.from_numpy(np.cov(points.T)), PCA(k).fit(points)
    np.testing.assert_allclose(low_rank(x, k), pca.get_covariance())
    np.testing.assert_allclose(leading_projector(x, k), pca.components_.T @ pca.components_)


@each_function
@pytest.mark.parametrize("spectrum", [(5, 3, 2, 1), (3, 3, 2, 1), (5, 3, 1, 1), (3, 3, 1, 1)])
def test_gradcheck_needs_only_the_gap_at_the_cut(spectrum, function):
    x = with_spectrum(torch.tensor(spectrum, dtype=torch.float64)).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: function((x + x.mT) / 2, 2), x)


@each_dtype
def test_eigenvalues_that_tie_across_the_cut_share_it(dtype):
    def rotated(*spectra):
        return with_spectrum(torch.tensor(spectra, dtype=torch.float64)).to(dtype)

    x = rotated((4, 2, 2, 1), (1, 1, 1, 1))
    projector, gradient = value_and_gradients(lambda x: leading_projector(x, 2), [x], dtype)
    torch.testing.assert_close(projector, rotated((1, 0.5, 0.5, 0), (0.5, 0.5, 0.5, 0.5)))
    assert gradient.abs().max() < 10
    torch.testing.assert_close(low_rank(x, 2)[1], x[1])


@each_function
def test_float32_gradients_are_close_to_float64(function):
    x = with_spectrum(torch.linspace(1, 4, 8, dtype=torch.float64).expand(50, -1))
    single, double = (
        value_and_gradients(lambda x: function(x, 3), [x], dtype)
        for dtype in (torch.float32, torch.float64)
    )
    assert max(map(relative_error, single, double)) < 1e-4


def test_low_rank_keeps_ill_conditioned_matrices_positive_definite():
    spectrum = torch.tensor([1e5, 1e3, 10, 2, 1, 1], dtype=torch.float64)
    y = low_rank(with_spectrum(spectrum.expand(100, -1)).float(), 3)
    expected = torch.tensor([4 / 3] * 3 + [10, 1e3, 1e5], dtype=torch.float64).expand(100, -1)
    torch.testing.assert_close(torch.linalg.eigvalsh(y.double()), expected, rtol=0.05, atol=0)


def test_the_probes_solve_least_squares_on_the_sphere():
    head, x = ProbeHead(4, 2, 3).double(), spd(5, 2, 4)
    head.probes.data = gaussian(2, 4, 4)
    A = torch.linalg.cholesky(x).mT[:, :, None]
    u = less(A, torch.linalg.solve(A.mT, head.probes[..., None])[..., 0])
    features = u - head.probes / head.probes.norm(dim=-1, keepdim=True)
    torch.testing.assert_close(head(x), head.linear(features.flatten(1)))


@each_head
def test_a_head_passes_gradcheck_in_its_input_and_weights(kind):
    head = kind(3, 2, 2).double()
    names, weights = zip(*head.named_parameters(), strict=True)

    def scores(x, *values):
        return functional_call(head, dict(zip(names, values, strict=True)), (x + x.mT) / 2)

    assert torch.autograd.gradcheck(scores, (spd(2, 2, 3).requires_grad_(), *weights))


@each_head
@pytest.mark.parametrize("size", [2, 3, 9])
def test_a_head_sees_nothing_in_the_identity(kind, size):
    head, x = kind(size, 2, 3), torch.eye(size).repeat(1, 2, 1, 1)
    scores, gradient = value_and_gradients(head, [x], torch.float32)
    torch.testing.assert_close(scores[0], head.linear.bias)
    assert gradient.isfinite().all()


@pytest.mark.parametrize("size", [2, 7])
def test_the_low_rank_edge_is_a_candidate_on_every_edge(size):
    supernet = Supernet(size, 3, extra_operations=["low_rank"])
    supernet(spd(6, 1, size).float()).square().sum().backward()
    for kind, edges in supernet.edges().items():
        assert {edge.operations[-1] for edge in edges} == {"low_rank"}
        assert (supernet.alphas[kind].grad[:, -1].abs() > 0).all()


@pytest.mark.parametrize(
    ("head", "operation"), [("subspace", "bimap_2"), ("probe", "bimap_2"), ("log", "low_rank")]
)
def test_a_network_that_names_one_learns_and_reloads(head, operation, tmp_path):
    data = covariances(240)
    edges = (Edge(operation=operation, source=0), Edge(operation=operation, source=1))
    network = NetworkSettings(cells=("reduction",), nodes=1, reduced_size=4, head=head)
    architecture = Architecture(cells={"reduction": (edges,)}, network=network)
    settings = quick_settings(preset="paper", baselines="none")
    result = run_train(Dataset.from_arrays(**data), architecture, settings, tmp_path)
    assert result.test.accuracy > 0.9
    test = data["split"] == "test"
    predicted = load(tmp_path / "model.safetensors").predict(data["X"][test])
    assert (predicted == data["y"][test]).mean() == pytest.approx(result.test.accuracy)


def test_the_race_takes_all_three_by_name(tmp_path):
    settings = quick_settings(
        preset="auto",
        baselines="none",
        race={"trials": 3, "folds": 2, "heads": ["subspace", "probe"], "ensemble_size": 1},
        search={"epochs": 1, "extra_operations": ["low_rank"]},
        train={"epochs": 2},
    )
    result = run_search(Dataset.from_arrays(**covariances()), settings, tmp_path)
    assert result.settings.network.head in ("subspace", "probe")
