"""Time and peak memory of LESS and IED, as in the poster's Table 2 and Figure 3. One thread."""

import json
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor
from torch.autograd import grad
from torch.nn.functional import pad

from measuring import heading, median_seconds, report
from spdcore.declarative import ied, less, solve_less
from spdcore.declarative._descent import RECIPES, Descent
from spdcore.declarative._less import pose

BATCH = 256
IED_METHODS = (
    ("exact", "ddn"),
    ("exact", "ift"),
    ("exact", "unroll"),
    ("power", "ddn"),
    ("power", "ift"),
    ("power", "unroll"),
)

Work = Callable[[], object]


def peak_megabytes(work: Work) -> float:
    """The most that tensors made during the call held at once."""
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    with TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        profile.export_chrome_trace(str(trace))
        events = json.loads(trace.read_text())["traceEvents"]
    changes = sorted((e["ts"], e["args"]["Bytes"]) for e in events if e["name"] == "[memory]")
    return max(accumulate(size for _, size in changes)) / 1e6


def timed(work: dict[str, Work]) -> dict[str, float]:
    """Each call's time in a loop of its own, as the poster has it.

    The time in brackets is from taking turns, where a short call finds the caches emptied.
    """
    in_turns = median_seconds(work, 0.3)
    seconds = {name: median_seconds({name: call}, 0.3)[name] for name, call in work.items()}
    for name, call in work.items():
        times = f"{1e3 * seconds[name]:>9.2f} ms ({1e3 * in_turns[name]:>7.2f})"
        print(f"  {name:<50}{times}{peak_megabytes(call):>10.1f} MB")
    return seconds


def less_forward() -> None:
    A, b = torch.randn(1000, 64, 32), torch.randn(1000, 64)
    print(f"LESS forward, 1000×64×32, {A.dtype}")
    solvers = ("exact", "rm+twd")
    batched = timed({f"{s}, batched": partial(solve_less, A, b, solver=s) for s in solvers})
    started = time.perf_counter()
    for matrix, vector in zip(A, b, strict=True):
        # The bare iteration. `less` would also check its answer against the exact one.
        problem, scale = pose(matrix, vector)
        Descent(problem, vector / scale, scale, RECIPES["rm+twd"]).run(1e-7, 100)
    singly = time.perf_counter() - started
    ratio, detail = singly / batched["exact, batched"], f"{singly:.1f} s"
    report("Exact against RM+TWD one at a time", ratio, "×", at_least=30, detail=detail)


def batch_jacobian(y: Tensor, x: Tensor) -> Tensor:
    """(batch, y's entries, x's entries), with one pass over the whole batch for each row."""
    return torch.stack([grad(row.sum(), x, retain_graph=True)[0].flatten(1) for row in y.T], 1)


def generic_backward(A: Tensor, b: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """∂L/∂A as a declarative node finds it from the objective alone (Gould et al., 2022)."""
    u = u.detach().requires_grad_()
    energy = ((A @ u[..., None])[..., 0] - b).square().sum() / 2
    (slope,) = grad(energy, u, create_graph=True)
    stationary = slope - (slope * u).sum(-1, keepdim=True).detach() * u
    H, B = batch_jacobian(stationary, u), batch_jacobian(stationary, A)
    bordered = pad(H, (0, 1, 0, 1))
    bordered[:, -1, :-1] = bordered[:, :-1, -1] = u.detach()
    k = torch.linalg.solve(bordered, pad(v, (0, 1)))[:, None, :-1]
    return -(k @ B).view_as(A)


def less_backward(m: int, n: int) -> None:
    A, b = torch.randn(BATCH, m, n, requires_grad=True), torch.randn(BATCH, m)
    # A wide problem has a unique answer only if A⁺b lies outside the sphere.
    b *= 3 / torch.linalg.lstsq(A.detach(), b).solution.norm(dim=-1, keepdim=True)
    u, v = less(A, b), torch.randn(BATCH, n)
    work = {
        "structured": lambda: grad(u, A, v, retain_graph=True)[0],
        "B by autograd": partial(generic_backward, A, b, u, v),
    }
    torch.testing.assert_close(*(call() for call in work.values()), rtol=1e-3, atol=1e-4)
    print(f"LESS backward, {BATCH}×{m}×{n}, {A.dtype}")
    structured, generic = timed(work).values()
    report("Structured against B by autograd", generic / structured, "×", at_least=100)


def ied_both_ways(n: int, dtype: torch.dtype) -> None:
    noise = torch.randn(BATCH, n, n, dtype=dtype).abs()
    A = (noise + noise.mT).requires_grad_()
    weights = torch.ones(BATCH, 1, dtype=dtype), torch.randn(BATCH, n, 1, dtype=dtype)

    def through_torch() -> object:
        return grad([part[..., -1:] for part in torch.linalg.eigh(A)], A, weights)

    def through_ied(solver: str, backward: str) -> object:
        return grad(ied(A, solver=solver, backward=backward), A, weights)

    print(f"IED forward and backward, {BATCH}×{n}×{n}, {dtype}")
    work = {" + ".join(method): partial(through_ied, *method) for method in IED_METHODS}
    seconds = timed({"torch.linalg.eigh": through_torch} | work)
    ratio = seconds["torch.linalg.eigh"] / seconds["exact + ddn"]
    report("The default against torch.linalg.eigh", ratio, "×", at_least=4 if n == 20 else None)


def main() -> None:
    heading("Speed of LESS and IED")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    less_forward()
    less_backward(8, 64)
    less_backward(16, 128)
    ied_both_ways(20, torch.float32)
    ied_both_ways(20, torch.float64)
    ied_both_ways(64, torch.float32)


if __name__ == "__main__":
    main()
