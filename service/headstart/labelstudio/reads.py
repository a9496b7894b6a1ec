"""Reads that neither run a project's model nor lock Label Studio's database.

`GET /api/tasks/ID` asks the ML backend for a prediction, and on SQLite an export makes labelers'
submits fail. The task list with `review=true` does neither.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from headstart.labelstudio.client import LabelStudio, LabelStudioError, ignoring
from headstart.labelstudio.config import Controls, parse_controls
from headstart.labelstudio.tasks import Task, User, decode_task, seconds
from headstart.progress import Progress

LISTED_AT_ONCE = 1000
FETCHED_AT_ONCE = 200

# `include` also filters the fields inside annotations. Leaving out the rest halves the time, and
# keeps the tasks' data in Label Studio.
_SCORED_FIELDS = (
    "id,updated_at,annotations,predictions,result,created_at,draft_created_at,lead_time,"
    "was_cancelled,completed_by,parent_prediction,parent_annotation,model_version,score,"
    "total_predictions"
)

T = TypeVar("T")
Fields = TypeVar("Fields", bound=Struct)


class ProjectInfo(Struct):
    id: int
    title: str | None = None
    created_at: str | None = None
    label_config: str | None = None
    task_number: int | None = None
    show_collab_predictions: bool = True  # "Use predictions to prelabel tasks"
    model_version: str | None = None

    @property
    def controls(self) -> Controls | None:
        """Its controls, or None where they are not known, as with a Repeater."""
        try:
            controls = parse_controls(self.label_config or "")
        except ValueError:
            return None
        return controls if controls and controls.names else None


class Listed(Struct):
    id: int
    updated_at: datetime | None = None
    created_at: datetime | None = None
    annotators: list[Any] | None = None
    total_annotations: int | None = None
    cancelled_annotations: int | None = None
    total_predictions: int | None = None

    @property
    def stamp(self) -> tuple[float, int]:
        """What changes when the task does. Bulk changes to predictions leave `updated_at` alone."""
        return seconds(self.updated_at), self.total_predictions or 0

    @property
    def may_be_annotated(self) -> bool:
        # The counters lag behind bulk actions, and `annotators` leaves out deleted users.
        return bool(self.annotators or self.cancelled_annotations or self.total_annotations != 0)


class TaskPage(Struct, Generic[T]):
    total: int
    tasks: list[T]
    total_predictions: int = 0


class StaticVersion(Struct):
    model_version: str | None = None


class BackendTitle(Struct):
    title: str | None = None


class Models(Struct):
    static: list[StaticVersion]  # the one with the newest prediction first
    live: list[BackendTitle] | None = None


class _Made(Struct):
    updated_at: datetime | None = None
    updated_by: Any = None  # imports and bulk actions leave it empty


class _Annotated(Struct):
    annotations: list[_Made] = []


class _OfProject(Struct):
    project: int | None = None


_decode_listed = msgspec.json.Decoder(Listed).decode


def project_info(api: LabelStudio, project: int) -> ProjectInfo:
    fields = ",".join(ProjectInfo.__struct_fields__)  # spares it counting the annotations
    with ignoring(404):
        return api.get(f"api/projects/{project}/", ProjectInfo, include=fields)
    raise LabelStudioError(
        f"Label Studio at {api.url} has no project {project}. A project's id is the number "
        "after /projects/ in its address.",
        404,
    )


def has_project(api: LabelStudio, project: int, identity: str | None) -> bool:
    """Tells whether a project is still there, and not another under its id."""
    with ignoring(404):
        return is_same_project(identity, project_info(api, project).created_at)
    return False


def people(api: LabelStudio) -> dict[int, str] | None:
    """Fetches users' names by their ids, or None if the token may not list them."""
    try:
        users = api.get("api/users/", list[User])
    except LabelStudioError:
        return None
    return {user.id: user.name for user in users if user.id is not None and user.name}


def newest_change(api: LabelStudio, project: int) -> TaskPage[Listed]:
    """Fetches the number of tasks, and the one that changed last."""
    query = {"ordering": ["-tasks:updated_at"]}
    page = _task_list(api, project, Listed, query, page_size=1, include="id,updated_at")
    if not page.tasks and project_info(api, project).task_number:
        raise LabelStudioError("Label Studio sent an empty list of a project that has tasks.")
    return page


def last_submit(api: LabelStudio, project: int) -> float:
    """Gives when a labeler last saved an annotation on one of the tasks that changed last, or 0."""
    query = {"ordering": ["-tasks:updated_at"]}
    fields = ",".join(("annotations", *_Made.__struct_fields__))
    page = _task_list(api, project, _Annotated, query, fields="all", include=fields)
    made = [annotation for task in page.tasks for annotation in task.annotations]
    return max((seconds(one.updated_at) for one in made if one.updated_by), default=0)


def model_versions(api: LabelStudio, project: int) -> Models:
    """Fetches the project's model versions. Unlike `api/ml`, this calls no backend."""
    path = f"api/projects/{project}/model-versions/"
    return api.get(path, Models, extended="true", include_live_models="true")


