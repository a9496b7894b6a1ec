"""The background loop that every feature uses. `sync/background.py` starts them."""

import logging
import threading
import time
from collections.abc import Callable

from headstart.errors import HeadstartError
from headstart.text import duration, error_line

log = logging.getLogger(__name__)

STUCK_SECONDS = 300  # a round that takes longer is reported

LoopRound = Callable[[], float | None]
"""One round. It may return the seconds until the next, in place of the loop's own."""


class Loop:
    """Repeats `work` on a thread of its own until it is stopped, whatever `work` raises.

    The first error of a series is logged, with `meanwhile`: what happens while the loop fails.
    """

    def __init__(self, name: str, work: LoopRound, seconds: float, meanwhile: str = "") -> None:
        self.name = name
        self._failing = f"The loop {name} fails. {meanwhile}".strip()
        self._work, self._seconds = work, seconds
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._error: str | None = None
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Starts the next round now. After an error it waits all the same."""
        self._woken.set()

    def stop(self, wait: float = 0) -> None:
        """Ends the loop after the round that is under way, and waits that long for it."""
        self._stopped.set()
        self._woken.set()
        if wait:
            self._thread.join(wait)

    @property
    def problem(self) -> str | None:
        """Why the loop is not doing its work, for `/ready` and `doctor`."""
        since = self._busy_since
        if since is not None and (busy := time.monotonic() - since) > STUCK_SECONDS:
            return f"It has been stuck for {duration(busy)}."
        return self._error

    def _run(self) -> None:
        while not self._stopped.is_set():
            pause = self._round()
            (self._stopped if self._error else self._woken).wait(pause)
            self._woken.clear()

    def _round(self) -> float:
        self._busy_since, pause = time.monotonic(), None
        try:
            pause = self._work()
            self._error = None
        except BaseException as error:  # a panic in a Rust library is no `Exception`
            if self._error is None:
                unforeseen = not isinstance(error, HeadstartError | OSError)
                log.warning("%s %s", self._failing, error, exc_info=unforeseen)
            self._error = error_line(error)
        self._busy_since = None
        return self._seconds if pause is None else pause
