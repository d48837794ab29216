"""The cost of the `paper` supernet at batch 30, in the unit E.

E is the time that `torch.linalg.eigh` takes in float64, on one thread and in batches of 240, for
the decompositions of a straightforward pass: 969 matrices of n×n and 16,776 of m×m.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn.functional import cross_entropy

from measuring import heading, median_seconds, report, spd_batch
from spdcore.linalg import backend
from spdcore.running._threads import use_threads
from spdcore.search import Supernet
from spdcore.search._architect import Batch
from spdcore.spec import SearchSettings
from spdcore.training._search import SearchStep

BATCH = 30


class Case(NamedTuple):
    size: int
    reduced_size: int
    classes: int
    float32_pass: float
    float64_pass: float
    step: float
    two_threads: float


SMALL_PASS, LARGE_PASS = (0.12, 0.15) if "avx512" in backend() else (0.14, 0.19)
CASES = (
    Case(20, 10, 3, SMALL_PASS, 0.50, 0.70, 1.5),
    Case(93, 30, 117, LARGE_PASS, 0.80, 1.0, 1.7),
)


def yardstick(case: Case) -> Callable[[], None]:
    counts = {case.size: 969, case.reduced_size: 16_776}
    batches = [batch for n, count in counts.items() for batch in spd_batch(count, n).split(240)]

    def decompose() -> None:
        for batch in batches:
            torch.linalg.eigh(batch)

    return decompose


def random_batch(case: Case, dtype: torch.dtype) -> Batch:
    return Batch(spd_batch(BATCH, 1, case.size, dtype=dtype), torch.randint(case.classes, (BATCH,)))


def require_all_active(supernet: Supernet) -> None:
    if any(0 in edge.weights for edges in supernet.edges().values() for edge in edges):
        raise SystemExit("an operation has dropped out, which would flatter the timing")


def supernet_pass(case: Case, dtype: torch.dtype) -> Callable[[], None]:
    """Forward and backward, with the gradients of all weights and alphas and the running means."""
    supernet, batch = Supernet(case.size, case.classes).to(dtype), random_batch(case, dtype)
    require_all_active(supernet)
    parameters = list(supernet.parameters())

    def run() -> None:
        torch.autograd.grad(cross_entropy(supernet(batch.matrices), batch.labels), parameters)

    return run


def search_step(case: Case, order: int) -> Callable[[], None]:
    supernet = Supernet(case.size, case.classes)
    updates = SearchStep(supernet, SearchSettings.model_validate({"order": order}))
    training, validation = random_batch(case, torch.float32), random_batch(case, torch.float32)

    def run() -> None:
        updates.update_alphas(training, validation)
        updates.update_weights(training)
        require_all_active(supernet)

    return run


def on_threads(count: int, call: Callable[[], None]) -> Callable[[], None]:
    def run() -> None:
        torch.set_num_threads(count)
        call()
        torch.set_num_threads(1)

    return run


def measure(case: Case) -> None:
    work = {
        "E": yardstick(case),
        "float32": supernet_pass(case, torch.float32),
        "float64": supernet_pass(case, torch.float64),
        "step": search_step(case, order=1),
        "second": search_step(case, order=2),
    }
    seconds = median_seconds(work, 10)
    name = f"{case.size} to {case.reduced_size}"
    report(f"{name}: E", seconds["E"], "s")
    for label, key, target in [
        ("pass, float32", "float32", case.float32_pass),
        ("pass, float64", "float64", case.float64_pass),
        ("first-order step, float32", "step", case.step),
        ("second-order step, float32", "second", None),
    ]:
        detail = f"{1e3 * seconds[key]:.1f} ms"
        report(f"{name}: {label}", seconds[key] / seconds["E"], "E", at_most=target, detail=detail)
    for label, call in [("pass", work["float32"]), ("step", search_step(case, order=1))]:
        one, two = median_seconds({"1": call, "2": on_threads(2, call)}, 4).values()
        detail = f"{1e3 * two:.1f} against {1e3 * one:.1f} ms"
        report(
            f"{name}: {label}, two threads",
            one / two,
            "×",
            at_least=case.two_threads,
            detail=detail,
        )


def main() -> None:
    heading("Supernet")
    torch.manual_seed(0)
    use_threads(1)
    for case in CASES:
        measure(case)


if __name__ == "__main__":
    main()
