"""Calls Label Studio's API. The SDK handles the tokens; replies are decoded with msgspec."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from email.utils import parsedate_to_datetime
from functools import cached_property, partial
from importlib import import_module
from typing import Any, TypeVar

import httpx
import msgspec

from headstart.environment import Environment
from headstart.errors import InputError, UnavailableError
from headstart.labelstudio.deadline import limit_reply
from headstart.text import printable

TIMEOUT = httpx.Timeout(60, connect=5)
RATE_LIMIT_PATIENCE = 120.0

T = TypeVar("T")


class LabelStudioError(UnavailableError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = 0.0  # seconds for which it asked to be left alone
        self.status = status  # None if there was no usable answer

    @property
    def refuses_local_address(self) -> bool:
        return "reserved network address" in str(self)


@contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    """Leaves the block, with no error, if Label Studio answers with one of these statuses."""
    try:
        yield
    except LabelStudioError as error:
        if error.status not in statuses:
            raise


class LabelStudio:
    def __init__(self, url: str, api_key: str) -> None:
        self.url = url
        self._api_key = api_key
        self.before_change: Callable[[], None] = lambda: None  # raises to refuse the change
        self._patience = 0.0  # seconds for which a request waits out a rate limit

    @classmethod
    def from_environment(cls, environment: Environment) -> "LabelStudio":
        url, key = environment.label_studio_url, environment.label_studio_api_key
        if not url or not key:
            raise InputError(
                "Set LABEL_STUDIO_URL to Label Studio's address, and LABEL_STUDIO_API_KEY to the "
                "token from its Account & Settings page."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("LABEL_STUDIO_API_KEY holds characters that no token has.")
        return cls(url, key)

    @cached_property
    def _http(self) -> httpx.Client:
        # No redirects: only the configured address is called. No retries: the inbox does those.
        hooks = {"response": [limit_reply]}
        return httpx.Client(timeout=TIMEOUT, follow_redirects=False, event_hooks=hooks)

    @cached_property
    def _sdk(self) -> Any:
        from label_studio_sdk import LabelStudio as Sdk

        sdk: Any = Sdk
        return sdk(base_url=f"{self.url}/", api_key=self._api_key, httpx_client=self._http)

    @cached_property
    def patient(self) -> "LabelStudio":
        """The same client, but it waits out a 429: for work that no inbox would retry."""
        other = copy(self)
        other._patience = RATE_LIMIT_PATIENCE
        return other

    def preload(self) -> None:
        """Imports the SDK, which takes seconds that the first webhook should not wait."""
        import_module("label_studio_sdk.client")

    def get(self, path: str, type_: type[T], **params: Any) -> T:
        return self.decode(self.request("GET", path, params=params), type_)

    def decode(self, response: httpx.Response, type_: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content, type=type_)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise LabelStudioError(
                f"The reply from {self.url}{response.url.path} is not what Label Studio "
                f"sends: {error}. Check LABEL_STUDIO_URL."
            ) from None

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """Calls a path like `api/projects/1/`. Raises `LabelStudioError` unless it answers 2xx."""
        if method != "GET":
            self.before_change()
        send = partial(self._http.request, method, f"{self.url}/{path}", **arguments)
        with self._explained():
            response = send(headers=self.auth_headers())
            if response.status_code == 401:  # the access token may have run out on the way
                response = send(headers=self.auth_headers(refresh=True))
            waited = 0.0
            while response.status_code == 429:  # it was not carried out, so a POST is safe too
                pause = max(_seconds_until(response.headers.get("Retry-After", "")), 1)
                if (waited := waited + pause) > self._patience:
                    break
                time.sleep(pause)
                response = send(headers=self.auth_headers())
        if not response.is_success:
            refusal = self._refusal(response.status_code, _body(response), path)
            refusal.retry_after = _seconds_until(response.headers.get("Retry-After", ""))
            raise refusal
        return response

    def auth_headers(self, *, refresh: bool = False) -> dict[str, str]:
        """Returns the login, and first asks for an access token if that is needed."""
        from label_studio_sdk.core.api_error import ApiError

        with self._explained():
            try:
                return dict(self._sdk.get_auth_headers(refresh=refresh))
            except ApiError as error:
                status = 401 if error.status_code == 400 else error.status_code or 401
                raise self._refusal(status, error.body, "api/token/refresh/") from None
            except ValueError:
                raise LabelStudioError(
                    f"{self.url} did not answer the token request as Label Studio does. "
                    "Check that it runs, and LABEL_STUDIO_URL."
                ) from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:  # such as NaN, or text that is not Unicode
            raise InputError(f"That cannot be sent to Label Studio: {error}.") from None
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise LabelStudioError(
                f"Label Studio does not answer at {self.url}: {cause}. "
                "Check that it runs, and LABEL_STUDIO_URL."
            ) from None

    def _refusal(self, status: int, body: Any, path: str) -> LabelStudioError:
        detail = ""
        if isinstance(body, dict):
            detail = str(body.get("validation_errors") or body.get("detail") or "")
            detail = printable(detail.replace(self._api_key, "…")[:300])
        if status == 401 and not detail:  # Label Studio always says why
            message = (
                f"{self.url} asks for a login, but not as Label Studio. Check LABEL_STUDIO_URL."
            )
        elif status == 401:
            message = (
                f"Label Studio refuses LABEL_STUDIO_API_KEY: {detail.rstrip('.')}. Create a "
                "personal access token on its Account & Settings page."
            )
        elif 300 <= status < 400:
            message = f"{self.url} redirects elsewhere. Set LABEL_STUDIO_URL to the final address."
        else:
            message = f"Label Studio answers {status} to /{path}{': ' if detail else '.'}{detail}"
        return LabelStudioError(message, status)


def _seconds_until(retry_after: str) -> float:
    """Reads a Retry-After header, which holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except ValueError:
        return 0


def _body(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None
