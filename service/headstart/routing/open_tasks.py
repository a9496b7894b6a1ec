"""Reads a project's open tasks from Label Studio, a page at a time."""

from collections.abc import Collection, Iterator
from datetime import datetime

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import asdict

from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.tasks import Prediction, Task, decode_task, seconds
from headstart.progress import Progress, silent

_FIELDS = (
    "id,created_at,updated_at,annotations,was_cancelled,predictions,result,model_version,score"
)
_UNANNOTATED = reads.condition("total_annotations", "Number", "equal", 0)
_IS_LOCKED = reads.condition("locks", "Number", "greater", 0)
_HAS_DRAFT = reads.condition("draft_exists", "Boolean", "equal", True)


class OpenTask(Task, kw_only=True, gc=False):
    """A task that nobody has annotated. Its `annotations` are skips."""

    id: int
    created_at: datetime | None = None
    has_draft: bool = False  # anybody's

    @property
    def newest_prediction(self) -> Prediction | None:
        stored = (one for one in self.predictions or () if isinstance(one, Prediction))
        return max(stored, key=lambda one: (seconds(one.created_at), one.id or 0), default=None)


class _Created(Struct):
    id: int
    created_at: datetime | None = None


_decode_created = msgspec.json.Decoder(_Created).decode


def open_tasks(
    api: LabelStudio,
    project_id: int,
    ids: Collection[int] | None = None,
    *,
    since: float | None = None,
    progress: Progress = silent,
) -> Iterator[OpenTask]:
    """Yields the open tasks in order of id, with their stored predictions. No model is run.

    `ids` narrows them to those tasks, and `since` to the ones that changed after that time.
    Drafts are looked up after each page, so a task is as fresh as the moment it is yielded.
    """
    if ids is None:
        conditions = [_UNANNOTATED, *reads.changed_since(since)]
        pages = reads.pages(api, project_id, conditions, fields="all", include=_FIELDS)
    else:
        pages = reads.pages_by_id(api, project_id, Raw, ids, include=_FIELDS)
    done = 0
    for page in pages:
        listed = [_decode_created(raw) for raw in page.tasks]
        ends = {"min": listed[0].id, "max": listed[-1].id} if listed else None
        between = reads.condition("id", "Number", "in", ends)
        drafts = tasks_with_drafts(api, project_id, between) if listed else set()
        for known, raw in zip(listed, page.tasks, strict=True):
            task = decode_task(raw)
            # Label Studio's counter lags behind bulk actions.
            if all(annotation.was_cancelled for annotation in task.annotations or ()):
                yield OpenTask(**asdict(task) | asdict(known), has_draft=known.id in drafts)
        progress("Reading open tasks", done + len(listed), len(ids) if ids else done + page.total)
        done += len(listed)


def tasks_with_drafts(api: LabelStudio, project_id: int, *conditions: object) -> set[int]:
    """Asks by a filter, since a task's own list of drafts has only those of the token's user."""
    return _ids(api, project_id, _HAS_DRAFT, *conditions)


def locked_tasks(api: LabelStudio, project_id: int) -> set[int]:
    """Lists the tasks that Label All Tasks has served to someone. Only a filter shows that."""
    return _ids(api, project_id, _IS_LOCKED)


def _ids(api: LabelStudio, project_id: int, *conditions: object) -> set[int]:
    pages = reads.pages(api, project_id, conditions, include="id")
    return {_decode_created(raw).id for page in pages for raw in page.tasks}
