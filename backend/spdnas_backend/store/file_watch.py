"""Whether the file store takes files, for the health check, which must not wait for it."""

import errno
import logging
import math
import threading
import time

from spdnas_backend.store.files import Files, try_writing

_FRESH_SECONDS, _WAITED_SECONDS, _SILENT_SECONDS = 2.0, 0.2, 10.0
_SILENT = "the file store does not answer"

_log = logging.getLogger(__name__)


class FileWatch:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._lock = threading.Lock()
        self._probe: threading.Thread | None = None
        self._probed_at = -math.inf
        self._problem: str | None = None

    def problem(self) -> str | None:
        """In words that reveal nothing of the deployment, since anyone may ask."""
        with self._lock:
            age = time.monotonic() - self._probed_at
            if self._probe and self._probe.is_alive():
                return _SILENT if age > _SILENT_SECONDS else self._problem
            if age < _FRESH_SECONDS:
                return self._problem
            self._probed_at = time.monotonic()
            self._probe = probe = threading.Thread(target=self._try, daemon=True)
            probe.start()
        probe.join(_WAITED_SECONDS)
        return self._problem

    def _try(self) -> None:
        try:
            try_writing(self._files)
        except OSError as error:
            if self._problem is None:
                _log.warning("the file store takes no files: %r", error)
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            refusal = "the file store is full" if is_full else "the file store refuses files"
            self._problem = _SILENT if isinstance(error, ConnectionError) else refusal
        else:
            self._problem = None
