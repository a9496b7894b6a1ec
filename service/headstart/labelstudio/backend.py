"""Calls an ML backend's `/setup` and `/predict` the way Label Studio does."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

import httpx
import msgspec
from msgspec import Struct

from headstart.errors import UnavailableError
from headstart.labelstudio.attaching import Login, bare
from headstart.labelstudio.tasks import Prediction, decode_leniently

TIMEOUT = httpx.Timeout(100, connect=5)  # Label Studio waits as long for a prediction

T = TypeVar("T")


class BackendError(UnavailableError):
    pass


@dataclass(frozen=True)
class Backend:
    url: str
    login: Login | None = field(default=None, repr=False)
    extra_params: Any = None


class _Setup(Struct):
    model_version: str | int | float | None = None


class _Predicted(_Setup, kw_only=True):
    results: list[Prediction | list[Prediction]]


class BackendClient:
    def __init__(self, backend: Backend, project: int, created_at: str, config: str) -> None:
        self._backend, self._config = backend, config
        # Backends keep a model for each of these names, so it must be the one Label Studio sends.
        self._project = f"{project}.{int(datetime.fromisoformat(created_at).timestamp())}"

    def setup(self, hostname: str) -> str:
        """The model's version, or "" if it names none."""
        body = {
            "schema": self._config,
            "hostname": hostname,
            "access_token": None,
            "extra_params": self._backend.extra_params,
        }
        version = self._post("setup", body, _Setup).model_version
        return "" if version is None else str(version)

    def predict(self, task: dict[str, Any]) -> Prediction:
        """One task at a time, so that a labeler's request never waits behind a long batch."""
        params = {"login": None, "password": None, "context": None}
        body = {"tasks": [task], "label_config": self._config, "params": params}
        reply = self._post("predict", body, _Predicted)
        slot = reply.results[0] if reply.results else []
        prediction = slot if isinstance(slot, Prediction) else slot[0] if slot else Prediction()
        if prediction.model_version is None:
            prediction.model_version = reply.model_version
        return prediction

    def _post(self, route: str, body: dict[str, Any], type_: type[T]) -> T:
        url = f"{self._backend.url.rstrip('/')}/{route}"
        shown, login = bare(url), self._backend.login
        # In Latin-1, as Label Studio sends it.
        auth = login and httpx.BasicAuth(*(part.encode("latin-1", "replace") for part in login))
        try:
            response = httpx.post(
                url,
                json=body | {"project": self._project},
                auth=auth,
                timeout=TIMEOUT,
            )
        except httpx.HTTPError as error:
            cause = error or type(error).__name__
            raise BackendError(f"The ML backend does not answer at {shown}: {cause}.") from None
        if not response.is_success:
            raise BackendError(f"The ML backend answers {response.status_code} at {shown}.")
        try:
            return msgspec.convert(decode_leniently(response.content), type_, strict=False)
        except msgspec.DecodeError as error:
            raise BackendError(f"The reply from {shown} cannot be read: {error}.") from None
