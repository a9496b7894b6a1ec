"""Reads whole tasks, makes a project for their copies, and deletes them."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudio, ignoring
from headstart.labelstudio.tasks import User
from headstart.text import Json

_MEDIA_TAGS = ("Image", "Video", "Audio", "AudioPlus", "Pdf")


class ProjectSetup(reads.ProjectInfo, kw_only=True):
    label_config: str = ""
    parsed_label_config: Json | None = None
    expert_instruction: str | None = None
    workspace: int | None = None  # only in Enterprise

    @property
    def labels(self) -> set[str]:
        """The labels and choices that its config spells out, each by its alias if it has one."""
        controls = (self.parsed_label_config or {}).values()
        return {label for control in controls for label in control.get("labels") or ()}

    @property
    def lists_all_labels(self) -> bool:
        """False where labels come from the tasks or from a service."""
        controls = (self.parsed_label_config or {}).values()
        dynamic = any(one.get("dynamic_labels") for one in controls)
        return bool(self.labels) and not dynamic and not any("$" in one for one in self.labels)

    @property
    def inputs(self) -> list[Any]:
        """The tags that its controls label."""
        controls = (self.parsed_label_config or {}).values()
        return [shown for control in controls for shown in control.get("inputs", [])]

    @property
    def media_fields(self) -> dict[str, str]:
        """The tag that shows each field of a task's data which holds files."""
        return {
            shown.get("value") or shown.get("valueList"): shown["type"]
            for shown in self.inputs
            if shown.get("type") in _MEDIA_TAGS or shown.get("valueType") == "url"
        }


class TaskData(Struct, gc=False):
    """A task with its data, and without its labels."""

    id: int
    data: Json = {}
    meta: Json | None = None
    annotators: list[Any] | None = None
    total_annotations: int | None = None
    cancelled_annotations: int | None = None
    total_predictions: int | None = None

    @property
    def finished(self) -> bool:
        # The counters lag behind bulk actions, and `annotators` also holds those who skipped.
        submitters = len(self.annotators or ()) - (self.cancelled_annotations or 0)
        return bool(self.total_annotations) or submitters > 0

    def episode(self, field: str | None) -> str | None:
        value = self.data.get(field or "", (self.meta or {}).get(field or ""))
        return None if value is None else str(value).strip() or None


class Submitted(Struct):
    """An annotation, with its results exactly as they were saved."""

    id: int
    result: list[Json] | None = None
    completed_by: int | User | None = None
    updated_by: int | None = None
    was_cancelled: bool | None = False
    parent_prediction: int | None = None
    parent_annotation: int | None = None
    last_action: str | None = None  # Enterprise's reviews set these two
    last_created_by: int | None = None

    @property
    def author(self) -> int | None:
        return self.completed_by.id if isinstance(self.completed_by, User) else self.completed_by

    @property
    def rejected(self) -> bool:
        return self.last_action == "rejected"

    @property
    def reviewer(self) -> int | None:
        """Someone other than its author who accepted it as it now is, with or without a fix."""
        accepted = self.last_action in ("accepted", "fixed_and_accepted")
        return self.last_created_by if accepted and self.last_created_by != self.author else None


class WholeTask(Struct):
    id: int
    data: Json = {}
    annotations: list[Submitted] = []
    predictions: list[Json] = []
    created_at: datetime | None = None

    @property
    def finished(self) -> list[Submitted]:
        return sorted((a for a in self.annotations if not a.was_cancelled), key=lambda a: a.id)


def project_setup(api: LabelStudio, project: int) -> ProjectSetup:
    return api.get(f"api/projects/{project}/", ProjectSetup)


def entries(api: LabelStudio, project: int) -> Iterator[tuple[TaskData, int]]:
    """Yields each task, with the number of tasks."""
    after, total = 0, 0
    while True:
        page = reads.list_tasks(api, project, TaskData, after)
        total = total or page.total
        yield from ((entry, total) for entry in page.tasks)
        if page.total <= len(page.tasks) or not page.tasks:
            return
        after = page.tasks[-1].id


def whole_tasks(api: LabelStudio, project: int, ids: Collection[int]) -> dict[int, WholeTask]:
    """Fetches tasks with their data and labels. Deleted tasks are absent."""
    return {task.id: task for task in reads.tasks_by_id(api, project, WholeTask, ids)}


def create_project(api: LabelStudio, **settings: Any) -> ProjectSetup:
    return api.decode(api.request("POST", "api/projects/", json=settings), ProjectSetup)


def delete_project(api: LabelStudio, project: int) -> None:
    api.request("DELETE", f"api/projects/{project}/")


def is_deleted(api: LabelStudio, task: int) -> bool:
    """Confirms by another route that a task which the list left out is gone."""
    with ignoring(404):
        api.request("GET", f"api/tasks/{task}/annotations/")
        return False
    return True


def delete_tasks(api: LabelStudio, project: int, ids: Collection[int]) -> None:
    """Spares those with a draft. The task list shows only the drafts of the token's owner."""
    if ids:
        no_draft = [reads.condition("draft_exists", "Boolean", "equal", False)]
        query = reads.selection(ids) | {"filters": {"conjunction": "and", "items": no_draft}}
        params = {"id": "delete_tasks", "project": project}
        api.request("POST", "api/dm/actions/", json=query, params=params)


def addresses(data: Json, fields: Collection[str]) -> list[tuple[str, str]]:
    """Gives the field and the address of each file that a task shows."""
    values = [(field, data.get(field)) for field in fields]
    return [
        (field, address)
        for field, value in values
        for address in (value if isinstance(value, list) else [value])
        if isinstance(address, str) and address
    ]


def all_addresses(data: Json) -> set[str]:
    """Lists every text of a task's data, since any may be a file's address."""
    return {address for _, address in addresses(data, data)}


def with_addresses(data: Json, new: dict[str, str]) -> Json:
    """Gives the same data, with each address that `new` knows replaced."""

    def swap(value: Any) -> Any:
        if isinstance(value, list):
            return [swap(item) for item in value]
        return new.get(value, value) if isinstance(value, str) else value

    return {field: swap(value) for field, value in data.items()}
