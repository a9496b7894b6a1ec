"""The routes that machines call without the token."""

from flask import Blueprint, Response, request

from headstart.web.access import anyone, guarded_by, label_studio
from headstart.web.context import as_json, context
from headstart.web.openapi import described

routes = Blueprint("hooks", __name__)


@routes.post("/webhook")
@guarded_by(label_studio)
@described(dict[str, int], body=dict)
def webhook() -> Response:
    """Takes a Label Studio webhook. Its changes are on disk when this answers."""
    return as_json({"changes": context().intake.receive(request.get_data(cache=False))})


@routes.get("/health")
@guarded_by(anyone)
@described(dict[str, str])
def health() -> Response:
    """Whether the process is up."""
    return as_json({"status": "ok"})
