"""The dashboard."""

from difflib import get_close_matches
from urllib.parse import urlencode

from flask import Blueprint, Response, abort, request, send_file

from headstart.alerts.alert import recent_alerts
from headstart.analysis.selection import FILTER_NAMES, Selection
from headstart.analysis.sorting import distinct
from headstart.core.projects import settings_of
from headstart.errors import InputError
from headstart.report import from_store, overview
from headstart.routing import accepting
from headstart.routing.next_tab import state_of
from headstart.settings import Settings
from headstart.store.next_tabs import NextOptions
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
    if request.args.get("model_version"):
        raise InputError(
            "The dashboard shows what labelers opened. For one model version, download "
            f"/api/projects/{project_id}/report.html?model_version=V."
        )
    revision = overview.revision(service(), project_id)
    overrides, filters = asked(ignoring=_foreign_names())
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
        accept=accepting.status_of(service(), project_id),
        foreign=_foreign_names(),
        saved=settings_of(service().project(project_id)),
        choices=_choices(selection),
        alerts=recent_alerts(service(), project_id),
        next=state_of(service(), project_id),
        next_defaults=NextOptions(),
        kept=from_store.kept_reports(service(), project_id),
        badge_url=f"{service().public_url}{api}/badge.svg?key={badge_key}",
    )


@routes.get("/reports/<report_id>")
def kept_report(report_id: str) -> Response:
    report = from_store.kept_report(service(), report_id)
    assert report.project
    kept_at = dict(from_store.kept_reports(service(), report.project.id))[report_id]
    return as_page("report.html", report=report, title=report.project.title, kept_at=kept_at)


@routes.get("/static/<name>")
def static(name: str) -> Response:
    path = page.assets().get(name) or abort(404)
    response = send_file(path)
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def _foreign_names() -> list[str]:
    """What a link has picked up on its way, such as `utm_source`. A near miss of a setting or a
    filter is still refused, since the page would not show what was asked for."""
    known = (*Settings.__struct_fields__, *FILTER_NAMES)
    return [name for name in request.args if not get_close_matches(name, known, cutoff=0.75)]


def _choices(selection: Selection) -> dict[str, list[tuple[object, str]]]:
    """What the filters can be set to, whatever they are set to now."""
    scored = selection.scored
    classes = sorted(filter(None, (scored.names[k] for k in scored.outcomes.classes)))
    labelers = distinct(scored.images["labeler"]).tolist()
    sessions = selection.whole.session[selection.whole.session_starts()].tolist()
    return {
        "session": [
            (number, "Challenger" if number == selection.whole.challenger else f"Session {number}")
            for number in sessions[-MOST_CHOICES:]
        ],
        "class": [(name, name) for name in classes[:MOST_CHOICES]],
        "labeler": [(id_, scored.name_of(id_)) for id_ in labelers[:MOST_CHOICES]],
    }
