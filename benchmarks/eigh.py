"""`spdcore.linalg.eigh` against `torch.linalg.eigh`: batches of 240, one thread, the same dtype."""

from functools import partial

import torch

from measuring import heading, median_seconds, report, spd_batch
from spdcore.linalg import eigh

BATCH = 240
SIZES = (2, 3, 4, 6, 10, 16, 20, 30, 32, 50, 64, 93, 100, 101, 128, 129, 200, 400)
HEADLINE_SIZES = (10, 20, 30)
HEADLINE_SPEED_UP = {torch.float32: 4, torch.float64: 3}
NEVER_BELOW = round(1 / 1.1, 3)


def main() -> None:
    heading("Eigensolver")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for dtype, headline in HEADLINE_SPEED_UP.items():
        for n in SIZES:
            x = spd_batch(BATCH, n, dtype=dtype)
            work = {"ours": partial(eigh, x), "torch": partial(torch.linalg.eigh, x)}
            # Large matrices take long, and the median of a few calls moves with the machine's load.
            seconds = 70 if n == 400 else 20 if n > 100 else 0.7
            ours, theirs = (1e6 * t / BATCH for t in median_seconds(work, seconds).values())
            report(
                f"eigh, {dtype}, n = {n}",
                theirs / ours,
                "×",
                at_least=headline if n in HEADLINE_SIZES else NEVER_BELOW,
                detail=f"{ours:.2f} against {theirs:.2f} µs a matrix",
            )


if __name__ == "__main__":
    main()
