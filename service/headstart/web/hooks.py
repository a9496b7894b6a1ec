"""The routes that machines call without the token."""

from concurrent.futures import ThreadPoolExecutor

from flask import Blueprint, Response, request

from headstart.labelstudio.webhooks import LARGEST_BODY, TooLarge
from headstart.web.access import anyone, guarded_by, label_studio
from headstart.web.context import as_json, context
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


@routes.get("/health")
@guarded_by(anyone)
@described(dict[str, str])
def health() -> Response:
    """Whether the process is up."""
    return as_json({"status": "ok"})
