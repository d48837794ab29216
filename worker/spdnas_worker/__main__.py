"""The worker's process, as `spdnas serve` and `spdnas worker` start it."""

import argparse
from pathlib import Path

from spdcore.machine import usable_memory
from spdnas_backend.store import Config, log_to_stderr
from spdnas_worker.cores import threads_per_job
from spdnas_worker.supervisor import Allowance
from spdnas_worker.worker import work

_MEMORY_SHARE = 0.8


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--slots", type=int, required=True)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--alive-file", type=Path)
    options = parser.parse_args()
    log_to_stderr()
    config = Config.load(options.home)
    allowance = Allowance(
        threads=options.threads or threads_per_job(options.slots),
        memory_bytes=config.max_job_memory_bytes or int(_MEMORY_SHARE * usable_memory()),
        silent_seconds=config.stall_seconds,
    )
    work(config, allowance, slots=options.slots, alive_file=options.alive_file)


if __name__ == "__main__":
    main()
