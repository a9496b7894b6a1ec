"""A web process that starts while the database is down still serves the gateway."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from flask import Flask, request

from headstart.core.loop import Loop
from headstart.errors import UnavailableError
from headstart.gateway.relay import Relay
from headstart.web import gateway
from headstart.web.app import bare_app

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


class Standby:
    """Hands over to the whole application once `start` can make it."""

    def __init__(self, relay: Relay, start: Callable[[], Flask]) -> None:
        self._app = bare_app(relay)
        self._app.before_request(_only_the_gateway)
        self._loop = Loop("standby", lambda: self._hand_over(start), RETRY_SECONDS)
        self._loop.start()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        return self._app(environ, start_response)

    def _hand_over(self, start: Callable[[], Flask]) -> None:
        self._app = start()
        self._loop.stop()
        log.info("The database is back.")


def _only_the_gateway() -> None:
    if request.endpoint != "gateway.backend":
        raise UnavailableError("Headstart's database cannot be used. Only the gateway is up.")
    gateway.its_label_studio()  # answers a stranger itself
