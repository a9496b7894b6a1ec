"""Takes the usual webhook past Flask's routing and contexts, which cost more than storing it.

It uses the route's own guard and intake. Every other request is Flask's.
"""

from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from flask import Flask
from werkzeug.wsgi import get_content_length

from headstart.web.access import opens_webhook
from headstart.web.context import Context, status_and_message
from headstart.web.hooks import LARGE_BODY


def express_webhooks(app: Flask, headers: Mapping[str, str]) -> Callable[..., Iterable[bytes]]:
    """Returns a replacement for `app.wsgi_app`."""
    context: Context = app.extensions["headstart"]
    usual_way = app.wsgi_app
    answer_headers = [("Content-Type", "application/json"), *headers.items()]

    def call(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if (environ["REQUEST_METHOD"], environ["PATH_INFO"]) != ("POST", "/webhook"):
            return usual_way(environ, start_response)
        size, authorization = get_content_length(environ), environ.get("HTTP_AUTHORIZATION", "")
        if not size or size > LARGE_BODY or not opens_webhook(authorization, context.secrets):
            return usual_way(environ, start_response)
        try:
            changes = context.intake.receive(environ["wsgi.input"].read(size))
        except Exception as error:
            status, message = status_and_message(error)
            start_response(f"{status} {HTTPStatus(status).phrase.upper()}", answer_headers)
            return [msgspec.json.encode({"error": message})]
        start_response("200 OK", answer_headers)
        return [msgspec.json.encode({"changes": changes})]

    return call
