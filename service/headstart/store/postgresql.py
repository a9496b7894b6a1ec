"""Connections to PostgreSQL that give up when the server stalls.

The machine of a stopped or swamped server still acknowledges packets, so no TCP timeout ends a
wait for it, and `statement_timeout` is the server's own to enforce. A call that is slow therefore
checks, on a new connection, that the server still answers.
"""

import threading
import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout

SLOW_SECONDS = 1.0  # of a call, before the server is probed; and between probes
PROBE_SECONDS = 2  # the shortest timeout that libpq has

# Without these, a server that vanishes from the network blocks its callers for a quarter hour.
_OPTIONS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}

_Steps = Generator[Any, Any, Any]


class PostgreSQL:
    """Makes connections. While the server is known to be stalled, every call fails at once."""

    def __init__(self, longest_call: Callable[[], float]) -> None:
        self._longest_call = longest_call
        self._parameters: dict[str, Any] = {}
        self._stalled = False
        self._probed_at = -SLOW_SECONDS
        self._probing = threading.Lock()

    def connect(self, _dialect: Any, _record: Any, _args: Any, parameters: dict[str, Any]) -> Any:
        """Handles SQLAlchemy's `do_connect` event."""
        self._parameters = parameters | _OPTIONS
        self.check(0)
        try:
            connection = _Connection.connect(**self._parameters)
        except ConnectionTimeout:
            self._stalled = True
            raise
        connection.server = self
        return connection

    def check(self, waited: float) -> None:
        """Raises if a call that has waited so many seconds is to be given up."""
        if waited > self._longest_call():
            raise psycopg.OperationalError(f"a statement has had no answer for {waited:.0f} s")
        if self._stalled or waited > SLOW_SECONDS:
            self._probe()
        if self._stalled:
            raise psycopg.OperationalError("it has stopped answering")

    def _probe(self) -> None:
        """Tries a new connection, unless another thread is doing so or has just done."""
        if time.monotonic() - self._probed_at < SLOW_SECONDS or not self._probing.acquire(False):
            return
        quick: dict[str, Any] = self._parameters | {"connect_timeout": PROBE_SECONDS}
        try:
            psycopg.connect(**quick).close()
            self._stalled = False
        except psycopg.OperationalError as error:
            self._stalled = isinstance(error, ConnectionTimeout)  # a refusal is an answer
        finally:
            self._probed_at = time.monotonic()
            self._probing.release()


class _Connection(psycopg.Connection[Any]):
    server: PostgreSQL

    def wait(self, gen: _Steps, *arguments: Any, **options: Any) -> Any:
        """Waits for the server's answer, as every call of psycopg does through this."""
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: _Steps) -> _Steps:
        """Passes on a call's steps. psycopg resumes it ten times a second, also with no answer."""
        began = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                if not (ready := (yield awaited)):
                    self._check(time.monotonic() - began)
                awaited = steps.send(ready)
        except StopIteration as end:
            return end.value

    def _check(self, waited: float) -> None:
        try:
            self.server.check(waited)
        except psycopg.OperationalError:
            self.close()  # its answer may still come, so it is of no more use
            raise
