"""One log format for all of the service's processes. A line about a job starts with its id."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z"
    )
    for package in ("spdnas_backend", "spdnas_worker"):
        logging.getLogger(package).setLevel(logging.INFO)
