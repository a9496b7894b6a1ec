"""The routes that Label Studio calls as a project's ML backend."""

from flask import Blueprint, Response, abort, current_app, g, request

from headstart.gateway import promotion
from headstart.gateway.cutoff_status import CutoffStatus
from headstart.gateway.cutoffs import CutoffChange, read_change, set_cutoffs
from headstart.gateway.lanes import LANES
from headstart.gateway.prediction_history import GatewayPrediction, prediction_history
from headstart.gateway.relay import Relay
from headstart.gateway.rules import USER
from headstart.labelstudio.backend import Call, basic
from headstart.report.cutoffs import status_of, with_suggested
from headstart.text import parse_json
from headstart.web import keys
from headstart.web.access import guarded_by, opens_webhook
from headstart.web.context import as_json, service
from headstart.web.openapi import described

LARGEST_CHANGE = 1 << 20

routes = Blueprint("gateway", __name__)


def relay() -> Relay:
    found: Relay = current_app.extensions["gateway"]
    return found


def its_label_studio() -> bool:
    """Lets in only the project's Label Studio. The password is write-only in Label Studio. A
    webhook's header is not, so the webhook secret opens the training hook and nothing else."""
    asked = request.view_args or {}
    g.rules = rules = relay().rules.get(asked.get("project_id", 0))
    header = request.headers.get("Authorization", "")
    g.by_hook = not header.startswith("Basic ")
    if rules and keys.same(header, basic((USER, rules.route.password)) or ""):
        return True
    for_training = rules and asked.get("path") == "webhook"
    if for_training and opens_webhook(header, relay().environment.secrets()):
        return True
    refusal = as_json({"error": "This needs the login that `headstart connect` registered."}, 401)
    refusal.headers["WWW-Authenticate"] = 'Basic realm="Headstart"'
    return abort(refusal)


@routes.route("/ml/<int:project_id>/<path>", methods=["GET", "POST"])
@guarded_by(its_label_studio)
def backend(project_id: int, path: str) -> Response:
    if path not in LANES:
        abort(404, "An ML backend has no such route.")
    body = request.get_data(cache=False)
    call = Call(request.method, path, request.query_string, dict(request.headers), body)
    reply = relay().answer(project_id, g.rules, call, by_hook=g.by_hook)
    return Response(reply.body, reply.status, content_type=reply.content_type)


@routes.get("/api/projects/<int:project_id>/tasks/<int:task_id>/predictions")
@described(list[GatewayPrediction])
def history(project_id: int, task_id: int) -> Response:
    """The predictions that the gateway served or withheld for a task, oldest first."""
    return as_json(prediction_history(service(), project_id, task_id))


@routes.get("/api/projects/<int:project_id>/cutoffs")
@described(CutoffStatus)
def cutoffs(project_id: int) -> Response:
    """The cut-offs in force, what they did, and the suggested ones."""
    return as_json(status_of(service(), project_id)[0])


@routes.route("/api/projects/<int:project_id>/cutoffs", methods=["PUT", "PATCH"])
@described(CutoffStatus, body=CutoffChange)
def change_cutoffs(project_id: int) -> Response:
    """Applies cut-offs. PUT replaces them all, and PATCH changes those that are named."""
    request.max_content_length = LARGEST_CHANGE
    change = read_change(parse_json(request.get_data(), "The body"))
    set_cutoffs(service(), project_id, change, merge=request.method == "PATCH")
    return cutoffs(project_id)


@routes.post("/api/projects/<int:project_id>/cutoffs/suggested")
@described(CutoffStatus)
def apply_suggested(project_id: int) -> Response:
    """Applies the suggested cut-offs."""
    change, _ = with_suggested(service(), project_id, CutoffChange())
    set_cutoffs(service(), project_id, change, merge=False)
    return cutoffs(project_id)


@routes.delete("/api/projects/<int:project_id>/cutoffs")
@described(CutoffStatus)
def remove_cutoffs(project_id: int) -> Response:
    """Takes all cut-offs off."""
    set_cutoffs(service(), project_id, CutoffChange(), merge=False)
    return cutoffs(project_id)


@routes.post("/api/projects/<int:project_id>/promote")
@described(None, status=204)
def promote(project_id: int) -> Response:
    """Makes the challenger the champion."""
    promotion.promote(service(), project_id)
    return Response(status=204)
