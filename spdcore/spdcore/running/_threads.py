"""The threads of a run, and the rest of torch's state."""

import multiprocessing
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from numbers import Integral

import torch
from threadpoolctl import threadpool_limits

from spdcore.cores import crew_of, crew_size
from spdcore.data import Dataset, mean_size
from spdcore.errors import SettingsError
from spdcore.machine import usable_cores
from spdcore.spec import Settings

_AT_IMPORT = torch.get_num_threads()
_FEWEST_SHARED_VALUES = 2**20


def use_threads(count: int) -> None:
    """Gives this process `count` threads. torch and the native kernels share one pool of them."""
    torch.set_num_threads(count)
    threadpool_limits(count, user_api="blas")


@contextmanager
def set_for_a_run(threads: int | None = None) -> Iterator[None]:
    """Whatever the caller has set, a run has gradients, its own precision and threads that work."""
    previous, dtype = torch.get_num_threads(), torch.get_default_dtype()
    torch.set_num_threads(_thread_count(threads))
    torch.set_default_dtype(torch.float32)
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
            quiet_blas(),
        ):
            yield
    finally:
        torch.set_num_threads(previous)
        torch.set_default_dtype(dtype)


@contextmanager
def sharing_cores(settings: Settings, dataset: Dataset) -> Iterator[None]:
    """Within, torch's threads go to `side_by_side`, and each operation runs on one core.

    The `paper` preset is one long chain of operations, so it keeps torch's threads.
    """
    if settings.preset == "paper":
        yield
        return
    cores, epochs = torch.get_num_threads(), settings.data.epochs
    # Overlapping windows that are yet to be cut will hold each value several times.
    is_uncut = dataset.times is None
    copies = epochs.window / epochs.hop if is_uncut and epochs.window and epochs.hop else 1
    is_small = copies * len(dataset) * mean_size(dataset.X) < _FEWEST_SHARED_VALUES
    torch.set_num_threads(1)  # New threads start with this count too.
    try:
        # A thread that waits in inference mode may take up a piece from outside it.
        with crew_of(cores, lambda: torch.inference_mode(False), is_small):
            yield
    finally:
        torch.set_num_threads(cores)


def run_threads() -> int:
    """The cores that the run in hand may use."""
    return crew_size() or torch.get_num_threads()


def _thread_count(wanted: int | None) -> int:
    if wanted is not None and not (isinstance(wanted, Integral) and (wanted > 0 or wanted == -1)):
        raise SettingsError(f"threads: give a positive number, or -1 for all cores, not {wanted!r}")
    # A forked child that starts threads hangs if its parent has ever used them.
    if multiprocessing.parent_process() and multiprocessing.get_start_method(True) == "fork":
        return 1
    if wanted is None:
        # torch's own count knows nothing of a container's quota. Another was set on purpose.
        count = torch.get_num_threads()
        return min(count, usable_cores()) if count == _AT_IMPORT else count
    return usable_cores() if wanted == -1 else wanted


def quiet_blas() -> AbstractContextManager[object]:
    """Keeps NumPy to one thread. Its pool would spin on the cores that the kernels need."""
    limit: AbstractContextManager[object] = threadpool_limits(1, user_api="blas")
    return limit
