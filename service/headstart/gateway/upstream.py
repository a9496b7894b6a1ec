"""Passes a call on to the real backend, and to no other address."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import httpx

from headstart.errors import UnavailableError

CONNECT_SECONDS = 5

# They are about one connection, or are meant for the gateway.
_NOT_PASSED_ON = frozenset(
    ("host", "connection", "keep-alive", "te", "upgrade", "transfer-encoding", "expect")
) | {"content-length", "accept-encoding", "authorization", "proxy-authorization", "cookie"}


class Call(NamedTuple):
    method: str
    path: str
    query: bytes = b""
    headers: Mapping[str, str] = {}
    body: bytes = b""


class Reply(NamedTuple):
    status: int
    body: bytes
    content_type: str = "application/json"


class BackendDown(UnavailableError):
    http_status = 502


def basic(login: tuple[str, str] | None) -> str | None:
    """In Latin-1, as Label Studio sends it."""
    return login and f"Basic {b64encode(':'.join(login).encode('latin-1')).decode()}"


@cache
def transport() -> httpx.HTTPTransport:
    """A bare transport has no redirects, proxies or cookies. Like Label Studio it keeps no
    connection, so a call never fails on one that the backend has just closed."""
    return httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))


def send(url: str, authorization: str | None, call: Call, seconds: float) -> Reply:
    headers = {
        name: text for name, text in call.headers.items() if name.lower() not in _NOT_PASSED_ON
    }
    if authorization:
        headers["Authorization"] = authorization
    address = httpx.URL(f"{url}/{call.path}")
    request = httpx.Request(
        call.method,
        address.copy_with(query=call.query) if call.query else address,
        headers=httpx.Headers(headers, encoding="latin-1"),
        content=call.body,
        extensions={"timeout": httpx.Timeout(seconds, connect=CONNECT_SECONDS).as_dict()},
    )
    try:
        response = transport().handle_request(request)
        try:
            body = response.read()
        finally:
            response.close()
    except httpx.HTTPError as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise BackendDown(f"The ML backend does not answer at {url}: {cause}.") from None
    if response.has_redirect_location:
        raise BackendDown(f"The ML backend at {url} redirects. Connect its final address.")
    return Reply(response.status_code, body, response.headers.get("Content-Type", "text/plain"))
