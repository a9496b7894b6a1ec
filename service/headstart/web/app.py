"""Builds the Flask application."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, g, request

from headstart.core.pool import ThreadShares
from headstart.core.service import Service
from headstart.gateway.relay import Relay
from headstart.labelstudio.webhooks import LARGEST_BODY
from headstart.sync.intake import Intake
from headstart.web import (
    access,
    api,
    compare,
    corrections,
    evalset,
    gateway,
    hooks,
    monitoring,
    pages,
    routing,
)
from headstart.web.context import Context, as_json, as_page, status_and_message
from headstart.web.hooks import express_webhooks

REQUEST_THREADS = 320  # for pages and the API
# The gateway has its own limit.
_NEVER_REFUSED = ("hooks.webhook", "monitoring.health", "gateway.backend")

_HEADERS = {
    # Pages and charts carry their styles inline. A task's picture may be at any public address.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src * data: blob:; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(service: Service, wake: Callable[[], None], relay: Relay | None = None) -> Flask:
    """Builds the whole application. It calls `wake` after a webhook has been stored."""
    public = urlsplit(service.environment.public_url or "")
    app = bare_app(relay or Relay(service.environment))
    app.config.update(
        # Cookies ignore ports, so two services on one host need two names.
        SESSION_COOKIE_NAME=f"headstart_{service.installation}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=public.scheme == "https",
        SESSION_COOKIE_PATH=public.path or "/",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
    )
    app.extensions["headstart"] = Context(service, Intake(service, wake))
    app.session_interface = access.Sessions()
    features = compare, corrections, evalset, routing
    for module in (access, hooks, monitoring, api, pages, *features):
        app.register_blueprint(module.routes)
    _share_threads(app)
    app.wsgi_app = express_webhooks(app, _HEADERS)  # type: ignore[method-assign]
    return app


def bare_app(relay: Relay) -> Flask:
    """Builds the part that needs no database. It has no guard yet."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_BODY
    app.extensions["gateway"] = relay
    app.register_blueprint(gateway.routes)
    app.register_error_handler(Exception, _explain)
    app.after_request(_add_headers)
    if prefix := urlsplit(relay.environment.public_url or "").path:
        app.wsgi_app = _mounted(app.wsgi_app, prefix)  # type: ignore[method-assign]
    return app


def _share_threads(app: Flask) -> None:
    """Keeps requests that hang, as for one project's images, from taking every thread."""
    shares = ThreadShares(REQUEST_THREADS, "an answer")

    @app.before_request
    def count() -> None:
        if request.endpoint not in _NEVER_REFUSED:
            g.held = ExitStack()
            g.held.enter_context(shares.one_more((request.view_args or {}).get("project_id", 0)))

    @app.teardown_request
    def release(_error: BaseException | None) -> None:
        g.pop("held", ExitStack()).close()


def _explain(error: Exception) -> Response:
    status, message = status_and_message(error)
    if access.wants_page():
        return as_page("error.html", status, message=message)
    return as_json({"error": message}, status)


def _add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _mounted(app: Callable[..., Iterable[bytes]], prefix: str) -> Callable[..., Iterable[bytes]]:
    """Serves the app under a proxy's path, whether or not the proxy strips that path."""

    def call(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if f"{path}/".startswith(f"{prefix}/"):
            environ["PATH_INFO"] = path.removeprefix(prefix) or "/"
        environ["SCRIPT_NAME"] = prefix
        return app(environ, start_response)

    return call
