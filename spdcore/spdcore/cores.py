"""Independent pieces of work side by side, in threads.

The pieces are the same on any number of cores, and each runs on one. So the result is the same.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each thread holds a few pieces' memory, and beyond these Python's lock leaves nothing to gain.
_MOST_THREADS = 8


class _Piece(NamedTuple):
    work: Callable[[], Any]
    future: Future[Any]


class _Crew:
    """Whoever waits for its pieces works meanwhile, so calls may be nested and no core idles."""

    def __init__(
        self, cores: int, assistants: int, around: Callable[[], AbstractContextManager[Any]]
    ) -> None:
        self.cores, self.assistants, self._around = cores, assistants, around
        self.is_dismissed = False
        self.changed = threading.Condition()
        self.waiting: list[list[_Piece]] = []
        """The pieces of each open call that nobody has begun, the latest call last."""
        self.interruption: BaseException | None = None
        """Such as Ctrl-C. Every piece that has not begun raises it, whichever call it is of."""

    def work_until(self, is_done: Callable[[], bool], preferred: list[_Piece]) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: is_done() or any(self.waiting))
                if is_done():
                    return
                pieces = preferred or next(filter(None, reversed(self.waiting)))
                piece = pieces.pop(0)
            self.do(piece, pieces)
            del piece  # A thread that waits must not hold a result's memory.

    def do(self, piece: _Piece, later: list[_Piece]) -> None:
        """After an error, the `later` pieces of its call are not begun."""
        try:
            if self.interruption:
                raise self.interruption
            with self._around():
                result = piece.work()
        except BaseException as error:
            with self.changed:
                if not isinstance(error, Exception):
                    self.interruption = error
                while later:
                    later.pop().future.cancel()
            piece.future.set_exception(error)
        else:
            piece.future.set_result(result)
        with self.changed:
            self.changed.notify_all()


_crew = ContextVar[_Crew | None]("crew", default=None)
_this_thread = threading.local()


@contextmanager
def crew_of(
    cores: int, around: Callable[[], AbstractContextManager[Any]], are_tiny: bool = False
) -> Iterator[None]:
    """Within, `side_by_side` uses so many `cores`, and runs each piece in the context `around`.

    Where all pieces `are_tiny`, threads would only wait for Python's lock, so there are none.
    """
    crew = _Crew(cores, 0 if are_tiny else min(cores, _MOST_THREADS) - 1, around)

    def assist() -> None:
        _this_thread.is_assistant = True
        crew.work_until(lambda: crew.is_dismissed, [])

    threads = [threading.Thread(target=assist, daemon=True) for _ in range(crew.assistants)]
    token = _crew.set(crew)
    for thread in threads:
        thread.start()
    try:
        yield
    except BaseException as error:
        crew.interruption = error
        raise
    finally:
        _crew.reset(token)
        with crew.changed:
            crew.is_dismissed = True
            crew.changed.notify_all()
        for thread in threads:
            thread.join()


def crew_size() -> int | None:
    return crew.cores if (crew := _crew.get()) else None


def is_assistant() -> bool:
    """Whether this thread is one that `crew_of` has started."""
    return hasattr(_this_thread, "is_assistant")


def side_by_side(
    function: Callable[[_Item], _Result], items: Iterable[_Item], are_tiny: bool = False
) -> list[_Result]:
    """The `function` of each item, and of the first one in this thread.

    It raises the earliest item's error, once none of the others runs any more. Pieces that
    `are_tiny` take less time than waking a thread, and all stay in this one.
    """
    items, crew = list(items), _crew.get()
    if crew is None or not crew.assistants or len(items) < 2 or are_tiny:
        return list(map(function, items))
    pieces = [_Piece(partial(copy_context().run, function, item), Future()) for item in items]
    futures = [piece.future for piece in pieces]
    first = pieces.pop(0)
    with crew.changed:
        crew.waiting.append(pieces)
        crew.changed.notify_all()
    try:
        crew.do(first, pieces)
        crew.work_until(lambda: not pieces and all(future.done() for future in futures), pieces)
    finally:
        with crew.changed:
            crew.waiting = [other for other in crew.waiting if other is not pieces]
    return [future.result() for future in futures]


def together(first: Callable[[], _Item], second: Callable[[], _Result]) -> tuple[_Item, _Result]:
    """The results of two calls that are made `side_by_side`."""
    results: list[Any] = side_by_side(lambda call: call(), (first, second))
    return results[0], results[1]
