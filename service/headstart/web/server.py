"""Serves the application on Granian."""

import gc
import logging
import multiprocessing
import os
import socket
import threading
from collections.abc import Callable, Iterable
from typing import Any

from flask import Flask, request
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from headstart.admin.doctor import check_settings
from headstart.core.logs import start_logging
from headstart.core.loop import Loop
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import InputError, UnavailableError
from headstart.gateway.lanes import THREADS as GATEWAY_THREADS
from headstart.gateway.relay import Relay
from headstart.labelstudio import backend
from headstart.labelstudio.client import LabelStudio
from headstart.sync.background import start_background, start_gateway
from headstart.web import gateway
from headstart.web.app import REQUEST_THREADS, bare_app, create_app

log = logging.getLogger(__name__)

WEBHOOK_THREADS = 64
THREADS = WEBHOOK_THREADS + REQUEST_THREADS + GATEWAY_THREADS
STOP_SECONDS = 2
RETRY_SECONDS = 1.0


class Standby:
    """Serves only the gateway while the database is down, until `start` can make the whole app."""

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


def serve(host: str, port: int, processes: int) -> None:
    start_logging()
    address = _free_address(host, port)
    environment = Environment()
    _check_settings(environment)
    reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
        host, f"[{host}]" if ":" in host else host
    )
    try:
        _announce(Service(environment), f"http://{reachable}:{port}")
    except UnavailableError as error:
        if not Relay(environment).rules:
            raise
        log.warning("%s Until it can, only the gateway is served.", error)
    Granian(
        f"{__name__}:load",
        factory=True,
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        blocking_threads=THREADS,  # each is started when first needed
        backpressure=2 * THREADS,  # connections, which waiting calls hold too
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=STOP_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {}},  # so that its lines take our format
    ).serve()


def load() -> Flask | Standby:
    """Runs in each web process."""
    start_logging()
    gc.set_threshold(5000)  # a page of stored scores then comes and goes with no collection between
    threading.Thread(target=_end_with_parent, daemon=True).start()
    backend.transport()  # loads the certificates, for which no labeler should wait
    relay = Relay(Environment())
    try:
        return _start(relay)
    except UnavailableError:
        return Standby(relay, lambda: _start(relay))


def _start(relay: Relay) -> Flask:
    service = Service(relay.environment)
    try:
        start_gateway(service, relay)
        return create_app(service, start_background(service), relay)
    except BaseException:
        service.close()  # or each new try would add its loops to these
        raise


def _announce(service: Service, url: str) -> None:
    service.note_listening(url)
    log.info("Serving at %s. `headstart login` prints a link that lets you in.", service.public_url)
    service.database.close()


def _check_settings(environment: Environment) -> None:
    """Refuses a wrong variable in one line. In a web process it would be a crash loop."""
    check_settings(environment)
    if environment.label_studio_url and environment.label_studio_api_key:
        log.info("Reading from %s", LabelStudio.from_environment(environment).url)
    else:
        log.warning("Nothing is scored until LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY are set.")


def _free_address(host: str, port: int) -> str:
    """Resolves the address, and refuses a port in use, which Granian would silently share."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return str(probe.getsockname()[0])
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. See --host and --port."
        ) from None


def _end_with_parent() -> None:
    """Exits when `serve` has been killed. A web process that outlived it would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
