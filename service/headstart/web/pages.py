"""The dashboard."""

from urllib.parse import urlencode

import numpy as np
from flask import Blueprint, Response, abort, request, send_file

from headstart.alerts.alert import recent_alerts
from headstart.analysis.selection import Selection
from headstart.core.projects import settings_of
from headstart.report import from_store, overview
from headstart.web import keys, page
from headstart.web.context import as_page, asked, context, service

MOST_CHOICES = 1000

routes = Blueprint("pages", __name__)


@routes.get("/")
def home() -> Response:
    return as_page(
        "projects.html",
        revision=overview.revision(service(), None),  # first, so that no later change is missed
        projects=overview.project_rows(service()),
        alerts=recent_alerts(service()),
    )


@routes.get("/projects/<int:project_id>")
def project(project_id: int) -> Response:
    revision = overview.revision(service(), project_id)
    overrides, filters = asked()
    report, selection = from_store.project_report(service(), project_id, overrides, filters)
    assert report.project
    api = f"/api/projects/{project_id}"
    badge_key = keys.badge_key(context().secrets.token, project_id)
    return as_page(
        "report.html",
        report=report,
        title=report.project.title,
        revision=revision,
        api=request.script_root + api,
        query=urlencode({**overrides, **filters.as_query()}),
        overrides=overrides,
        saved=settings_of(service().project(project_id)),
        choices=_choices(selection),
        alerts=recent_alerts(service(), project_id),
        kept=from_store.kept_reports(service(), project_id),
        badge_url=f"{service().public_url}{api}/badge.svg?key={badge_key}",
    )


@routes.get("/reports/<report_id>")
def kept_report(report_id: str) -> Response:
    report = from_store.kept_report(service(), report_id)
    assert report.project
    return as_page("report.html", report=report, title=report.project.title)


@routes.get("/static/<name>")
def static(name: str) -> Response:
    path = page.assets().get(name) or abort(404)
    response = send_file(path)
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def _choices(selection: Selection) -> dict[str, list[tuple[object, str]]]:
    """What the filters can be set to, whatever they are set to now."""
    scored = selection.scored
    classes = sorted(filter(None, (scored.names[k] for k in scored.outcomes.classes)))
    labelers = np.unique(scored.images["labeler"]).tolist()
    sessions = np.unique(selection.whole.session).tolist()
    return {
        "session": [(number, f"Session {number}") for number in sessions[-MOST_CHOICES:]],
        "class": [(name, name) for name in classes[:MOST_CHOICES]],
        "labeler": [(id_, scored.name_of(id_)) for id_ in labelers[:MOST_CHOICES]],
    }
