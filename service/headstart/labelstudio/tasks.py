"""Tasks as exports, webhooks and the API give them, with the fields that Headstart reads."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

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


class Task(Struct, gc=False):
    id: Id | None = None
    annotations: tuple[Annotation, ...] | None = None
    predictions: tuple[Prediction | Id, ...] | None = None  # the Export button gives only ids
    updated_at: datetime | None = None


class _LooseTask(Struct):
    id: Id | None = None
    annotations: list[Any] | None = None
    predictions: list[Any] | None = None
    updated_at: Any = None


_decode = msgspec.json.Decoder(Task, strict=False).decode
_decode_loosely = msgspec.json.Decoder(_LooseTask, strict=False).decode
Part = TypeVar("Part", Prediction, Annotation)


def decode_task(raw: msgspec.Raw | bytes) -> Task:
    """A broken annotation or prediction gets an `error`, and the rest of the task is read.

    Raises `msgspec.DecodeError` if it is no task at all.
    """
    try:
        return _decode(raw)
    except msgspec.ValidationError:
        task = _decode_loosely(raw)
    return Task(
        task.id,
        tuple(map(salvage_annotation, task.annotations or ())),
        tuple(_salvage_prediction(prediction) for prediction in task.predictions or ()),
        _convert(task.updated_at, datetime),
    )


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
    known: int | None = _convert(entry, Id)
    return Prediction(error="it is not a JSON object") if known is None else known


def _salvage(entry: dict[str, Any], type_: type[Part]) -> Part:
    """Keeps the fields that can be read: even a broken annotation has an id, or was skipped."""
    try:
        return msgspec.convert(entry, type_, strict=False)
    except msgspec.ValidationError as error:
        sound = {key: value for key, value in entry.items() if _convert({key: value}, type_)}
        return msgspec.convert(sound | {"headstart_error": str(error)}, type_, strict=False)


def _convert(value: Any, type_: Any) -> Any:
    try:
        return msgspec.convert(value, type_, strict=False)
    except msgspec.ValidationError:
        return None


def seconds(moment: datetime | None) -> float:
    """Since 1970. A missing time is the earliest, and one with no zone is UTC."""
    if moment is None:
        return 0.0
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
