"""Waits for the demo's service, which runs in another process."""

import time
from collections.abc import Callable

from headstart.errors import UnavailableError

PATIENCE_SECONDS = 120


def wait_until(done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise UnavailableError("The demo's service does not answer.")
        time.sleep(0.05)
