"""Running one function over many stars: in this process, on local workers, or on a dask cluster."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from exofemba.errors import InputError, ServiceError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

WORTH_A_POOL = 100
"""Stars. Fewer are measured sooner than workers could start."""
MOST_JOBS = 256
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


def _guarded(function: Callable[[Task], Outcome], task: Task) -> Outcome | str:
    try:
        return function(task)
    except Exception as error:  # one bad star never stops a batch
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
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_pool()
        self._stack.close()

    def _stop_pool(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=True, kill_workers=True)
            self._pool = None

    def _size(self, count: int) -> int:
        if self.remote:
            return max(sum(self._client.nthreads().values()), 8)
        if self._jobs == -1 or (self._jobs is None and count >= WORTH_A_POOL):
            from loky import cpu_count

            return min(cpu_count(), count)
        return min(self._jobs or 1, count)

    def _executor(self, size: int) -> Executor:
        if self.remote:
            return self._client.get_executor(pure=False)
        if self._pool is None:
            from loky import ProcessPoolExecutor

            self._pool = ProcessPoolExecutor(
                size, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        return self._pool

    def map(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task], count: int
    ) -> Iterator[tuple[Task, Outcome | str]]:
        """Each of the `count` tasks with its outcome, or the reason why it has none, as they finish."""
        size = self._size(count)
        if size > 1:
            yield from self._spread(function, iter(tasks), size)
        elif count:
            from threadpoolctl import threadpool_limits

            with threadpool_limits(1, "blas"):
                yield from ((task, _guarded(function, task)) for task in tasks)

    def _spread(
        self, function: Callable[[Task], Outcome], tasks: Iterator[Task], size: int
    ) -> Iterator[tuple[Task, Outcome | str]]:
        running: dict[Future[Outcome | str], Task] = {}
        suspects: deque[Task] = deque()

        def submit(task: Task) -> Future[Outcome | str]:
            try:
                return self._executor(size).submit(_guarded, function, task)
            except BrokenExecutor as error:
                failed: Future[Outcome | str] = Future()
                failed.set_exception(error)
                return failed

        try:
            while True:
                while len(running) < 4 * size and (task := next(tasks, None)) is not None:
                    running[submit(task)] = task
                    if any(future.done() for future in running):
                        break  # the next task may be waiting for a download
                if not running:
                    return
                done = wait(running, return_when=FIRST_COMPLETED).done
                if any(isinstance(future.exception(), BrokenExecutor) for future in done):
                    done = wait(running).done
                for future in done:
                    task = running.pop(future)
                    if isinstance(future.exception(), BrokenExecutor):
                        suspects.append(task)
                    else:
                        yield task, _outcome(future)
                # A death breaks the pool and fails all that it held. Alone, only the culprit fails again.
                if suspects:
                    self.deaths += 1
                    self._stop_pool()
                while suspects:
                    future = submit(suspects[0])
                    if isinstance(future.exception(), BrokenExecutor):
                        self._stop_pool()
                    yield suspects.popleft(), _outcome(future)
        finally:
            if self.remote:
                for future in running:
                    future.cancel()


def _outcome(future: "Future[Outcome | str]") -> Outcome | str:
    if (error := future.exception()) is not None:
        return f"the worker died while on this star ({type(error).__name__})"
    return future.result()
