"""Long work on a model. It goes on as long as its client waits, or else as its task is active."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from spdcore.errors import RunCancelledError
from spdnas_backend.problems import problem_of
from spdnas_backend.reading import Pool, Reader
from spdnas_backend.store import (
    API_STOPPED,
    DATABASE_OUTAGES,
    ModelAddress,
    Store,
    TaskKind,
    TaskRow,
)

Work = Callable[[Reader], dict[str, Any]]
"""It runs in a thread, and gives the task's result."""

_RENEWAL_SECONDS = 0.5

_Value = TypeVar("_Value")


async def while_client_waits(request: Request, pool: Pool, work: Work) -> dict[str, Any]:
    async def departure() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    async with _meanwhile(pool.run(work)) as working, _meanwhile(departure()) as leaving:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()


class TaskRunner:
    """Does the tasks that this API has accepted. They do not outlast it."""

    def __init__(self, store: Store) -> None:
        self._tasks = store.tasks
        self._running: set[asyncio.Task[None]] = set()

    async def start(
        self, model: ModelAddress, kind: TaskKind, pool: Pool, work: Work, files: ExitStack
    ) -> TaskRow:
        """It takes over `files`, and closes that when the task has ended."""
        row = await run_in_threadpool(self._tasks.add, model, kind)
        running, taken = asyncio.create_task(self._do(row.id, pool, work)), files.pop_all()
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        running.add_done_callback(lambda _: taken.close())
        return row

    async def _do(self, task_id: str, pool: Pool, work: Work) -> None:
        def begin(reader: Reader) -> dict[str, Any]:
            if not self._tasks.begin(task_id):
                raise RunCancelledError("the task is no longer active")
            return work(reader)

        try:
            async with _meanwhile(pool.run(begin)) as working:
                while True:
                    await asyncio.wait([working], timeout=_RENEWAL_SECONDS)
                    try:
                        if not await run_in_threadpool(self._report, task_id, working):
                            return
                    except DATABASE_OUTAGES:
                        await asyncio.sleep(_RENEWAL_SECONDS)
        except asyncio.CancelledError:
            with suppress(*DATABASE_OUTAGES):  # Then its lease runs out.
                await run_in_threadpool(self._tasks.fail, task_id, API_STOPPED)
            raise

    def _report(self, task_id: str, working: asyncio.Task[dict[str, Any]]) -> bool:
        """Stores how the work stands, and says whether it is to go on."""
        if not working.done():
            return self._tasks.renew(task_id)
        if error := working.exception():
            self._tasks.fail(task_id, problem_of(error))
        else:
            self._tasks.succeed(task_id, working.result())
        return False

    async def aclose(self) -> None:
        for running in self._running:
            running.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


@asynccontextmanager
async def _meanwhile(work: Coroutine[Any, Any, _Value]) -> AsyncIterator[asyncio.Task[_Value]]:
    """Runs `work` beside the block, and has it stopped by the block's end."""
    running = asyncio.create_task(work)
    try:
        yield running
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)
