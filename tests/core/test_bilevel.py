import copy

import pytest
import torch
from torch.nn.functional import cross_entropy

from matrices import gaussian, relative_error, spd
from spdcore.search import Supernet
from spdcore.search._architect import Architect, Batch
from spdcore.spec import NetworkSettings, SearchSettings
from spdcore.training import RiemannianSGD
from spdcore.training._search import SearchStep

LABELS = torch.arange(9) % 3
TRAINING, VALIDATION = (Batch(spd(9, 1, 5, seed=seed), LABELS) for seed in (1, 2))


def new_supernet(seed=0):
    torch.manual_seed(seed)
    return Supernet(5, 3, settings=NetworkSettings(reduced_size=3, channels=[2, 2])).double()


def loss(supernet, batch):
    return cross_entropy(supernet(batch.matrices), batch.labels)


def unrolled_loss(supernet, shift, learning_rate):
    """The validation loss after the real optimiser's step, at shifted alphas."""
    moved = copy.deepcopy(supernet)
    for alphas, change in zip(moved.alphas.values(), shift, strict=True):
        alphas.data += change
    loss(moved, TRAINING).backward()
    RiemannianSGD(moved.network, learning_rate).step()
    return loss(moved, VALIDATION).item()


@pytest.mark.parametrize("seed", [0, 1])
def test_second_order_is_closer_to_finite_differences_of_the_unrolled_loss(seed):
    supernet, rate, step = new_supernet(seed), 0.025, 1e-5
    directions = gaussian(10, 2, 5, 6, seed=seed)
    expected = torch.tensor(
        [
            unrolled_loss(supernet, step * d, rate) - unrolled_loss(supernet, -step * d, rate)
            for d in directions
        ]
    ) / (2 * step)

    def error(gradient):
        return relative_error((directions * torch.stack(gradient)).sum((1, 2, 3)), expected)

    second = error(Architect(supernet).second_order(TRAINING, VALIDATION, rate)[0])
    first = error(Architect(supernet).first_order(VALIDATION)[0])
    loss(supernet, TRAINING).backward()
    RiemannianSGD(supernet.network, rate).step()
    without_second_term = error(Architect(supernet).first_order(VALIDATION)[0])
    assert second < min(first, without_second_term) / 10


@pytest.mark.parametrize("order", [1, 2])
def test_each_update_moves_its_own_parameters_only(order):
    supernet = new_supernet()
    updates = SearchStep(supernet, SearchSettings(order=order))

    def changed_by(update):
        before = copy.deepcopy(supernet.state_dict())
        update()
        return {key for key, value in supernet.state_dict().items() if not value.equal(before[key])}

    alphas = {"alphas.reduction", "alphas.normal"}
    assert changed_by(lambda: updates.update_alphas(TRAINING, VALIDATION)) == alphas
    assert changed_by(lambda: updates.update_weights(TRAINING)) == {*supernet.state_dict()} - alphas


@pytest.mark.parametrize("order", [1, 2])
def test_a_search_goes_on_when_one_operation_is_left_on_every_edge(order):
    supernet = new_supernet()
    for alphas in supernet.alphas.values():
        alphas.data[:, 3] = 5
    updates = SearchStep(supernet, SearchSettings(order=order))
    updates.update_alphas(TRAINING, VALIDATION)
    assert updates.update_weights(TRAINING).loss > updates.update_weights(TRAINING).loss
