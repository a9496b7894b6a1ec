"""Makes annotations from predictions, tells them from people's, and removes them."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any
from uuid import uuid4

from msgspec import Struct

from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudio, ignoring
from headstart.labelstudio.tasks import seconds
from headstart.text import Json

NOTE = "Accepted by Headstart"  # on each region; the editor shows it, and a filter finds it
MADE_FROM_PREDICTION = "prediction"  # Label Studio's own value of `last_action` for this
_FIELDS = (
    "id,annotations,predictions,result,parent_prediction,last_action,lead_time,created_at,"
    "updated_at"
)


class Saved(Struct):
    """An annotation, a draft or a prediction, with its results as they are stored."""

    id: int
    result: list[Json] | None = None
    parent_prediction: int | None = None
    last_action: str | None = None
    lead_time: float | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None

    @property
    def is_edited(self) -> bool:
        return (
            self.lead_time is not None or seconds(self.updated_at) > seconds(self.created_at) + 0.01
        )


class SavedTask(Struct):
    id: int
    annotations: list[Saved]
    predictions: list[Saved]

    def made_from(self, prediction: int) -> list[Saved]:
        """Lists the annotations that `accept_prediction` made. A deleted parent leaves none."""
        ours = (one for one in self.annotations if one.last_action == MADE_FROM_PREDICTION)
        return [one for one in ours if one.parent_prediction in (prediction, None)]


def saved_tasks(api: LabelStudio, project: int, ids: Collection[int]) -> Iterator[SavedTask]:
    return reads.tasks_by_id(api, project, SavedTask, ids, include=_FIELDS)


def accept_prediction(api: LabelStudio, task: int, prediction: Saved) -> None:
    """Posts one annotation. The bulk action would take every prediction of a version, and could
    not be told from a person's use of it."""
    body = {
        "result": [_with_note(result) for result in prediction.result or ()],
        "parent_prediction": prediction.id,
        "last_action": MADE_FROM_PREDICTION,
        "unique_id": str(uuid4()),
    }
    # On a locked SQLite, Label Studio repeats a request by itself, even one that it has saved. The
    # `unique_id` makes it refuse the second annotation.
    with ignoring(409):
        api.request("POST", f"api/tasks/{task}/annotations/", json=body)


def delete_annotation(api: LabelStudio, annotation: int) -> None:
    with ignoring(404):  # as when Label Studio repeats the request
        api.request("DELETE", f"api/annotations/{annotation}/")


def last_draft_time(api: LabelStudio, task: int) -> float:
    """Tells when anybody last saved a draft of the task, or 0."""
    drafts = api.get(f"api/tasks/{task}/drafts", list[Saved])
    return max((seconds(draft.updated_at) for draft in drafts), default=0)


def is_accepted(annotation: Any) -> bool:
    """Tells an annotation in an event that was made from a prediction, and not edited since."""
    made = isinstance(annotation, dict) and annotation.get("last_action") == MADE_FROM_PREDICTION
    return made and annotation.get("lead_time") is None


def _with_note(result: Json) -> Json:
    meta = result["meta"] if isinstance(result.get("meta"), dict) else {}
    return result | {"meta": meta | {"text": [NOTE]}}
