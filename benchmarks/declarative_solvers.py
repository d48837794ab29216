"""The poster's Table 1 for our LESS solvers: Gaussian problems in float64, at most 100 steps.

"In" and "Out" count inner and outer problems that reach the cap, "Imp." those whose energy is at
most SciPy's, and "Solved" those that `solve_less` calls converged. Counts are per 1,000 problems.
"""

from collections.abc import Iterable

import numpy as np
import scipy.optimize
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from measuring import heading, report
from spdcore.declarative import solve_less

MAX_STEPS = 100
# SciPy takes a quarter of a second for each of the largest problems.
COUNTS = {(2, 2): 1000, (64, 32): 1000, (1024, 256): 50}
# In, Out and Imp. at each size, from Xu et al., "PMaF: Deep Declarative Layers for Principal
# Matrix Features".
POSTER = {
    "pgd": ((172, 353, 389), (548, 440, 52), (1000, 0, 0)),
    "pgd+dw": ((179, 438, 37), (474, 363, 63), (1000, 0, 0)),
    "rm": ((0, 118, 844), (30, 0, 980), (4, 0, 1000)),
    "rm+bls1": ((0, 14, 938), (6, 0, 994), (4, 0, 1000)),
    "rm+bls1+dw": ((175, 421, 40), (285, 142, 286), (984, 0, 999)),
    "rm+bls": ((0, 108, 853), (7, 0, 994), (2, 0, 1000)),
    "rm+bls+dw": ((204, 536, 17), (472, 355, 92), (1000, 0, 0)),
    "rm+twd": ((0, 0, 806), (29, 0, 954), (4, 0, 1000)),
    "rm+twd+dw": ((204, 533, 15), (466, 352, 90), (1000, 0, 0)),
}


def by_scipy(A: np.ndarray, b: np.ndarray, start: np.ndarray) -> np.ndarray:
    gram, linear = A.T @ A, A.T @ b
    sphere = scipy.optimize.NonlinearConstraint(lambda u: u @ u, 1, 1, jac=lambda u: 2 * u)
    return scipy.optimize.minimize(
        lambda u: u @ (gram @ u / 2 - linear),
        start / np.linalg.norm(start),
        jac=lambda u: gram @ u - linear,
        method="SLSQP",
        constraints=sphere,
    ).x


def energy(A: Tensor, b: Tensor, u: Tensor) -> Tensor:
    on_sphere = torch.nn.functional.normalize(u, dim=-1)
    return (torch.einsum("bmn,bn->bm", A, on_sphere) - b).square().sum(-1) / 2


def columns(counts: Iterable[object]) -> str:
    return "".join(f"{count:>7}" for count in counts)


def table(place: int, count: int, m: int, n: int) -> None:
    A, b = torch.randn(count, m, n, dtype=torch.float64), torch.randn(count, m, dtype=torch.float64)
    free = torch.linalg.lstsq(A, b, driver="gels").solution
    inner = free.norm(dim=-1) < 1
    answers = np.stack(list(map(by_scipy, A.numpy(), b.numpy(), free.numpy())))
    energies = {"scipy": energy(A, b, torch.from_numpy(answers))}
    rounding = torch.finfo(A.dtype).eps * (A.square().sum((1, 2)) + b.square().sum(1))
    print(f"{m}×{n}: {count} problems, {int(inner.sum())} inner")
    print(f"{'':<12}{columns(('In', 'Out', 'Imp.', 'Solved'))}   the poster's In, Out and Imp.")
    for solver in (*POSTER, "exact"):
        found = solve_less(A, b, solver=solver, max_steps=MAX_STEPS)
        energies[solver], capped = energy(A, b, found.u), found.steps == MAX_STEPS
        improved = energies[solver] <= energies["scipy"] + 8 * rounding
        masks = capped & inner, capped & ~inner, improved, found.converged
        ours = columns(round(1000 * int(mask.sum()) / count) for mask in masks)
        print(f"{solver:<12}{ours}{columns(POSTER[solver][place]) if solver in POSTER else ''}")
    excess = energies.pop("exact") - torch.stack(list(energies.values())).amin(0)
    label = "Exact energy over the best other, in ε(‖A‖² + ‖b‖²)"
    report(label, max(0, float((excess / rounding).max())), "", at_most=8)
    print()


def main() -> None:
    heading("The solvers of LESS")
    torch.manual_seed(0)
    with threadpool_limits(1):
        for place, (size, count) in enumerate(COUNTS.items()):
            table(place, count, *size)


if __name__ == "__main__":
    main()
