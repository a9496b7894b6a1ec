"""The JSON API, and the downloads."""

from collections.abc import Collection

from flask import Blueprint, Response, current_app, request
from msgspec import Struct

from headstart import settings
from headstart.alerts.alert import Alert, recent_alerts
from headstart.analysis import points
from headstart.analysis.confidence.inter import Inter
from headstart.analysis.counts import level_of
from headstart.analysis.outlook import outlook_of
from headstart.analysis.selection import Selection
from headstart.core.projects import save_settings as store_settings
from headstart.core.projects import selection_of, settings_of
from headstart.report import from_store, overview, spreadsheets
from headstart.report.building import Report, all_inter
from headstart.report.corrections.embedded import choose_gallery
from headstart.report.corrections.stored import StoredTasks
from headstart.report.fixed_model import fixed_model_report
from headstart.settings import Settings
from headstart.web import keys, page
from headstart.web.access import guarded_by, reader
from headstart.web.context import as_download, as_json, asked, context, service
from headstart.web.openapi import described, document

LARGEST_CONFIG = 1 << 16

routes = Blueprint("api", __name__, url_prefix="/api")


class ReportQuery(Struct):
    model_version: str = ""


def _made(project_id: int, ignoring: Collection[str] = ()) -> tuple[Report, Selection, StoredTasks]:
    given, filters = asked(ignoring)
    overrides = dict(given)
    if version := overrides.pop("model_version", None):
        return fixed_model_report(service(), project_id, version, overrides, filters)
    found, selection = from_store.project_report(service(), project_id, overrides, filters)
    tasks = StoredTasks(service(), service().project(project_id), selection.scored.images)
    return found, selection, tasks


def _report(project_id: int) -> Report:
    return _made(project_id)[0]


def _selection(project_id: int) -> tuple[Selection, Settings]:
    if request.args.get("model_version"):
        found, selection, _ = _made(project_id)
        return selection, found.settings
    project, (overrides, filters) = service().project(project_id), asked()
    chosen = settings_of(project, overrides)
    return selection_of(service(), project, chosen, filters), chosen


@routes.get("/projects")
@described(list[overview.ProjectRow])
def projects() -> Response:
    """Every connected project, with its level, score and trend."""
    return as_json(overview.project_rows(service()))


@routes.get("/projects/<int:project_id>/report")
@described(Report, query=ReportQuery)
def report(project_id: int) -> Response:
    """The project's report as of now."""
    return as_json(_report(project_id))


@routes.get("/projects/<int:project_id>/report.html")
@described("text/html", query=ReportQuery)
def report_file(project_id: int) -> Response:
    """The report as one page that opens offline. `media=false` leaves out all task content."""
    found, selection, tasks = _made(project_id, ignoring=["media"])
    gallery = choose_gallery(found, selection, tasks, content=request.args.get("media") != "false")
    body = page.offline_page(found, found.project.title if found.project else "", gallery)
    return as_download(body.encode(), f"headstart-{project_id}.html", "text/html")


@routes.get("/projects/<int:project_id>/brief.html")
@described("text/html", query=ReportQuery)
def brief_file(project_id: int) -> Response:
    """The report as one printed page, which names nobody and shows no task."""
    found = _report(project_id)
    body = page.brief_page(found, found.project.title if found.project else "")
    return as_download(body.encode(), f"headstart-{project_id}-brief.html", "text/html")


@routes.post("/projects/<int:project_id>/reports")
@described(Report, query=ReportQuery, status=201)
def keep_report(project_id: int) -> Response:
    """Makes a report and keeps it."""
    found = _report(project_id)
    response = as_json(from_store.keep(service(), found), 201)
    response.headers["Location"] = f"{request.script_root}/api/reports/{found.report_id}"
    return response


@routes.get("/reports/<report_id>")
@described(Report)
def kept_report(report_id: str) -> Response:
    """A report that was kept, unchanged."""
    return as_json(from_store.kept_json(service(), report_id))


@routes.get("/projects/<int:project_id>/points.csv")
@described("text/csv", query=ReportQuery)
def points_csv(project_id: int) -> Response:
    """The report's points."""
    selection, chosen = _selection(project_id)
    found = points.points(selection, chosen.images_per_point)
    return as_download(spreadsheets.points_csv(found), f"points-{project_id}.csv", "text/csv")


@routes.get("/projects/<int:project_id>/images.csv")
@described("text/csv", query=ReportQuery)
def images_csv(project_id: int) -> Response:
    """A row for each annotation, compared or left out."""
    body = spreadsheets.images_csv(_selection(project_id)[0])
    return as_download(body, f"images-{project_id}.csv", "text/csv")


@routes.get("/projects/<int:project_id>/inter")
@described(Inter, query=ReportQuery)
def inter(project_id: int) -> Response:
    """How many images lie between T1 and T2, and the least confident of them."""
    found = _report(project_id)
    return as_json(getattr(found.confidence, found.settings.inter_by).inter)


@routes.get("/projects/<int:project_id>/inter.csv")
@described("text/csv", query=ReportQuery)
def inter_csv(project_id: int) -> Response:
    """Every image between T1 and T2."""
    body = spreadsheets.inter_csv(all_inter(*_made(project_id)[:2]))
    return as_download(body, f"inter-{project_id}.csv", "text/csv")


def reader_or_badge_key() -> bool:
    wanted = keys.badge_key(context().secrets.token, (request.view_args or {})["project_id"])
    return keys.same(request.args.get("key", ""), wanted) or reader()


@routes.get("/projects/<int:project_id>/badge.svg")
@guarded_by(reader_or_badge_key)
@described("image/svg+xml")
def badge(project_id: int) -> Response:
    """The current model's level as a badge. The report page gives its address with a `key`."""
    project = service().project(project_id)
    settings = settings_of(project)
    current = outlook_of(selection_of(service(), project, settings), settings).current
    score = current.score if current else None
    body = page.render("badge.svg", level=level_of(score), score=score)
    return Response(body, mimetype="image/svg+xml")


@routes.get("/projects/<int:project_id>/settings")
@described(Settings)
def saved_settings(project_id: int) -> Response:
    """The project's saved settings, with the defaults filled in."""
    return as_json(settings_of(service().project(project_id)))


@routes.route("/projects/<int:project_id>/settings", methods=["PUT", "PATCH"])
@described(Settings, body=Settings)
def save_settings(project_id: int) -> Response:
    """Saves settings. PUT puts those not named back to their defaults; PATCH leaves them."""
    request.max_content_length = LARGEST_CONFIG
    values = settings.parse_config(request.get_data(), "The request")
    merge = request.method == "PATCH"
    return as_json(store_settings(service(), project_id, values, merge=merge))


@routes.get("/settings/schema")
@described(dict)
def settings_schema() -> Response:
    """The JSON schema of the settings."""
    return as_json(settings.schema())


@routes.get("/alerts")
@routes.get("/projects/<int:project_id>/alerts")
@described(list[Alert])
def alerts(project_id: int | None = None) -> Response:
    """The newest hundred alerts, and how their delivery went."""
    if project_id is not None:
        service().project(project_id)
    return as_json(recent_alerts(service(), project_id))


@routes.get("/revision")
@routes.get("/projects/<int:project_id>/revision")
@described(str)
def revision(project_id: int | None = None) -> Response:
    """A text that changes when the reports do. Pages poll it."""
    return as_json(overview.revision(service(), project_id))


@routes.get("/openapi.json")
@described(dict)
def openapi() -> Response:
    """This description of the API."""
    return as_json(document(current_app, request.script_root))
