"""Sees one attempt through: starts the trainer, renews the lease, and records the outcome.

The lease is renewed from here, since a thread in the trainer would starve behind a native call.
"""

import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.exc import OperationalError

from spdcore.spec import ARCHITECTURE_FILE, MODEL_FILE, RESULT_FILE, Architecture, Event, Result
from spdnas_backend.store import Attempt, Store, attempt_folder
from spdnas_worker.messages import Order
from spdnas_worker.process import LOG_FILE, TrainerProcess

_BEAT_SECONDS = 0.5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Outcome:
    words: str
    record: Callable[[], bool]
    """Writes the outcome to the job's row. False if the attempt no longer holds the job."""
    files: tuple[str, ...] = (LOG_FILE,)


_WITHDRAWN = _Outcome("withdrawn", record=lambda: False, files=())


@dataclass(frozen=True)
class Supervisor:
    store: Store
    threads: int
    stopping: threading.Event
    most_silent_seconds: float = 3600.0
    """A trainer that reports nothing for this long is taken to hang."""

    def run(self, attempt: Attempt) -> None:
        _log.info("job %s: attempt %d started", attempt.job_id, attempt.number)
        try:
            with TemporaryDirectory(prefix="spdnas-job-") as folder:
                self._conclude(attempt, self._train(attempt, Path(folder)), Path(folder))
        except OSError as error:
            _log.exception("job %s: failed", attempt.job_id)
            self.store.files.remove(attempt_folder(attempt.job_id, attempt.number))
            self.store.attempts.fail(
                attempt, f"the worker could not run or save the job: {error.strerror}"
            )

    def _train(self, attempt: Attempt, out: Path) -> _Outcome:
        given = attempt.architecture
        with self.store.files.on_disk(attempt.data_key) as data:
            order = Order(
                data=data,
                settings=attempt.settings,
                architecture=None if given is None else Architecture.model_validate(given),
                out=out,
                threads=self.threads,
            )
            with closing(TrainerProcess(order)) as trainer:
                return self._watch(attempt, trainer, out)

    def _watch(self, attempt: Attempt, trainer: TrainerProcess, out: Path) -> _Outcome:
        unsaved: list[Event] = []
        heard_at = time.monotonic()
        while True:
            status = trainer.wait(_BEAT_SECONDS)
            if events := trainer.new_events():
                unsaved += events
                heard_at = time.monotonic()
            try:
                if not self.store.attempts.report(attempt, unsaved):
                    return _WITHDRAWN
                unsaved = []
            except OperationalError as error:
                # The run goes on, and its events wait for the database to come back.
                _log.warning("job %s: cannot reach the database: %s", attempt.job_id, error.orig)
                self.stopping.wait(_BEAT_SECONDS)
            else:
                if status is not None:
                    return self._outcome_of_exit(attempt, status, trainer.failure, out)
            if self.stopping.is_set():
                return _Outcome("handed back", partial(self.store.attempts.hand_back, attempt))
            if time.monotonic() - heard_at > self.most_silent_seconds:
                silence = f"it made no progress for {self.most_silent_seconds:g} seconds"
                return self._lost(attempt, silence)

    def _outcome_of_exit(
        self, attempt: Attempt, status: int, failure: str | None, out: Path
    ) -> _Outcome:
        attempts = self.store.attempts
        if status == 0:
            result = Result.model_validate_json((out / RESULT_FILE).read_bytes())
            files = (ARCHITECTURE_FILE, MODEL_FILE, RESULT_FILE, LOG_FILE)
            return _Outcome("succeeded", partial(attempts.succeed, attempt, result), files)
        if failure is not None:
            return _Outcome(f"failed: {failure}", partial(attempts.fail, attempt, failure))
        if status == -signal.SIGKILL:
            return self._lost(attempt, "its process was killed, perhaps for lack of memory")
        return self._lost(attempt, f"its process crashed with status {status}")

    def _lost(self, attempt: Attempt, cause: str) -> _Outcome:
        return _Outcome(f"interrupted: {cause}", partial(self.store.attempts.lose, attempt, cause))

    def _conclude(self, attempt: Attempt, outcome: _Outcome, out: Path) -> None:
        """Files first and the row last, so that a job that has succeeded has its files."""
        folder = attempt_folder(attempt.job_id, attempt.number)
        for name in outcome.files:
            self.store.files.put(f"{folder}/{name}", out / name)
        if outcome.record():
            _log.info("job %s: %s", attempt.job_id, outcome.words)
        else:
            self.store.files.remove(folder)
            _log.info("job %s: stopped, as it was cancelled or passed on", attempt.job_id)
