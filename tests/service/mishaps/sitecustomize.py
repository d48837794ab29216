"""With this folder on PYTHONPATH, a trainer that opens a file of one of these names comes to grief.

They stand for a native library that crashes or hangs on some input.
"""

import ctypes
import os
import resource
import signal
import sys
import time
from pathlib import Path


def _crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGSEGV)


def _hang():
    ctypes.PyDLL(None).sleep(3600)  # With the interpreter's lock, so no other thread runs.


def _crash_when_scoring():
    from spdcore.experiments import _runs

    _runs.build_result = lambda *_: _crash()


def _wait_for_release(name):
    release = Path(os.environ["MISHAP_FOLDER"], "release")
    release.with_name(Path(name).name).write_text(str(os.getpid()))
    while not release.exists():
        time.sleep(0.05)


def _on_event(event, arguments):
    if event != "open" or arguments[1] != "r":
        return
    name, is_trainer = str(arguments[0]), "spdnas_worker.trainer" in sys.modules
    if is_trainer and (journal := sys.modules.get("spdcore.running._journal")):
        # Tests freeze trainers. One frozen while it writes would put its next checkpoint far off.
        journal._SHORTEST_PAUSE, journal._WRITING_SHARE = 0.3, float("inf")
    if name.endswith("crashes-reader.npz") or (is_trainer and name.endswith("crashes.npz")):
        _crash()
    if is_trainer and name.endswith("crashes-late.npz"):
        _crash_when_scoring()
    if is_trainer and name.endswith("hangs.npz"):
        _hang()
    if name.endswith("-waits.npz"):
        _wait_for_release(name)


sys.addaudithook(_on_event)
