"""The comparison of two models in the API."""

from functools import partial

from flask import Blueprint, Response, request

from headstart.errors import InputError
from headstart.report.comparing.findings import ModelComparison
from headstart.web.context import as_json, asked, service
from headstart.web.corrections import picture_url
from headstart.web.openapi import described

routes = Blueprint("compare", __name__, url_prefix="/api/projects/<int:project_id>")


@routes.get("/compare")
@described(ModelComparison)
def compare(project_id: int) -> Response:
    """Which of the model versions `a` and `b` is better, from fair evidence only. With neither, it
    picks the likeliest two. `examples=true` adds drawings of both."""
    from headstart.report.comparing.models import compare_models  # it loads the metrics' libraries

    given, filters = asked()
    for name in sorted({*given, *filters.as_query()} - {"a", "b", "examples"}):
        raise InputError(f"A comparison takes a, b and examples, not {name!r}.")
    named = [given[name] for name in "ab" if name in given]
    if given.get("examples") != "true":
        return as_json(compare_models(service(), project_id, named))
    base = f"{request.script_root}/api/projects/{project_id}"
    picture = partial(picture_url, base)
    return as_json(compare_models(service(), project_id, named, picture, f"{base}/eval/image"))
