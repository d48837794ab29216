"""The `paper` preset at full length on the real part of the radar benchmark, on two threads."""

from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import heading, report
from running import REAL_PART, make_radar, spdnas


def main() -> None:
    heading("The paper's search at full length")
    settings = REAL_PART | {"search.epochs": 100, "search.order": 2, "train.epochs": 200}
    with TemporaryDirectory() as folder:
        run = spdnas("search", make_radar(Path(folder)), settings=settings, threads=2)
    result, timing = run.result, run.result.timing
    detail = (
        f"{result.architecture.matrix_size}×{result.architecture.matrix_size}, "
        f"{result.runtime.dtype}, {timing.search_steps} search steps in "
        f"{timing.search_seconds:.0f} s, training {timing.train_seconds:.0f} s"
    )
    report("Radar, start to finish", run.wall_seconds / 60, "min", at_most=25, detail=detail)
    report("Radar, peak memory", run.peak_gigabytes, "GB", at_most=0.8)
    detail = f"{result.parameters} parameters"
    report("Radar, test accuracy", 100 * result.test.accuracy, "%", detail=detail)


if __name__ == "__main__":
    main()
