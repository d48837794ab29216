"""Uploads and the outputs of jobs, by key. No other module knows that they lie in a folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


def attempt_folder(job_id: str, attempt: int) -> str:
    """Each attempt has its own, so a worker that lost a job cannot overwrite its successor."""
    return f"{job_folder(job_id)}/{attempt}"


class Files:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, key: str, source: Path) -> None:
        """Move a local file in. It appears under its key whole, or not at all."""
        target = self._root / key
        partial = target.with_name(f"{target.name}.partial")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.move(source, partial)
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def read(self, key: str) -> bytes:
        return (self._root / key).read_bytes()

    @contextmanager
    def on_disk(self, key: str) -> Iterator[Path]:
        """A local path to read the file from, with its name, until the block ends."""
        yield self._root / key

    def remove(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)
