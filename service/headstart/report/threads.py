"""Runs parts of a large report beside each other. NumPy and the database let go of the GIL."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

FEWEST_IMAGES = 30_000  # with fewer, a thread costs more than it saves

T = TypeVar("T")


def begin(work: Callable[[], T], images: int) -> Callable[[], T]:
    """Starts the work if it is on many images. The function returned gives its result."""
    if images < FEWEST_IMAGES:
        return cache(work)
    from concurrent.futures import ThreadPoolExecutor

    thread = ThreadPoolExecutor(1)
    future = thread.submit(work)
    thread.shutdown(wait=False)
    return future.result
