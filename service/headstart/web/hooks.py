"""The routes that machines call without the token."""

import threading
from contextlib import nullcontext, suppress

from flask import Blueprint, Response, request
from werkzeug.exceptions import RequestEntityTooLarge

from headstart.labelstudio.webhooks import LARGEST_BODY, TooLarge
from headstart.web.access import anyone, guarded_by, label_studio
from headstart.web.context import as_json, context
from headstart.web.openapi import described

LARGE_BODY = 1 << 20

routes = Blueprint("hooks", __name__)
_large_bodies = threading.Lock()  # one at a time, or a few together would fill the memory


@routes.post("/webhook")
@guarded_by(label_studio)
@described(dict[str, int], body=dict)
def webhook() -> Response:
    """Takes a Label Studio webhook. Its changes are on disk when this answers."""
    size = request.content_length
    with _large_bodies if size is None or size > LARGE_BODY else nullcontext():
        return as_json({"changes": context().intake.receive(_body())})


def _body() -> bytes:
    # Werkzeug cuts a body of unknown length off at its limit, and says nothing.
    request.max_content_length = LARGEST_BODY + 1
    with suppress(RequestEntityTooLarge):
        if len(body := request.get_data(cache=False)) <= LARGEST_BODY:
            return body
    raise TooLarge(f"is larger than {LARGEST_BODY >> 20} MB")


@routes.get("/health")
@guarded_by(anyone)
@described(dict[str, str])
def health() -> Response:
    """Whether the process is up."""
    return as_json({"status": "ok"})
