"""The explorer's routes: examples, their pictures, and a selection as a tab or as JSON Lines."""

from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from itertools import chain
from urllib.parse import urlencode

from flask import Blueprint, Response, request

from headstart.analysis.examples import QUERY_NAMES, ExampleQuery, parse_query
from headstart.core.media import LARGE, SMALL, ProjectMedia
from headstart.core.tabs import Tabs
from headstart.errors import InputError, NotFoundError
from headstart.labelstudio.objects import find_object
from headstart.report.corrections.contents import add_contents
from headstart.report.corrections.lines import correction_lines
from headstart.report.corrections.listing import (
    Example,
    ExamplePage,
    FoundExamples,
    example_page,
)
from headstart.report.corrections.stored import find_in_project, make_tab
from headstart.scoring.drawing import Panel
from headstart.web.context import as_json, asked, service
from headstart.web.openapi import described

PER_PAGE, MOST_PER_PAGE = 24, 200
_PAGING = ("offset", "limit", "content")

routes = Blueprint("corrections", __name__, url_prefix="/api/projects/<int:project_id>")


def _find(project_id: int, **defaults: str) -> tuple[FoundExamples, ExampleQuery]:
    given, filters = asked()
    query = parse_query(defaults | {name: given[name] for name in QUERY_NAMES if name in given})
    overrides = {k: v for k, v in given.items() if k not in (*QUERY_NAMES, *_PAGING)}
    return find_in_project(service(), project_id, overrides, filters, query), query


def _number(name: str, default: int, most: int) -> int:
    given = request.args.get(name) or str(default)
    if not (given.isascii() and given.isdecimal() and len(given) < 19 and int(given) <= most):
        raise InputError(f"{name} must be a whole number from 0 to {most:,}, not {given!r}.")
    return int(given)


@routes.get("/corrections")
@described(ExamplePage, query=ExampleQuery)
def examples(project_id: int) -> Response:
    """The examples that fit the filters: `limit` of them from `offset`. With `content=true` they
    hold what their tasks show, which may take a call to Label Studio."""
    offset, limit = _number("offset", 0, 10**9), _number("limit", PER_PAGE, MOST_PER_PAGE)
    found, query = _find(project_id)
    rows = found.rows[offset : offset + limit].tolist()
    page = example_page(found, rows, current=query.of_current_model)
    if request.args.get("content") == "true":
        base = f"{request.script_root}/api/projects/{project_id}"
        add_contents(page.examples, rows, found.tasks, partial(picture_url, base))
    return as_json(page)


@routes.get("/corrections.jsonl")
@described("application/jsonl", query=ExampleQuery)
def lines(project_id: int) -> Response:
    """A line for each example, with its task's data, prelabel, final label and outcomes."""
    chunks = correction_lines(_find(project_id, model="all", status="prelabeled")[0])
    first = next(chunks, b"")  # if Label Studio is down, the answer can still say so
    headers = {"Content-Disposition": f'attachment; filename="corrections-{project_id}.jsonl"'}
    return Response(chain([first], chunks), mimetype="application/jsonl", headers=headers)


@routes.post("/corrections/tab")
@described(Tabs, query=ExampleQuery, status=201)
def tab(project_id: int) -> Response:
    """Shows the examples' tasks as tabs in Label Studio's data manager."""
    return as_json(make_tab(service(), project_id, *_find(project_id)), 201)


@routes.get("/tasks/<int:task>/picture")
@described("image/webp")
def picture(project_id: int, task: int) -> Response:
    """A thumbnail of the task's image: the config's `object`, its `item`, and `size=large`."""
    service().project(project_id)
    media = ProjectMedia(service(), project_id)
    data: Mapping[str, object] | None = media.data([task]).get(task) if task < 2**63 else None
    name, item = request.args.get("object"), _number("item", 0, 10**6)
    address = find_object(data, media.tags(), name, item, pictured=True).address if data else None
    if address is None:
        raise NotFoundError(f"Project {project_id} has no picture for task {task}.")
    side = LARGE if request.args.get("size") == "large" else SMALL
    response = Response(media.thumbnail(address, task, side), mimetype="image/webp")
    if "v" in request.args:
        response.headers["Cache-Control"] = "private, max-age=3600"
    return response


def picture_url(base: str, example: Example, panel: Panel, address: str) -> str:
    """Builds an address that names the task, never a file. `v` changes with the file."""
    version = sha256(address.encode()).hexdigest()[:12]
    query = urlencode({"object": panel.name or "", "item": panel.item, "v": version})
    return f"{base}/tasks/{example.task}/picture?{query}"
