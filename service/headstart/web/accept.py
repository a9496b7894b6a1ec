"""Accepting the sure tasks, in the API. The service does the work in the background."""

from flask import Blueprint, Response
from msgspec import Struct

from headstart.core.tabs import Tabs
from headstart.routing import accepting
from headstart.store.accept_records import AcceptJob, AcceptPlan, AcceptRecord, AcceptStatus
from headstart.web.context import as_json, service, typed_body
from headstart.web.openapi import described

routes = Blueprint("accept", __name__, url_prefix="/api/projects/<int:project_id>/accept")


class AcceptRequest(Struct, forbid_unknown_fields=True):
    job: AcceptJob = "plan"
    max_error: float | None = None
    restart: bool = False
    wait: bool = True  # for labelers to pause, which a Label Studio on SQLite needs


class AuditTabRequest(Struct, forbid_unknown_fields=True):
    labelers: int = 1


@routes.get("")
@described(AcceptStatus)
def status(project_id: int) -> Response:
    """Where the newest audit stands, and whether a job is running."""
    service().project(project_id)
    return as_json(accepting.status_of(service(), project_id))


@routes.post("")
@described(AcceptStatus, body=AcceptRequest, status=202)
def start(project_id: int) -> tuple[Response, int]:
    """Starts a job: "plan" only reads, "apply" makes the annotations and "undo" removes them."""
    asked = typed_body(AcceptRequest, "an accept job")
    accepting.ask(
        service(), project_id, asked.job, asked.max_error, restart=asked.restart, wait=asked.wait
    )
    return as_json(accepting.status_of(service(), project_id)), 202


@routes.get("/plan")
@described(AcceptPlan)
def plan(project_id: int) -> Response:
    """The audit tasks still to label, or the tasks that can be accepted, as of the last job."""
    service().project(project_id)
    return as_json(accepting.plan_of(service(), project_id))


@routes.get("/records")
@described(list[AcceptRecord])
def records(project_id: int) -> Response:
    """The record of each apply: versions, threshold, audit, errors, bound and tasks."""
    service().project(project_id)
    return as_json(accepting.records_of(service(), project_id))


@routes.post("/tab")
@described(Tabs, body=AuditTabRequest)
def tab(project_id: int) -> Response:
    """Puts the audit tasks into a tab in Label Studio, or one for each of the `labelers`."""
    service().project(project_id)
    labelers = typed_body(AuditTabRequest, "for an audit's tab").labelers
    return as_json(accepting.audit_tab(service(), project_id, labelers))
