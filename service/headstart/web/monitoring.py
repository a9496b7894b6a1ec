"""The routes that a load balancer and Prometheus call."""

from flask import Blueprint, Response

from headstart.admin import monitoring
from headstart.web.access import anyone, guarded_by
from headstart.web.context import as_json, service
from headstart.web.openapi import described

routes = Blueprint("monitoring", __name__)


@routes.get("/ready")
@described(monitoring.Readiness)
def ready() -> Response:
    """200 while this process can store a webhook, else 503. That needs no Redis.

    `loops` has each background loop of the process: null, or why it fails.
    """
    return as_json(monitoring.readiness(service()))


@routes.get("/metrics")
@described("text/plain")
def metrics() -> Response:
    """Prometheus metrics of the whole installation, whichever process is asked."""
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    body = generate_latest(monitoring.Metrics(service()))
    return Response(body, content_type=CONTENT_TYPE_PLAIN_0_0_4)


@routes.get("/health")
@guarded_by(anyone)
@described(dict[str, str])
def health() -> Response:
    """Whether the process is up."""
    return as_json({"status": "ok"})
