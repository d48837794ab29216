import pytest
import torch

from matrices import gaussian, value_and_gradients
from spdcore.declarative import sparsemax, sparsemax_cvx


@pytest.mark.parametrize("scale", [1e-3, 0.3, 1, 10])
def test_the_closed_form_agrees_with_cvxpylayers(scale):
    pytest.importorskip("cvxpylayers")
    scores = [scale * gaussian(10, 6, seed=1)]
    closed = value_and_gradients(sparsemax, scores, torch.float64)
    solved = value_and_gradients(sparsemax_cvx, scores, torch.float64)
    torch.testing.assert_close(solved, closed, rtol=0, atol=1e-5)
    assert torch.equal(solved[0] == 0, closed[0] == 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_result_meets_the_optimality_conditions(seed):
    scores = gaussian(4, 3, 1 + 2 * seed, seed=seed)
    weights = sparsemax(scores)
    assert (weights >= 0).all()
    torch.testing.assert_close(weights.sum(-1), torch.ones(4, 3, dtype=torch.float64))
    slack = scores - weights
    assert ((slack.amax(-1, keepdim=True) - slack)[weights > 0] < 1e-12).all()


def test_gradcheck():
    assert torch.autograd.gradcheck(sparsemax, gaussian(5, 6).requires_grad_())


def test_ties_large_offsets_and_masked_scores():
    scores = torch.tensor([[1e9, 1e9, 0], [0, -torch.inf, 0.5]])
    assert sparsemax(scores).tolist() == [[0.5, 0.5, 0], [0.25, 0, 0.75]]
