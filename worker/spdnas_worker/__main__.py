"""The worker's process, as `spdnas serve` and `spdnas worker` start it."""

import argparse
import logging
from pathlib import Path

from spdnas_backend.store import Locations
from spdnas_worker.cores import threads_per_job
from spdnas_worker.worker import work


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--slots", type=int, required=True)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("spdnas_worker").setLevel(logging.INFO)
    threads = options.threads or threads_per_job(options.slots)
    work(Locations.in_home(options.home), slots=options.slots, threads=threads)


if __name__ == "__main__":
    main()
