"""How jobs share the machine.

OpenMP threads wait for each other by spinning, so one thread too many slows every job down.
"""

import os
import sys

import psutil

from spdcore.machine import usable_cores


def threads_per_job(slots: int) -> int:
    """A job's share of the cores that this process may use. OMP_NUM_THREADS caps it."""
    threads = share_of(min(usable_cores(), psutil.cpu_count(logical=False) or sys.maxsize), slots)
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return min(threads, max(1, int(cap))) if cap.isdecimal() else threads


def share_of(cores: int, slots: int) -> int:
    """One core is left for the API, the dashboard and the browser."""
    return max(1, (cores - 1) // slots)


def thread_variables(threads: int) -> dict[str, str]:
    """What the numerical libraries read as they load."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    return dict.fromkeys(names, str(threads))
