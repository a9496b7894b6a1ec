"""The Next tab and accepting, in the API. The service does the work in the background."""

from flask import Blueprint, Response
from msgspec import Struct

from headstart.core.tabs import Tabs
from headstart.routing import accepting, next_tab
from headstart.routing.next_keeper import request_fill
from headstart.store.accept_records import AcceptJob, AcceptPlan, AcceptRecord, AcceptStatus
from headstart.store.next_tabs import NextOptions, NextState
from headstart.web.context import as_json, json_body, service, typed_body
from headstart.web.openapi import described

routes = Blueprint("routing", __name__, url_prefix="/api/projects/<int:project_id>")


class AcceptRequest(Struct, forbid_unknown_fields=True):
    job: AcceptJob = "plan"
    max_error: float | None = None
    restart: bool = False
    wait: bool = True  # for labelers to pause, which a Label Studio on SQLite needs


class AuditTabRequest(Struct, forbid_unknown_fields=True):
    labelers: int = 1


@routes.get("/accept")
@described(AcceptStatus)
def status(project_id: int) -> Response:
    """Where the newest audit stands, and whether a job is running."""
    service().project(project_id)
    return as_json(accepting.status_of(service(), project_id))


@routes.post("/accept")
@described(AcceptStatus, body=AcceptRequest, status=202)
def start(project_id: int) -> tuple[Response, int]:
    """Starts a job: "plan" only reads, "apply" makes the annotations and "undo" removes them."""
    asked = typed_body(AcceptRequest, "an accept job")
    job = accepting.JobRequest(asked.job, asked.max_error, asked.restart, asked.wait)
    accepting.ask(service(), project_id, job)
    return as_json(accepting.status_of(service(), project_id)), 202


@routes.get("/accept/plan")
@described(AcceptPlan)
def plan(project_id: int) -> Response:
    """The audit tasks still to label, or the tasks that can be accepted, as of the last job."""
    service().project(project_id)
    return as_json(accepting.plan_of(service(), project_id))


@routes.get("/accept/records")
@described(list[AcceptRecord])
def records(project_id: int) -> Response:
    """The record of each apply: versions, threshold, audit, errors, bound and tasks."""
    service().project(project_id)
    return as_json(accepting.records_of(service(), project_id))


@routes.post("/accept/tab")
@described(Tabs, body=AuditTabRequest)
def tab(project_id: int) -> Response:
    """Puts the audit tasks into a tab in Label Studio, or one for each of the `labelers`."""
    service().project(project_id)
    labelers = typed_body(AuditTabRequest, "for an audit's tab").labelers
    return as_json(accepting.audit_tab(service(), project_id, labelers))


@routes.get("/next")
@described(NextState)
def state(project_id: int) -> Response:
    """The tasks to label next as last listed, and how far a fill has come."""
    return as_json(next_tab.state_of(service(), project_id))


@routes.post("/next")
@described(NextState, body=NextOptions, status=202)
def fill(project_id: int) -> Response:
    """Has the service fill the tab. `requested` is true until it has, or has failed."""
    changes = json_body()
    request_fill(service(), project_id, next_tab.options_with(service(), project_id, changes))
    return as_json(next_tab.state_of(service(), project_id), 202)


@routes.delete("/next")
@described(NextState)
def switch_off(project_id: int) -> Response:
    """Removes the tab, and stops filling it."""
    return as_json(next_tab.switch_off(service(), project_id))
