"""Takes Label Studio's webhooks."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any

import msgspec
from flask import Blueprint, Flask, Response, request
from werkzeug.wsgi import get_content_length

from headstart.labelstudio.webhooks import LARGEST_BODY, TooLarge
from headstart.web.access import guarded_by, label_studio, opens_webhook
from headstart.web.context import Context, as_json, context, status_and_message
from headstart.web.openapi import described

LARGE_BODY = 1 << 20

routes = Blueprint("hooks", __name__)
# Large bodies are read one at a time, or a few would fill the memory. They share a thread too,
# since the allocator keeps freed memory for the thread that used it.
_large_bodies = ThreadPoolExecutor(1)


@routes.post("/webhook")
@guarded_by(label_studio)
@described(dict[str, int], body=dict)
def webhook() -> Response:
    """Takes a Label Studio webhook. Its changes are on disk when this answers."""
    size, intake = request.content_length, context().intake
    _check(size or 0)
    request.max_content_length = 2 * LARGEST_BODY  # at its limit Werkzeug cuts off, silently
    stream = request.stream

    def receive() -> int:
        body = bytearray()
        while part := stream.read(1 << 16):
            body += part
            _check(len(body))
        return intake.receive(body)

    small = size is not None and size <= LARGE_BODY
    return as_json({"changes": receive() if small else _large_bodies.submit(receive).result()})


def _check(size: int) -> None:
    if size > LARGEST_BODY:
        raise TooLarge(f"is larger than {LARGEST_BODY >> 20} MB")


def express_webhooks(app: Flask, headers: Mapping[str, str]) -> Callable[..., Iterable[bytes]]:
    """Returns a replacement for `app.wsgi_app` that takes the usual webhook past Flask's routing
    and contexts, which cost more than storing it. It uses the route's own guard and intake."""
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
