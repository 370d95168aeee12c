"""Single-threaded linear algebra, as in the workflow's jobs."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread within the block.

    The matrices are small, and on a loaded node a second thread's busy-waiting doubles the run
    time.
    """
    with threadpool_limits(1):
        yield
