"""Label Studio's webhooks: reading one, and registering ours."""

from datetime import datetime
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct

from headstart.errors import InputError
from headstart.labelstudio.client import LabelStudio, LabelStudioError
from headstart.labelstudio.tasks import Annotation, Id, salvage_annotation

_SAVED = ("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED")
ACTIONS = (*_SAVED, "ANNOTATIONS_DELETED", "TASKS_DELETED")
MARK = "X-Headstart"  # a header by which our webhook is known after its address has changed
DISABLING_FAILURES = 50  # in a row, after which Label Studio switches a webhook off
IN_FLIGHT_SECONDS = 2.0  # Label Studio gives a webhook one second

# Label Studio sends up to 5,000 annotations in one webhook. Within these limits, reading one
# stays well under 1 GB. What a refused webhook announced is found by the next sweep.
LARGEST_BODY = 128 << 20
MOST_OBJECTS = 1_500_000
MOST_CHANGES = 100_000
LARGEST_COPY = 8 << 20  # of a prediction; a larger one is taken from the API alone

_NULL = Raw(b"null")


class PayloadMissing(InputError):
    def __init__(self) -> None:
        super().__init__(
            'A webhook came without its payload, so it names no task. Turn on "Send payload" in '
            "Label Studio under Settings > Webhooks, or run `headstart connect PROJECT_ID` again."
        )


class TooLarge(InputError):
    http_status = 413

    def __init__(self, what: str) -> None:
        super().__init__(
            f"This webhook {what}. Its changes are found when the project is next reconciled."
        )


class Change(NamedTuple):
    """What a webhook says has changed. A deleted annotation comes without its task."""

    task: int | None
    annotation: int | None = None
    hint: bytes | None = None


class Event(NamedTuple):
    project: int
    title: str
    changes: list[Change]
    identity: str | None = None  # when the project was created


class _Reference(Struct, gc=False):
    id: Id


class _Project(Struct):
    id: Annotated[int, Meta(ge=1, le=2**31 - 1)]
    title: str | None = None
    created_at: Annotated[str, Meta(pattern=r"^[ -~]{,64}$")] | None = None


class _Hint(Struct, gc=False):
    """What the API will not give later, or may have lost by then."""

    id: Id
    task: Id
    unique_id: str | None = None
    created_at: str | None = None
    parent_prediction: Id | None = None
    prediction: Raw = _NULL


class _Action(Struct):
    action: str


class _Body(Struct):
    project: _Project | None = None
    annotation: _Hint | list[_Hint] | None = None
    annotations: list[_Reference] | None = None
    tasks: list[_Reference] | None = None


_decode_action = msgspec.json.Decoder(_Action).decode
_decode_body = msgspec.json.Decoder(_Body).decode


