"""Reads a project's open tasks from Label Studio, a page at a time."""

from collections.abc import Collection, Iterable, Iterator

import msgspec
from msgspec import Raw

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
_decode_listed = msgspec.json.Decoder(reads.Listed).decode


def open_tasks(
    api: LabelStudio,
    project_id: int,
    ids: Collection[int] | None = None,
    progress: Progress = silent,
) -> Iterator[tuple[int, Task]]:
    """Yields the tasks with no annotation or skip by id, with their stored predictions.

    `ids` narrows them to those tasks. No model is run.
    """
    if ids is None:
        pages = reads.pages(api, project_id, [_UNANNOTATED], fields="all", include=_FIELDS)
    else:
        pages = reads.pages_by_id(api, project_id, Raw, ids, include=_FIELDS)
    done = 0
    for page in pages:
        # Label Studio's counter lags behind bulk actions.
        yield from ((t.id or 0, t) for t in map(decode_task, page.tasks) if not t.annotations)
        total, done = len(ids) if ids else done + page.total, done + len(page.tasks)
        progress("Reading open tasks", done, total)


def newest_prediction(predictions: Iterable[Prediction | int] | None) -> Prediction | None:
    stored = (one for one in predictions or () if isinstance(one, Prediction))
    return max(stored, key=lambda one: (seconds(one.created_at), one.id or 0), default=None)


def tasks_with_drafts(api: LabelStudio, project_id: int) -> set[int]:
    """Asks by a filter, since a task's own list of drafts has only those of the token's user."""
    return _ids(api, project_id, _HAS_DRAFT)


def locked_tasks(api: LabelStudio, project_id: int) -> set[int]:
    """Lists the tasks that Label All Tasks has served to someone. Only a filter shows that."""
    return _ids(api, project_id, _IS_LOCKED)


def _ids(api: LabelStudio, project_id: int, condition: object) -> set[int]:
    pages = reads.pages(api, project_id, [condition], include="id")
    return {_decode_listed(raw).id for page in pages for raw in page.tasks}
