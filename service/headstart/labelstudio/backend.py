"""Calls an ML backend the way Label Studio does, at its own address and no other."""

import json
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple, TypeVar

import httpx
import msgspec
from msgspec import Struct

from headstart.errors import UnavailableError
from headstart.labelstudio.attaching import Login
from headstart.labelstudio.deadline import limit_reply
from headstart.labelstudio.tasks import Prediction, decode_leniently

CONNECT_SECONDS = 5
PREDICT_SECONDS = 100  # Label Studio waits as long

# They are about one connection, or are meant for the gateway.
_NOT_PASSED_ON = frozenset(
    ("host", "connection", "keep-alive", "te", "upgrade", "transfer-encoding", "expect")
) | {"content-length", "accept-encoding", "authorization", "proxy-authorization", "cookie"}

T = TypeVar("T")


class BackendError(UnavailableError):
    http_status = 502


@dataclass(frozen=True)
class Backend:
    url: str  # with no login in it
    login: Login | None = field(default=None, repr=False)
    extra_params: Any = None
    live: bool = False  # it is the one that Label Studio calls for the project's prelabels


class Call(NamedTuple):
    method: str
    path: str
    query: bytes = b""
    headers: Mapping[str, str] = {"Content-Type": "application/json"}
    body: bytes = b""


class Reply(NamedTuple):
    status: int
    body: bytes
    content_type: str = "application/json"


def basic(login: Login | None) -> str | None:
    """Returns the Authorization header for a login, in Latin-1 as Label Studio sends it."""
    return login and f"Basic {b64encode(':'.join(login).encode('latin-1')).decode()}"


@cache
def transport() -> httpx.HTTPTransport:
    """Returns the shared transport, which has no redirects, proxies or cookies. Like Label Studio
    it keeps no connection, so a call never fails on one that the backend has just closed."""
    return httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))


def send(url: str, authorization: str | None, call: Call, seconds: float) -> Reply:
    """Makes one call. It fails if the backend is silent for `seconds`, or sends for longer."""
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
    deadline = time.monotonic() + seconds
    try:
        with closing(transport().handle_request(request)) as response:
            limit_reply(response, deadline - time.monotonic())
            body = response.read()
    except httpx.HTTPError as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise BackendError(f"The ML backend does not answer at {url}: {cause}.") from None
    if response.has_redirect_location:
        raise BackendError(f"The ML backend at {url} redirects. Use its final address.")
    content_type = response.headers.get("Content-Type", "text/plain")
    return Reply(response.status_code, body, content_type)


class _Setup(Struct):
    model_version: str | int | float | None = None


class _Predicted(_Setup, kw_only=True):
    results: list[Prediction | list[Prediction]]


class BackendClient:
    """Asks a backend about one project's tasks."""

    def __init__(self, backend: Backend, project: int, created_at: str, config: str) -> None:
        self.backend, self._config = backend, config
        # Backends keep a model for each of these names, so it must be the one Label Studio sends.
        self._project = f"{project}.{int(datetime.fromisoformat(created_at).timestamp())}"

    def setup(self, hostname: str) -> str:
        """Sets the backend up, with no access token. Returns its version, or "" if it has none."""
        body = {
            "schema": self._config,
            "hostname": hostname,
            "access_token": None,
            "extra_params": self.backend.extra_params,
        }
        version = self._post("setup", body, _Setup).model_version
        return "" if version is None else str(version)

    def predict(self, task: dict[str, Any]) -> Prediction:
        """Predicts one task, so that a labeler's request never waits behind a long batch."""
        params = {"login": None, "password": None, "context": None}
        body = {"tasks": [task], "label_config": self._config, "params": params}
        reply = self._post("predict", body, _Predicted)
        slot = reply.results[0] if reply.results else []
        prediction = slot if isinstance(slot, Prediction) else slot[0] if slot else Prediction()
        if prediction.model_version is None:
            prediction.model_version = reply.model_version
        return prediction

    def _post(self, path: str, body: dict[str, Any], type_: type[T]) -> T:
        url = self.backend.url
        call = Call("POST", path, body=json.dumps(body | {"project": self._project}).encode())
        reply = send(url, basic(self.backend.login), call, PREDICT_SECONDS)
        if reply.status >= 300:
            raise BackendError(f"The ML backend answers {reply.status} at {url}/{path}.")
        try:
            return msgspec.convert(decode_leniently(reply.body), type_, strict=False)
        except msgspec.DecodeError as error:
            raise BackendError(f"The reply from {url}/{path} cannot be read: {error}.") from None