def parse_webhook(data: bytes | bytearray) -> Event | None:
    """Reads a webhook, or returns None if it changes no score. The rest of the body is dropped: it
    holds the project's token and the login for its data."""
    if len(data) > MOST_OBJECTS and data.count(b"{") > MOST_OBJECTS:
        raise TooLarge(f"holds more than {MOST_OBJECTS:,} JSON objects")
    try:
        action = _decode_action(data).action
        if action not in ACTIONS:
            return None
        body = _decode_body(data)
    except RecursionError:
        raise TooLarge("is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"This is not a Label Studio webhook: {error}.") from None
    if body == _Body():
        raise PayloadMissing
    if body.project is None:
        raise InputError(f"The {action} webhook has no `project`.")
    lists = (body.annotation, body.annotations, body.tasks)
    if any(isinstance(named, list) and len(named) > MOST_CHANGES for named in lists):
        raise TooLarge(f"names more than {MOST_CHANGES:,} changes")
    title = (body.project.title or "")[:1000].replace("\0", "")
    return Event(body.project.id, title, _changes(action, body), body.project.created_at)


def _changes(action: str, body: _Body) -> list[Change]:
    if action in _SAVED and body.annotation is not None:
        hints = body.annotation if isinstance(body.annotation, list) else [body.annotation]
        return [Change(hint.task, hint.id, _kept(hint)) for hint in hints]
    if action == "ANNOTATIONS_DELETED" and body.annotations is not None:
        return [Change(None, annotation.id) for annotation in body.annotations]
    if action == "TASKS_DELETED" and body.tasks is not None:
        return [Change(task.id) for task in body.tasks]
    key = "annotation" if action in _SAVED else action.partition("_")[0].lower()
    raise InputError(f"The {action} webhook has no `{key}`.")


def _kept(hint: _Hint) -> bytes:
    if len(hint.prediction) > LARGEST_COPY:
        hint.prediction = _NULL
    return msgspec.json.encode(hint)


def read_hint(hint: bytes) -> Annotation:
    try:
        return salvage_annotation(msgspec.json.decode(hint))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return Annotation()  # belongs to no annotation: the task is scored without it


class Webhook(Struct):
    id: int
    url: str
    project: int | None = None
    headers: dict[str, str] | None = None
    is_active: bool = True
    send_payload: bool = True
    send_for_all_actions: bool = True
    actions: list[str] = []
    updated_at: datetime | None = None
    consecutive_failures: int | None = None  # versions up to 1.23 do not count them

    @property
    def disabled_for_failing(self) -> bool:
        return not self.is_active and (self.consecutive_failures or 0) >= DISABLING_FAILURES

    def has_secret(self, secret: str) -> bool:
        return f"Bearer {secret}" in (self.headers or {}).values()


def list_webhooks(api: LabelStudio, project: int | None = None) -> list[Webhook]:
    # Filtered here, since Label Studio's own filter answers 400 once the project is deleted.
    found = api.get("api/webhooks/", list[Webhook])
    return [webhook for webhook in found if project in (None, webhook.project)]


def own_webhooks(
    api: LabelStudio, project: int | None, url: str, installation: str
) -> list[Webhook]:
    return [
        webhook
        for webhook in list_webhooks(api, project)
        if webhook.url == url or (webhook.headers or {}).get(MARK) == installation
    ]


def add(api: LabelStudio, project: int, **fields: Any) -> None:
    """Creates a webhook. By default it is sent for all actions, with its payload."""
    api.request("POST", "api/webhooks/", json=fields | {"project": project})


def change(api: LabelStudio, webhook: Webhook, **fields: Any) -> None:
    # A PATCH without `actions` would clear them.
    api.request("PATCH", f"api/webhooks/{webhook.id}/", json={"actions": webhook.actions} | fields)


def remove(api: LabelStudio, webhook: Webhook) -> None:
    api.request("DELETE", f"api/webhooks/{webhook.id}/")


def signed(webhook: Webhook | None, secret: str) -> dict[str, str]:
    headers = (webhook and webhook.headers) or {}
    others = {name: value for name, value in headers.items() if name.lower() != "authorization"}
    return others | {"Authorization": f"Bearer {secret}"}


def register(api: LabelStudio, project: int, url: str, secret: str, installation: str) -> None:
    """Creates our webhook, or brings it up to date. The project's other webhooks stay."""
    ours = next(iter(own_webhooks(api, project, url, installation)), None)
    wanted: dict[str, Any] = {
        "url": url,
        "headers": signed(ours, secret) | {MARK: installation},
        "actions": ACTIONS,
        "send_for_all_actions": False,
        "send_payload": True,
        "is_active": True,
    }
    try:
        if ours:
            change(api, ours, **wanted)
        else:
            add(api, project, **wanted)
    except LabelStudioError as error:
        if error.refuses_local_address:
            raise InputError(
                f"Label Studio refuses to send webhooks to the local address {url}. Start Label "
                "Studio with SSRF_PROTECTION_ENABLED=false, or set HEADSTART_PUBLIC_URL to a "
                "public address."
            ) from None
        if error.status in (400, 403):
            raise InputError(
                f"Label Studio refuses the webhook address {url}. Set HEADSTART_PUBLIC_URL to one "
                f"that it can resolve, with a dot in the host's name. "
                + str(error).replace(secret, "…")
            ) from None
        raise
