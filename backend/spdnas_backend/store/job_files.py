"""A job's files. Each attempt writes into a folder of its own, and the row says whose count."""

from pathlib import Path, PurePosixPath

from spdcore.spec import ARCHITECTURE_FILE, MODEL_FILE, RESULT_FILE
from spdnas_backend.store.errors import ConflictError, NotFoundError
from spdnas_backend.store.files import Files
from spdnas_backend.store.jobs import Jobs, job_folder
from spdnas_backend.store.tables import JobKind, JobRow, JobState

CHECKPOINT_FILE = "checkpoint.safetensors"
LOG_FILE = "log.txt"
OUTPUT_FILES = (ARCHITECTURE_FILE, MODEL_FILE, RESULT_FILE)
_LATER = "later"


def later_key(job_id: str, name: str) -> str:
    """Of a file that was made from a job's model, once it had succeeded."""
    return f"{job_folder(job_id)}/{_LATER}/{name}"


class JobFiles:
    def __init__(self, jobs: Jobs, files: Files) -> None:
        self._jobs = jobs
        self._files = files

    def put(self, job_id: str, attempt: int, source: Path) -> None:
        self._files.put(_key(job_id, attempt, source.name), source)

    def checkpoint_key(self, job_id: str, attempt: int) -> str:
        return _key(job_id, attempt, CHECKPOINT_FILE)

    def output_key(self, job_id: str, name: str) -> str:
        """Where one of a succeeded job's three files is kept."""
        row = self._jobs.get(job_id)
        if row.kind is JobKind.STUDY:
            raise ConflictError(f"a study has no {name}; each of its runs has one")
        if row.settings.get("rival") and name != RESULT_FILE:
            raise ConflictError(f"the run of a rival has no {name}")
        if row.state is not JobState.SUCCEEDED:
            raise ConflictError(
                f"only a job that succeeded has {name}, and this job's state is {row.state}"
            )
        return _key(job_id, row.attempt, name)

    def log(self, job_id: str) -> bytes:
        """The logs of all attempts, oldest first."""
        attempts = range(1, self._jobs.get(job_id).attempt + 1)
        stored = set(self._files.keys(job_folder(job_id)))
        keys = (_key(job_id, attempt, LOG_FILE) for attempt in attempts)
        return b"".join(self._files.read(key) for key in keys if key in stored)

    def prune(self, job_id: str) -> None:
        """Remove what the row can never refer to again. Anyone may call this at any time."""
        keys = self._files.keys(job_folder(job_id))  # First, so that no file is newer than the row.
        try:
            row = self._jobs.get(job_id)
        except NotFoundError:
            self._files.remove_folder(job_folder(job_id))
            return
        for key in keys:
            if not _is_needed(PurePosixPath(key), row):
                self._files.remove(key)


def _key(job_id: str, attempt: int, name: str) -> str:
    return f"{job_folder(job_id)}/{attempt}/{name}"


def _is_needed(key: PurePosixPath, row: JobRow) -> bool:
    if key.parent.name == _LATER:
        return True
    is_of_last_attempt = key.parent.name == str(row.attempt)
    if key.name.startswith(LOG_FILE) or (is_of_last_attempt and row.state is JobState.RUNNING):
        return True
    if key.name == CHECKPOINT_FILE:
        return key.parent.name == str(row.checkpoint_attempt)
    return is_of_last_attempt and row.state is JobState.SUCCEEDED and key.name in OUTPUT_FILES
