"""What the views share: the service, and reading and writing of requests."""

import logging
import time
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import msgspec
from flask import Response, current_app, request
from werkzeug.exceptions import HTTPException

from headstart.analysis.selection import FILTER_NAMES, LIST_FILTERS, Filters, parse_filters
from headstart.core.service import Service
from headstart.environment import FOLLOW_SECONDS, Secrets
from headstart.errors import HeadstartError, InputError
from headstart.sync.intake import Intake
from headstart.text import parse_json
from headstart.web import page

log = logging.getLogger(__name__)

T = TypeVar("T")


class Context:
    def __init__(self, service: Service, intake: Intake) -> None:
        self.service = service
        self.intake = intake
        self._secrets = service.environment.secrets()
        self._read_at = time.monotonic()

    @property
    def secrets(self) -> Secrets:
        """Follows their files, so that rotating one needs no restart."""
        if (now := time.monotonic()) - self._read_at >= FOLLOW_SECONDS:
            self._secrets, self._read_at = self.service.environment.secrets(), now
        return self._secrets


def context() -> Context:
    found: Context = current_app.extensions["headstart"]
    return found


def service() -> Service:
    return context().service


def asked(ignoring: Collection[str] = ()) -> tuple[Mapping[str, str], Filters]:
    """Reads the settings and the filters in the query. A form's empty fields ask for nothing."""
    given = {}
    for name, values in request.args.lists():
        if name in ignoring:
            continue
        distinct = list(dict.fromkeys(filter(None, values)))
        if len(distinct) > 1 and name not in LIST_FILTERS:
            raise InputError(f"{name} is given twice, with different values.")
        if distinct:
            given[name] = ",".join(distinct)
    filters = {name: given.pop(name) for name in FILTER_NAMES if name in given}
    return given, parse_filters(filters)


def json_body() -> Any:
    """Parses a small body, which may be empty."""
    request.max_content_length = 1 << 16
    return parse_json(request.get_data() or b"{}", "The body")


def typed_body(type_: type[T], what: str) -> T:
    """Reads a small body as a struct. `what` says what it should be."""
    try:
        return msgspec.convert(json_body(), type_)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"The body is not {what}: {error}.") from None


def status_and_message(error: Exception) -> tuple[int, str]:
    """Says how to answer a request that failed. An unforeseen error goes to the log alone."""
    if isinstance(error, HeadstartError):
        return error.http_status, str(error)
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or error.name
    log.error("A request failed", exc_info=error)
    return 500, "Something went wrong in Headstart. Its log has the details."


def as_json(value: object, status: int = 200) -> Response:
    body = value if isinstance(value, bytes) else msgspec.json.encode(value)
    return Response(body, status, content_type="application/json")


def as_page(template: str, status: int = 200, **values: Any) -> Response:
    return Response(page.render(template, root=request.script_root, **values), status)


def as_download(body: bytes, name: str, mimetype: str) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(body, mimetype=mimetype, headers=disposition)
