"""Running one function over many stars: in this process, on local workers, or on a dask cluster."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack
from functools import cache
from typing import Any, Self, TypeVar

from exofemba.errors import InputError, ServiceError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

WORTH_A_POOL = 100
"""Stars. Fewer are measured sooner than workers could start."""
MOST_JOBS = 256
_SCHEDULER_LOST = "the dask scheduler was lost; a new run goes on from the stars that were kept"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    import threading
    import time

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@cache
def _thread_pools() -> Any:
    """Looking for them takes as long as a fifth of a star. Only numpy's is used, and that is loaded by now."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _interrupted(error: BaseException | None) -> bool:
    """Ctrl-C inside compiled code arrives as the cause of a `SystemError`."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _interrupted(error.__cause__))


def _guarded(function: Callable[[Task], Outcome], task: Task) -> Outcome | str:
    try:
        return function(task)
    except Exception as error:  # one bad star never stops a batch
        if _interrupted(error):
            raise KeyboardInterrupt from None
        return f"internal error: {type(error).__name__}: {error}"


class Workers:
    """A context manager whose `map` survives the death of a worker.

    Parameters
    ----------
    jobs
        Local processes. By default, one for each core if there are enough tasks; -1 is one for each core.
    scheduler
        The address of a dask scheduler, or a `distributed.Client`, to use instead.
    """

    def __init__(self, jobs: int | None = None, scheduler: Any = None) -> None:
        if jobs is not None and not (jobs == -1 or 1 <= jobs <= MOST_JOBS):
            raise InputError(f"jobs must be from 1 to {MOST_JOBS}, or -1 for every core, not {jobs}")
        self._jobs, self._scheduler = jobs, scheduler
        self._client: Any = None
        self._pool: Any = None
        self._stack = ExitStack()
        self.deaths = 0

    @property
    def remote(self) -> bool:
        return self._scheduler is not None

    def __enter__(self) -> Self:
        self._client = self._scheduler
        if isinstance(self._scheduler, str):
            try:
                from distributed import Client
            except ImportError:
                raise InputError("a scheduler needs dask: install exofemba with the extra [dask]") from None
            try:
                self._client = self._stack.enter_context(
                    Client(self._scheduler, timeout=10, set_as_default=False)
                )
            except (OSError, ValueError) as error:
                raise ServiceError(f"no dask scheduler answers at {self._scheduler}: {error}") from None
        elif self.remote and getattr(self._client, "status", None) != "running":
            raise InputError("scheduler must be an address, or a distributed.Client that is running")
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_pool()
        self._stack.close()

    def _stop_pool(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=True, kill_workers=True)
            self._pool = None

    def cores(self, count: int) -> int:
        """How many of `count` tasks would run at once."""
        if self.remote:
            return max(sum(self._client.nthreads().values()), 8)
        if self._jobs == -1 or (self._jobs is None and count >= WORTH_A_POOL):
            from loky import cpu_count

            return min(cpu_count(), count)
        return min(self._jobs or 1, count)

    def _submit(self, size: int, function: Callable[[Task], Outcome], task: Task) -> Future[Outcome | str]:
        if self.remote:
            return _on_cluster(self._client, function, task)
        if self._pool is None:
            from loky import ProcessPoolExecutor

            self._pool = ProcessPoolExecutor(
                size, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        try:
            return self._pool.submit(_guarded, function, task)
        except BrokenExecutor as error:
            failed: Future[Outcome | str] = Future()
            failed.set_exception(error)
            return failed

    def map(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task], count: int
    ) -> Iterator[tuple[Task, Outcome | str]]:
        """Each of the `count` tasks with its outcome, or the reason why it has none, as they finish."""
        size = self.cores(count)
        if size > 1:
            yield from self._spread(function, iter(tasks), size)
        elif count:
            with _thread_pools().limit(limits=1, user_api="blas"):
                yield from ((task, _guarded(function, task)) for task in tasks)

    def _spread(
        self, function: Callable[[Task], Outcome], tasks: Iterator[Task], size: int
    ) -> Iterator[tuple[Task, Outcome | str]]:
        running: dict[Future[Outcome | str], Task] = {}
        suspects: deque[Task] = deque()
        try:
            while True:
                while len(running) < 4 * size and (task := next(tasks, None)) is not None:
                    running[self._submit(size, function, task)] = task
                    if any(future.done() for future in running):
                        break  # the next task may be waiting for a download
                if not running:
                    return
                done = wait(running, return_when=FIRST_COMPLETED).done
                if not self.remote and any(map(_failure, done)):
                    done = wait(running).done
                for future in done:
                    task = running.pop(future)
                    if _failure(future):
                        suspects.append(task)
                    else:
                        yield task, future.result()
                # A death fails other tasks along with its cause. Alone, only the culprit fails again.
                if suspects:
                    self.deaths += 1
                    self._stop_pool()
                while suspects:
                    future = self._submit(size, function, suspects[0])
                    if reason := _failure(future):
                        self._stop_pool()
                    yield suspects.popleft(), reason or future.result()
        finally:
            if self.remote:
                for future in running:
                    future.cancel()


def _on_cluster(client: Any, function: Callable[[Task], Outcome], task: Task) -> Future[Outcome | str]:
    """Not through dask's own executor, whose futures can hang when a result is lost with its worker."""
    import asyncio

    async def outcome() -> Outcome | str:
        if client.status != "running":
            raise ServiceError(_SCHEDULER_LOST)
        try:
            return await client.submit(_guarded, function, task, pure=False)
        except CancelledError:
            raise ServiceError(_SCHEDULER_LOST) from None

    return asyncio.run_coroutine_threadsafe(outcome(), client.loop.asyncio_loop)


def _failure(future: Future[Any]) -> str | None:
    """What befell the worker, if anything. A task's own errors are in its result."""
    if isinstance(error := future.exception(), ServiceError):
        raise error
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return "the worker died while on this star"
    return None if error is None else f"the worker failed: {type(error).__name__}: {error}"
