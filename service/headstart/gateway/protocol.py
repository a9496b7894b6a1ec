"""The bodies that Label Studio and an ML backend exchange, for one who stands between them.

They are read with `json`, as both ends do, since a model's reply may hold NaN.
"""

import json
import secrets
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from headstart.errors import InputError
from headstart.labelstudio.annotating import is_accepted
from headstart.labelstudio.backend import Reply
from headstart.labelstudio.tasks import Id, Prediction, decode_task, seconds
from headstart.text import Json


class _Labeled(Struct):
    created_at: datetime | None = None
    was_cancelled: bool | None = False


class AskedTask(Struct):
    id: Id
    created_at: datetime | None = None
    annotations: list[_Labeled] | None = None
    predictions: list[Any] | None = None

    @property
    def created_ms(self) -> int:
        return milliseconds(self.created_at)

    @property
    def labeled_at(self) -> float | None:
        """When its newest annotation was made. Skips do not count."""
        times = [seconds(a.created_at) for a in self.annotations or () if not a.was_cancelled]
        return max(times, default=None)


class _Params(Struct):
    context: Any = None


class _Predict(Struct):
    tasks: list[AskedTask]
    params: _Params | None = None


class PredictRequest(NamedTuple):
    """A request to `/predict`."""

    body: Json
    tasks: list[AskedTask]
    interactive: bool  # from a smart tool; Label Studio stores nothing of the answer

    def only(self, positions: Collection[int]) -> bytes:
        return encode(self.body | {"tasks": [self.body["tasks"][at] for at in positions]})


class PredictReply(NamedTuple):
    """A reply from `/predict`."""

    body: Json
    slots: list[Any] | None  # one for each task; None if the reply fails, or fits no tasks
    left_some_out: bool  # it has fewer results than tasks, and nobody can tell whose they are
    version: Any  # what Label Studio gives a prediction that names none

    def is_sound(self, position: int) -> bool:
        """Tells whether a task's slot is empty or holds predictions, and is not mere junk."""
        slot = self.slots[position] if self.slots else None
        made = predictions_in(slot)
        return slot == [] or (bool(made) and all(isinstance(one["result"], list) for one in made))

    def versioned(self, position: int) -> list[Json]:
        """Returns a task's predictions with their versions, or an empty one if it has none."""
        assert self.slots is not None
        made = predictions_in(self.slots[position]) or [{"result": []}]
        return [{"model_version": self.version} | one for one in made]


def milliseconds(created_at: datetime | None) -> int:
    """Converts a task's time of creation, which tells it from a deleted one with the same id."""
    return round(seconds(created_at) * 1000)


def encode(body: Json) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def read_object(data: bytes) -> Json | None:
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None


def read_asked(data: bytes) -> PredictRequest:
    body = read_object(data) or {}
    try:
        known = msgspec.convert(body, _Predict)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"This is not a request for predictions: {error}.") from None
    return PredictRequest(
        body, known.tasks, bool(known.params and known.params.context is not None)
    )


def read_predicted(reply: Reply, tasks: int, setup_name: Any) -> PredictReply:
    """Reads a backend's reply. Some backends leave out the tasks on which they found nothing."""
    body = (read_object(reply.body) if reply.status < 400 else None) or {}
    results, version = body.get("results"), body.get("model_version", setup_name)
    if not isinstance(results, list):
        return PredictReply(body, None, False, version)
    slots = [slot or [] for slot in results or [None] * tasks]
    return PredictReply(body, slots if len(slots) == tasks else None, len(slots) < tasks, version)


def as_prediction(prediction: Json) -> Prediction:
    """Reads a prediction as scoring does. One that cannot be read has an `error`."""
    (read,) = decode_task(encode({"predictions": [prediction]})).predictions or ()
    assert isinstance(read, Prediction)
    return read


def predictions_in(slot: Any) -> list[Json]:
    """Returns the predictions that Label Studio would store. A slot holds one, or a list."""
    several = slot if isinstance(slot, list) else [slot]
    return [one for one in several if isinstance(one, dict) and "result" in one]


def give_ids(prediction: Json) -> None:
    """Gives each result that lacks an id one of its own, as the editor would. Ids that are there
    stay: they bind a shape to its labels, and relations name them."""
    results, own = prediction["result"], secrets.token_hex(6)
    for number, result in enumerate(results if isinstance(results, list) else ()):
        lacks_one = isinstance(result, dict) and result.get("id") in (None, "")
        if lacks_one and result.get("type") != "relation":
            result["id"] = f"{own}-{number}"


def without_tasks(data: bytes, hidden: Collection[int]) -> bytes | None:
    """Takes the hidden tasks and their labels out of a training event. None if nothing is left.

    Accepted predictions go too: a model learns nothing from its own answers.
    """
    event = read_object(data)
    if event is None:
        raise InputError("A training event must be a JSON object.")

    task_keys = {"annotation": "task", "task": "id"}
    if "action" not in event:
        task_keys["annotations"] = "id"  # the older `/train` sends whole tasks by this name
    changed = False
    for part, key in task_keys.items():
        entries = event.get(part)
        entries = entries if isinstance(entries, list) else [entries]
        others = [
            entry
            for entry in entries
            if _number(entry, key) not in hidden and not is_accepted(entry)
        ]
        if len(others) < len(entries):
            if not others:
                return None
            event[part], changed = others, True
    return encode(event) if changed else data


def automatic_action(data: bytes) -> Any:
    """Reads an event's action. None for a call to train that only a person can have made."""
    event = read_object(data) or {}
    action, project = event.get("action"), event.get("project")
    on_submit = isinstance(project, dict) and project.get("min_annotations_to_start_training")
    return action if on_submit or action != "START_TRAINING" else None


def _number(entry: Any, key: str) -> int | None:
    found = entry.get(key) if isinstance(entry, dict) else None
    return found if isinstance(found, int) else None
