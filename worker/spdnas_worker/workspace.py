"""An attempt's scratch folder, and what of it goes to the file store."""

import logging
import shutil
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from spdcore.spec import RESULT_FILE, Result
from spdnas_backend.store import CHECKPOINT_FILE, LOG_FILE, OUTPUT_FILES, Attempt, Store, repeating

_SAVE_SECONDS = 0.25
_MOST_LOG_BYTES = 2**20

_log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, store: Store, attempt: Attempt, folder: Path) -> None:
        self.folder = folder
        self.checkpoint = folder / CHECKPOINT_FILE
        self.log = folder / LOG_FILE
        self.newest_checkpoint = 0
        """The number of the last one that the run has written."""
        self._store = store
        self._attempt = attempt
        self._saved_checkpoint = 0
        self._saved_log_bytes = 0
        # The store takes its files over, while the run goes on using these two.
        self._copies = folder / "copies"
        self._copies.mkdir()

    def note(self, text: str) -> None:
        """One line for the worker's log and for the job's."""
        _log.info("job %s: attempt %d %s", self._attempt.job_id, self._attempt.number, text)
        line = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} attempt {self._attempt.number} {text}\n"
        with suppress(OSError), self.log.open("ab") as file:
            file.write(line.encode(errors="replace"))

    def restore_checkpoint(self) -> None:
        if (earlier := self._attempt.checkpoint_attempt) is None:
            return
        key = self._store.job_files.checkpoint_key(self._attempt.job_id, earlier)
        try:
            with self._store.files.on_disk(key) as stored:
                shutil.copyfile(stored, self.checkpoint)
        except FileNotFoundError:
            self.note("starts afresh, as the checkpoint is gone from the file store")
        else:
            self.note(f"goes on from the checkpoint of attempt {earlier}")

    def saving(self) -> AbstractContextManager[None]:
        """Save in the background, so that a slow file store holds up nothing else."""

        def save() -> None:
            self.save_checkpoint()
            self.save_log()

        name = f"job {self._attempt.job_id}: saving the checkpoint"
        return repeating(name, save, every_seconds=_SAVE_SECONDS)

    def save_checkpoint(self) -> None:
        if (number := self.newest_checkpoint) == self._saved_checkpoint:
            return
        self._put(shutil.copyfile(self.checkpoint, self._copies / CHECKPOINT_FILE))
        self._store.attempts.keep_checkpoint(self._attempt)
        self._saved_checkpoint = number

    def save_log(self) -> None:
        if (size := self.log.stat().st_size) == self._saved_log_bytes:
            return
        with self.log.open("rb") as file:
            file.seek(max(0, size - _MOST_LOG_BYTES))
            (self._copies / LOG_FILE).write_bytes(file.read())
        self._put(self._copies / LOG_FILE)
        self._saved_log_bytes = size

    def save_outputs(self) -> Result:
        result = Result.model_validate_json((self.folder / RESULT_FILE).read_bytes())
        for name in [RESULT_FILE] if result.kind == "rival" else OUTPUT_FILES:
            self._put(self.folder / name)
        return result

    def _put(self, path: Path) -> None:
        self._store.job_files.put(self._attempt.job_id, self._attempt.number, path)
