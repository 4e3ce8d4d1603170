"""Walk the rows in blocks, one thread per core, with BLAS held to one thread meanwhile."""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# Below this many numbers, starting threads costs more than it saves.
SMALLEST_THREADED = 1 << 19
# NumPy copies rows shorter than its buffer before it broadcasts over them, at twice the cost.
_UFUNC_BUFFER = 512


@functools.cache
def _blas(with_scipy: bool) -> Any:
    """The loaded BLAS libraries. SciPy brings its own, so we look again once it is imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasHold:
    """BLAS's thread count is global, and only the thread that lowered it may raise it again.

    So among concurrent fits, the first holds it for as long as it runs.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._limit: Any = None
        self._threads = 1

    @contextmanager
    def threads(self) -> Iterator[int]:
        """Yield the number of threads that BLAS was allowed, which become ours."""
        lock = self._lock
        if not lock.acquire(blocking=False):
            yield self._threads
            return
        try:
            blas = _blas("scipy.linalg" in sys.modules)
            allowed = [library.num_threads for library in blas.lib_controllers]
            self._threads = min(allowed, default=os.cpu_count() or 1)
            with blas.limit(limits=1) as self._limit:
                yield self._threads
        finally:
            self._limit = None
            lock.release()

    def release_in_child(self) -> None:
        """A forked child lacks the thread that held BLAS and the lock."""
        if self._limit is not None:
            self._limit.restore_original_limits()
        self._lock, self._limit = threading.Lock(), None


_hold = _BlasHold()
_thread = threading.local()
single_threaded_blas = _hold.threads
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_hold.release_in_child)


def over_blocks(
    work: Callable[[Iterator[slice]], T], rows: int, block_rows: int, numbers: int
) -> list[T]:
    """Give each thread's `work` its share of the blocks; return the results in row order.

    `numbers` is the size of the job. Overflow and NaN raise no warning: callers check results.
    """
    stopped = False

    def blocks(first: int, last: int) -> Iterator[slice]:
        for start in range(first, last, block_rows):
            if stopped:
                return
            yield slice(start, min(start + block_rows, last))

    def share(part: int, parts: int) -> T:
        with np.errstate(all="ignore"):  # which also restores the buffer's size
            if rows > _UFUNC_BUFFER:
                np.setbufsize(_UFUNC_BUFFER)
            return work(blocks(rows * part // parts, rows * (part + 1) // parts))

    if numbers < SMALLEST_THREADED or hasattr(_thread, "has_own_core"):
        return [share(0, 1)]
    with single_threaded_blas() as threads, ThreadPoolExecutor(threads) as pool:
        parts = max(1, min(threads, rows, 2 * numbers // SMALLEST_THREADED))
        try:
            others = [pool.submit(share, part, parts) for part in range(1, parts)]
            return [share(0, parts), *(other.result() for other in others)]
        finally:
            stopped = True


def each_block(work: Callable[[slice], None], rows: int, block_rows: int, numbers: int) -> None:
    """`over_blocks` for work that writes its results in place."""

    def walk(blocks: Iterator[slice]) -> None:
        for block in blocks:
            work(block)

    over_blocks(walk, rows, block_rows, numbers)


def in_threads(
    work: Callable[[Any], T], items: Iterable[Any], most: int
) -> Generator[T, None, None]:
    """`map`, in order and only a little ahead. With a core each, the threads start no others."""
    running: deque[Future[T]] = deque()
    with _hold.threads() as cores:
        threads = min(cores, most)
        pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_thread, "has_own_core", 1))
        try:
            for item in items:
                running.append(pool.submit(work, item))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
