"""Describes the API in OpenAPI, from the routes and the types that they answer with."""

import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec
from flask import Flask
from werkzeug.routing import Rule

from headstart.analysis.selection import Filters
from headstart.settings import Settings
from headstart.web.access import View, anyone, label_studio

_ARGUMENT = re.compile(r"<(?:(\w+):)?(\w+)>")


class Error(msgspec.Struct):
    error: str


class Description(NamedTuple):
    answer: Any  # a type that is sent as JSON, or a media type
    body: Any
    query: Any  # true if it takes the settings and the filters, or a struct of more besides
    status: int


def described(
    answer: Any, *, body: Any = None, query: Any = False, status: int = 200
) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.__dict__["description"] = Description(answer, body, query, status)
        return view

    return mark


def document(app: Flask, root: str) -> dict[str, Any]:
    views = [(rule, app.view_functions[rule.endpoint]) for rule in app.url_map.iter_rules()]
    views = [(rule, view) for rule, view in views if hasattr(view, "description")]
    used = [type_ for _, view in views for type_ in vars(view)["description"][:2]]
    types = [Error, Settings, Filters, *(t for t in used if t and not isinstance(t, str))]
    found, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}", schema_hook=lambda _: {}
    )
    schemas = dict(zip(types, found, strict=True))
    query = components["Settings"]["properties"] | components["Filters"]["properties"]

    paths: dict[str, dict[str, Any]] = {}
    for rule, view in views:
        for method in sorted((rule.methods or set()) - {"HEAD", "OPTIONS"}):
            path = paths.setdefault(_ARGUMENT.sub(r"{\2}", rule.rule), {})
            path[method.lower()] = _operation(rule, view, schemas, query)
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Headstart", "version": version("headstart")},
        "servers": [{"url": root or "/"}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": bearer, "webhook_secret": bearer},
        },
    }


def _operation(
    rule: Rule, view: Any, schemas: dict[Any, Any], query: dict[str, Any]
) -> dict[str, Any]:
    def content(type_: Any) -> dict[str, Any]:
        if type_ is None:
            return {}
        if isinstance(type_, str):
            return {type_: {}}
        return {"application/json": {"schema": schemas[type_]}}

    description: Description = view.description
    parameters = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": _TYPES.get(type_, "string")},
        }
        for type_, name in _ARGUMENT.findall(rule.rule)
    ]
    if description.query:
        if description.query is not True:
            more = msgspec.json.schema(description.query)["$defs"][description.query.__name__]
            query = query | more["properties"]
        parameters += [{"name": n, "in": "query", "schema": schema} for n, schema in query.items()]
    guard = getattr(view, "guard", None)
    secret = "webhook_secret" if guard is label_studio else "token"
    operation = {
        "summary": " ".join(view.__doc__.split()),
        "parameters": parameters,
        "security": [] if guard is anyone else [{secret: []}],
        "responses": {
            str(description.status): {
                "description": "Done",
                "content": content(description.answer),
            },
            "default": {"description": "What went wrong", "content": content(Error)},
        },
    }
    if description.body:
        operation["requestBody"] = {"required": True, "content": content(description.body)}
    return operation


_TYPES = {"int": "integer"}