def list_tasks(
    api: LabelStudio, project: int, type_: type[Fields], after: int, since: float | None = None
) -> TaskPage[Fields]:
    """Lists the tasks after an id, with the fields of `type_`. Page numbers would shift when a task
    is deleted."""
    query = _after(after, changed_since(since))
    fields = ",".join(type_.__struct_fields__)
    return _task_list(api, project, type_, query, page_size=LISTED_AT_ONCE, include=fields)


def pages(
    api: LabelStudio,
    project: int,
    conditions: Sequence[object],
    page_size: int | None = None,
    **params: object,
) -> Iterator[TaskPage[Raw]]:
    """Fetches the tasks that fit the conditions, by id. A page's `total` is what was still left."""
    after, size = 0, page_size or FETCHED_AT_ONCE
    while True:
        query = _after(after, conditions)
        page = _task_list(api, project, Raw, query, page_size=size, **params)
        yield page
        if not 0 < len(page.tasks) < page.total:
            return
        after = _decode_listed(page.tasks[-1]).id


def untouched_tasks(api: LabelStudio, project: int, progress: Progress) -> dict[int, bool]:
    """Lists the tasks with no annotation, skip or draft, and whether each has a prediction."""
    conditions = [
        condition("total_annotations", "Number", "equal", 0),
        condition("cancelled_annotations", "Number", "equal", 0),
        condition("draft_exists", "Boolean", "equal", False),
    ]
    found: dict[int, bool] = {}
    for page in pages(api, project, conditions, LISTED_AT_ONCE, include="id,total_predictions"):
        progress("Listing open tasks", len(found), len(found) + page.total)
        found |= {task.id: task.total_predictions != 0 for task in map(_decode_listed, page.tasks)}
    return found


def pages_by_id(
    api: LabelStudio, project: int, type_: type[T], ids: Collection[int], **params: object
) -> Iterator[TaskPage[T]]:
    """Fetches tasks with their annotations and predictions. Deleted tasks are absent."""
    waiting, at_once = sorted(ids), FETCHED_AT_ONCE
    while batch := waiting[:at_once]:
        query, size = selection(batch), len(batch)
        page = _task_list(api, project, type_, query, page_size=size, fields="all", **params)
        if 0 < len(page.tasks) < min(page.total, size):
            at_once = len(page.tasks)  # TASK_API_PAGE_SIZE_MAX cuts a page short, silently
        else:
            yield page
            del waiting[:size]


def tasks_by_id(
    api: LabelStudio, project: int, type_: type[T], ids: Collection[int], **params: object
) -> Iterator[T]:
    for page in pages_by_id(api, project, type_, ids, **params):
        yield from page.tasks


def fetch_listed(api: LabelStudio, project: int, ids: Collection[int]) -> list[tuple[Listed, Task]]:
    """Fetches each task in two forms: as a sweep lists it, and as it is scored."""
    fetched = tasks_by_id(api, project, Raw, ids, include=_SCORED_FIELDS)
    decoded = ((_decode_listed(raw), decode_task(raw)) for raw in fetched)
    tasks = [(listed, task) for listed, task in decoded if listed.id in ids]
    if any(task.annotations is None for _, task in tasks):
        raise LabelStudioError("Label Studio sent a task without its list of annotations.")
    return tasks


def has_annotations(api: LabelStudio, project: int, task: int) -> bool:
    """Asks another route about a task that the list left out. Its id may be reused by now."""
    with ignoring(403, 404):
        annotations = api.get(f"api/tasks/{task}/annotations/", list[_OfProject])
        return any(annotation.project in (project, None) for annotation in annotations)
    return False


def condition(column: str, type_: str, operator: str, value: object) -> dict[str, object]:
    """Makes an item of the data manager's filters."""
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": type_, "value": value}


def changed_since(since: float | None) -> list[dict[str, object]]:
    """Makes the filter for tasks that changed after a time, if there is one."""
    if since is None:
        return []
    # Label Studio answers 500 to any other form of the time.
    moment = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return [condition("updated_at", "Datetime", "greater", moment)]


def _after(task: int, conditions: Sequence[object]) -> dict[str, object]:
    items = [condition("id", "Number", "greater", task), *conditions]
    return {"filters": {"conjunction": "and", "items": items}, "ordering": ["tasks:id"]}


def selection(ids: Collection[int]) -> dict[str, object]:
    """Makes a query for these tasks. With no ids, it would mean the whole project."""
    return {"selectedItems": {"all": False, "included": sorted(ids)}}


def _task_list(
    api: LabelStudio, project: int, type_: type[T], query: object, **params: object
) -> TaskPage[T]:
    return api.get(
        "api/tasks/",
        TaskPage[type_],  # type: ignore[valid-type]
        project=project,
        review="true",
        resolve_uri="false",
        query=msgspec.json.encode(query).decode(),
        **params,
    )


def is_same_project(identity: str | None, other: str | None) -> bool:
    """Compares two projects' times of creation, in any time zone. An unknown one fits any."""
    if not identity or not other or identity == other:
        return True
    try:
        return datetime.fromisoformat(identity) == datetime.fromisoformat(other)
    except ValueError:
        return False
