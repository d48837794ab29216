"""The threads of a run."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch
from threadpoolctl import threadpool_limits


def use_threads(count: int) -> None:
    """Sets the threads of this process. torch and the native kernels share one pool of them."""
    torch.set_num_threads(count)
    threadpool_limits(count, user_api="blas")


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    previous = torch.get_num_threads()
    torch.set_num_threads(count or previous)
    try:
        yield
    finally:
        torch.set_num_threads(previous)


def quiet_blas() -> AbstractContextManager[object]:
    """Keeps NumPy to one thread. Its pool would spin on the cores that the kernels need."""
    limit: AbstractContextManager[object] = threadpool_limits(1, user_api="blas")
    return limit
