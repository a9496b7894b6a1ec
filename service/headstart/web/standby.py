"""A web process that starts while the database is down still serves the gateway."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from flask import Flask, request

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
        threading.Thread(target=self._wait, args=(start,), name="standby", daemon=True).start()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        return self._app(environ, start_response)

    def _wait(self, start: Callable[[], Flask]) -> None:
        while True:
            time.sleep(RETRY_SECONDS)
            try:
                self._app = start()
            except UnavailableError:
                continue
            log.info("The database is back.")
            return


def _only_the_gateway() -> None:
    if request.endpoint != "gateway.backend":
        raise UnavailableError("Headstart's database cannot be used. Only the gateway is up.")
    gateway.its_label_studio()  # answers a stranger itself
