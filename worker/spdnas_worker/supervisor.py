"""Sees one attempt through: starts the trainer, watches it, and records the outcome."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from spdcore.spec import Checkpointed, Event
from spdnas_backend.store import DATABASE_OUTAGES, Attempt, Store
from spdnas_worker.lease import GaveUpError, Lease
from spdnas_worker.messages import ADVICE_ON_MEMORY, Order
from spdnas_worker.process import TrainerProcess
from spdnas_worker.workspace import Workspace

_WATCH_SECONDS = 0.25

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Allowance:
    """What a worker grants each job."""

    threads: int
    memory_bytes: int
    silent_seconds: float
    """A trainer that reports nothing for this long is taken to hang."""


@dataclass(frozen=True)
class _Outcome:
    words: str
    record: Callable[[], bool]
    """Writes the outcome to the job's row. False if the attempt no longer holds the job."""


_WITHDRAWN = _Outcome("stopped, as the job was cancelled or passed on", record=lambda: False)


class Supervisor:
    def __init__(
        self, store: Store, attempt: Attempt, allowance: Allowance, stopping: threading.Event
    ) -> None:
        self._store = store
        self._attempt = attempt
        self._allowance = allowance
        self._stopping = stopping
        self._lease = Lease(store, attempt, stopping)

    def run(self) -> None:
        """Whatever cannot be recorded is made up for by the sweeper, once the lease has run out."""
        try:
            with self._lease.renewing():
                self._run_in_scratch_folder()
            self._store.job_files.prune(self._attempt.job_id)
        except (GaveUpError, OSError, *DATABASE_OUTAGES) as error:
            _log.warning("job %s: left untidy: %r", self._attempt.job_id, error.__cause__ or error)

    def _run_in_scratch_folder(self) -> None:
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(TemporaryDirectory(prefix="spdnas-job-"))
                workspace = Workspace(self._store, self._attempt, Path(folder))
            except OSError as error:
                self._lease.patiently(self._failed_on(error).record)
                raise
            workspace.note("started")
            self._conclude(self._outcome(workspace), workspace)

    def _outcome(self, workspace: Workspace) -> _Outcome:
        try:
            return self._train(workspace)
        except GaveUpError:
            return self._interruption() or _WITHDRAWN
        except (EOFError, ConnectionError):  # The template process died at that moment.
            return self._lost("its process could not be started")
        except Exception as error:
            _log.exception("job %s: the worker failed", self._attempt.job_id)
            return self._failed_on(error)

    def _train(self, workspace: Workspace) -> _Outcome:
        def on_event(event: Event) -> None:
            if isinstance(event, Checkpointed):
                workspace.newest_checkpoint = event.checkpoint
            else:
                self._lease.add(event)

        with ExitStack() as stack:
            on_disk = partial(self._store.files.on_disk, self._attempt.data_key)
            data = self._lease.patiently(lambda: stack.enter_context(on_disk()))
            self._lease.patiently(workspace.restore_checkpoint)
            stack.enter_context(workspace.saving())
            with closing(TrainerProcess(self._order(data, workspace), on_event)) as trainer:
                ending = self._watch(trainer)
        self._lease.patiently(self._lease.renew)
        if ending == 0:
            result = self._lease.patiently(workspace.save_outputs)
            return _Outcome(
                "succeeded", partial(self._store.attempts.succeed, self._attempt, result)
            )
        with suppress(OSError, *DATABASE_OUTAGES):  # An older checkpoint serves too.
            workspace.save_checkpoint()
        return ending if isinstance(ending, _Outcome) else self._after_exit(ending, trainer.failure)

    def _order(self, data: Path, workspace: Workspace) -> Order:
        return Order(
            data=data,
            settings=self._attempt.settings,
            architecture=self._attempt.architecture,
            threads=self._allowance.threads,
            out=workspace.folder,
            checkpoint=workspace.checkpoint,
            log=workspace.log,
        )

    def _watch(self, trainer: TrainerProcess) -> int | _Outcome:
        """The trainer's exit status, or the reason to stop it."""
        while (status := trainer.wait(_WATCH_SECONDS)) is None:
            if outcome := self._interruption() or self._excess(trainer):
                return outcome
            if self._lease.is_finishing:
                trainer.finish()
        return status

    def _interruption(self) -> _Outcome | None:
        if self._lease.is_withdrawn:
            return _WITHDRAWN
        if self._stopping.is_set():
            hand_back = partial(self._store.attempts.hand_back, self._attempt)
            return _Outcome("was handed back, as its worker stops", hand_back)
        return None

    def _excess(self, trainer: TrainerProcess) -> _Outcome | None:
        allowed = self._allowance
        if trainer.memory_bytes() > allowed.memory_bytes:
            return self._failed(
                f"the job needs more than the {allowed.memory_bytes / 1e6:,.0f} MB of memory that "
                f"its worker allows (SPDNAS_MAX_JOB_MEMORY_BYTES); {ADVICE_ON_MEMORY}"
            )
        if time.monotonic() - trainer.heard_at > allowed.silent_seconds:
            return self._lost(f"it made no progress for {allowed.silent_seconds:g} seconds")
        return None

    def _after_exit(self, status: int, failure: str | None) -> _Outcome:
        # A service manager may signal the trainer along with its worker.
        if interruption := self._interruption():
            return interruption
        if failure is not None:
            return self._failed(failure)
        if status == -signal.SIGKILL:
            return self._lost("its process was killed, perhaps for lack of memory")
        return self._lost(f"its process crashed with status {status}")

    def _failed_on(self, error: Exception) -> _Outcome:
        cause = getattr(error, "strerror", None) or repr(error)
        return self._failed(f"the worker could not read or save the job's files: {cause}")

    def _failed(self, error: str) -> _Outcome:
        return _Outcome(
            f"failed: {error}", partial(self._store.attempts.fail, self._attempt, error)
        )

    def _lost(self, cause: str) -> _Outcome:
        lose = partial(self._store.attempts.lose, self._attempt, cause)
        return _Outcome(f"was interrupted: {cause}", lose)

    def _conclude(self, outcome: _Outcome, workspace: Workspace) -> None:
        """The log first and the row last, so that a job that has ended has all of its files."""
        if self._lease.is_withdrawn:
            outcome = _WITHDRAWN
        workspace.note(outcome.words)
        with suppress(OSError):  # On a full disk, the row still says why.
            workspace.save_log()
        if not self._lease.patiently(outcome.record) and outcome is not _WITHDRAWN:
            self._conclude(_WITHDRAWN, workspace)
