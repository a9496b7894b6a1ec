"""The routes of the tab of tasks to label next."""

from flask import Blueprint, Response

from headstart.routing import next_tab
from headstart.routing.next_keeper import request_fill
from headstart.store.next_tabs import NextOptions, NextState
from headstart.web.context import as_json, json_body, service
from headstart.web.openapi import described

LARGEST_OPTIONS = 1 << 12

routes = Blueprint("next", __name__, url_prefix="/api/projects/<int:project_id>")


@routes.get("/next")
@described(NextState)
def state(project_id: int) -> Response:
    """The tasks to label next as last listed, and how far a fill has come."""
    return as_json(next_tab.state_of(service(), project_id))


@routes.post("/next")
@described(NextState, body=NextOptions, status=202)
def fill(project_id: int) -> Response:
    """Has the service fill the tab. `requested` is true until it has, or has failed."""
    changes = json_body(LARGEST_OPTIONS)
    request_fill(service(), project_id, next_tab.options_with(service(), project_id, changes))
    return as_json(next_tab.state_of(service(), project_id), 202)


@routes.delete("/next")
@described(NextState)
def switch_off(project_id: int) -> Response:
    """Removes the tab, and stops filling it."""
    return as_json(next_tab.switch_off(service(), project_id))
