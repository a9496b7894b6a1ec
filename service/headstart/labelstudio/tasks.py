"""Tasks as exports, webhooks and the API give them, with the fields that Headstart reads."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from headstart.scoring.limits import MOST_TASK_BYTES
from headstart.scoring.results import Result

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Prediction(Struct, gc=False, omit_defaults=True):
    id: Id | None = None
    model_version: str | int | float | None = None
    score: float | None = None
    created_at: datetime | None = None
    result: tuple[Result, ...] | None = None
    error: str | None = field(default=None, name="headstart_error")  # why it cannot be read

    @property
    def version(self) -> str:
        return "" if self.model_version is None else str(self.model_version)


class User(Struct, gc=False):
    id: Id | None = None
    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None

    @property
    def name(self) -> str:
        return f"{self.first_name or ''} {self.last_name or ''}".strip() or self.email or ""


class Annotation(Struct, gc=False, omit_defaults=True):
    id: Id | None = None
    unique_id: str | None = None
    result: tuple[Result, ...] | None = None
    was_cancelled: bool | None = False
    completed_by: Id | str | User | None = None
    lead_time: float | None = None
    created_at: datetime | None = None
    draft_created_at: datetime | None = None
    parent_annotation: Id | None = None
    parent_prediction: Id | None = None
    prediction: Prediction | None = None
    """Label Studio's copy of *a* prediction at the time of submitting; `{}` if it took none."""
    paired: Prediction | None = field(default=None, name="headstart_paired")
    """The prediction that the service found for it earlier."""
    error: str | None = field(default=None, name="headstart_error")  # why it cannot be read

    @property
    def copy(self) -> Prediction | None:
        copy = self.prediction
        return copy if copy and (copy.id is not None or copy.result is not None) else None


class Draft(Struct, gc=False):
    """Only whether a task has any is read."""


class Task(Struct, gc=False):
    id: Id | None = None
    annotations: tuple[Annotation, ...] | None = None
    predictions: tuple[Prediction | Id, ...] | None = None  # the Export button gives only ids
    updated_at: datetime | None = None
    withheld: tuple[Prediction, ...] = field(default=(), name="headstart_withheld")
    """Predictions that the gateway recorded, and that no labeler can have opened."""
    drafts: tuple[Draft | Id, ...] | None = ()


class _Entry(Struct):
    id: Id | None = None
    was_cancelled: bool | None = False


class _Outline(Struct):
    """What is read of a task that is too large."""

    id: Id | None = None
    annotations: list[_Entry] | None = None
    updated_at: datetime | None = None


_decode = msgspec.json.Decoder(Task, strict=False).decode
_ESCAPE = re.compile(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
Part = TypeVar("Part", Prediction, Annotation)


def decode_task(raw: msgspec.Raw | bytes | memoryview) -> Task:
    """Decodes a task. A broken annotation or prediction gets an `error`, and the rest is read.

    Raises `msgspec.DecodeError` if it is no task at all.
    """
    if len(raw) > MOST_TASK_BYTES:
        return _too_large(msgspec.json.decode(raw, type=_Outline, strict=False))
    try:
        return _decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        task = decode_leniently(raw)
    if not isinstance(task, dict):
        raise msgspec.DecodeError("it is not a JSON object")
    return Task(
        convert(task.get("id"), Id),
        tuple(map(salvage_annotation, _as_list(task.get("annotations")))),
        tuple(map(_salvage_prediction, _as_list(task.get("predictions")))),
        convert(task.get("updated_at"), datetime),
        drafts=tuple(Draft() for _ in _as_list(task.get("drafts"))),
    )


def decode_leniently(raw: msgspec.Raw | bytes | memoryview) -> Any:
    """Decodes what Python and browsers write but JSON forbids. NaN and numbers too large to hold
    become null, and half of an emoji becomes the replacement character."""
    try:
        text = _ESCAPE.sub(lambda escape: escape[1] or "\ufffd", str(raw, "utf-8"))
        return json.loads(
            text,
            parse_constant=lambda _: None,
            parse_int=lambda digits: int(digits) if len(digits) < 300 else None,
        )
    except UnicodeError:
        raise msgspec.DecodeError("it has text that is not UTF-8; save it as UTF-8") from None
    except RecursionError:
        raise msgspec.DecodeError("it is nested more than 500 levels deep") from None
    except ValueError as error:
        raise msgspec.DecodeError(str(error)) from None


def _too_large(task: _Outline) -> Task:
    cause = f"it is past the limit of {MOST_TASK_BYTES:,} bytes in a task"
    annotations = tuple(
        Annotation(entry.id, was_cancelled=entry.was_cancelled, error=cause)
        for entry in task.annotations or ()
    )
    return Task(task.id, annotations, (), task.updated_at)


def _as_list(entries: Any) -> list[Any]:
    return entries if isinstance(entries, list) else [entries] if entries else []


def salvage_annotation(entry: Any) -> Annotation:
    if not isinstance(entry, dict):
        return Annotation(error="the annotation is not a JSON object")
    annotation = _salvage(entry | {"prediction": None}, Annotation)
    if isinstance(entry.get("prediction"), dict):
        annotation.prediction = _salvage(entry["prediction"], Prediction)
    return annotation


def _salvage_prediction(entry: Any) -> Prediction | int:
    if isinstance(entry, dict):
        return _salvage(entry, Prediction)
    known: int | None = convert(entry, Id)
    return Prediction(error="it is not a JSON object") if known is None else known


def _salvage(entry: dict[str, Any], type_: type[Part]) -> Part:
    """Keeps the fields that can be read: even a broken annotation has an id, or was skipped."""
    try:
        return msgspec.convert(entry, type_, strict=False)
    except msgspec.ValidationError as error:
        sound = {key: value for key, value in entry.items() if convert({key: value}, type_)}
        return msgspec.convert(sound | {"headstart_error": str(error)}, type_, strict=False)


def convert(value: Any, type_: Any) -> Any:
    """Converts decoded JSON to a type, or gives None if it is not of that type."""
    try:
        return msgspec.convert(value, type_, strict=False)
    except msgspec.ValidationError:
        return None


def seconds(moment: datetime | None) -> float:
    """Converts a time to seconds since 1970. A missing one is 0, and one with no zone is UTC."""
    if moment is None:
        return 0.0
    since = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return since if 0 < since < _LAST_SECOND else 0.0  # an absurd time is as good as none
