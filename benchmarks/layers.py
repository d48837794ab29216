"""LogEig and an SPDNetBN epoch against spd_learn, at the same dtype, on one thread."""

from collections.abc import Callable
from itertools import pairwise

import spd_learn.modules as theirs
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import spdcore.nn as ours
from measuring import heading, median_seconds, report, spd_batch
from spdcore.running._threads import use_threads
from spdcore.training import RiemannianSGD

DTYPES = (torch.float32, torch.float64)
BATCH, CLASSES, RATE, FLOOR = 30, 3, 0.025, 1e-4
# The sizes of Brooks et al. for radar and for motion capture, and the samples in an epoch.
NETWORKS = {(20, 16, 8): 1500, (93, 30): 600}


def forward_and_backward(layer: nn.Module, x: torch.Tensor) -> Callable[[], object]:
    gradient = torch.randn_like(x)
    return lambda: torch.autograd.grad(layer(x), x, gradient)


def our_spdnetbn(sizes: tuple[int, ...]) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes):
        layers += [ours.BiMap(before, after), ours.BatchNorm(after), ours.ReEig(FLOOR)]
    return nn.Sequential(*layers[:-1], ours.LogLinearHead(sizes[-1], 1, CLASSES))


def their_spdnetbn(sizes: tuple[int, ...]) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes):
        layers += [theirs.BiMap(before, after), theirs.SPDBatchNormMean(after), theirs.ReEig(FLOOR)]
    return nn.Sequential(
        *layers[:-1], theirs.LogEig(upper=False), nn.Linear(sizes[-1] ** 2, CLASSES)
    )


def epoch(
    network: nn.Module, optimiser: RiemannianSGD | torch.optim.SGD, x: torch.Tensor
) -> Callable[[], None]:
    labels = torch.arange(len(x)) % CLASSES

    def run() -> None:
        for matrices, targets in zip(x.split(BATCH), labels.split(BATCH), strict=True):
            optimiser.zero_grad()
            cross_entropy(network(matrices), targets).backward()
            optimiser.step()

    return run


def compare(label: str, work: dict[str, Callable[[], object]], at_least: float) -> None:
    mine, other = median_seconds(work, 1.5).values()
    detail = f"{1e3 * mine:.2f} against {1e3 * other:.2f} ms"
    report(label, other / mine, "×", at_least=at_least, detail=detail)


def main() -> None:
    heading("Layers against spd_learn")
    torch.manual_seed(0)
    use_threads(1)
    for dtype in DTYPES:
        for n in (10, 20, 30):
            x = spd_batch(240, n, dtype=dtype).requires_grad_()
            work = {
                "ours": forward_and_backward(ours.LogEig(), x),
                "theirs": forward_and_backward(theirs.LogEig(upper=False, flatten=False), x),
            }
            compare(f"LogEig, {dtype}, n = {n}", work, at_least=4)
        for sizes, samples in NETWORKS.items():
            x = spd_batch(samples, sizes[0], dtype=dtype)
            mine, other = our_spdnetbn(sizes).to(dtype), their_spdnetbn(sizes).to(dtype)
            work = {
                "ours": epoch(mine, RiemannianSGD(mine, RATE), x[:, None]),
                "theirs": epoch(other, torch.optim.SGD(other.parameters(), RATE), x),
            }
            compare(f"SPDNetBN epoch, {dtype}, {sizes}", work, at_least=2)


if __name__ == "__main__":
    main()
