"""Reads whole tasks, copies them to a new project, and deletes them."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.reads import LISTED_AT_ONCE, Page, ProjectInfo, task_list

FETCHED_AT_ONCE = 200
_MEDIA_TAGS = ("Image", "Video", "Audio", "AudioPlus", "Pdf")

Json = dict[str, Any]


class ProjectSetup(ProjectInfo, kw_only=True):
    label_config: str = ""
    expert_instruction: str | None = None
    model_version: str | None = None
    task_data_login: str | None = None

    @property
    def media_fields(self) -> dict[str, str]:
        """The tag that shows each field of a task's data which holds files."""
        return {
            shown.get("value") or shown.get("valueList"): shown["type"]
            for control in (self.parsed_label_config or {}).values()
            for shown in control.get("inputs", [])
            if shown.get("type") in _MEDIA_TAGS or shown.get("valueType") == "url"
        }


class Entry(Struct, gc=False):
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
    completed_by: int | None = None
    updated_by: int | None = None
    was_cancelled: bool | None = False
    parent_prediction: int | None = None
    parent_annotation: int | None = None


class WholeTask(Struct):
    id: int
    data: Json = {}
    annotations: list[Submitted] = []
    predictions: list[Json] = []
    drafts: list[Any] = []

    @property
    def finished(self) -> list[Submitted]:
        return sorted((a for a in self.annotations if not a.was_cancelled), key=lambda a: a.id)


class _Imported(Struct):
    task_ids: list[int]


def project_setup(api: LabelStudio, project: int) -> ProjectSetup:
    return api.get(f"api/projects/{project}/", ProjectSetup)


def entries(api: LabelStudio, project: int) -> Iterator[tuple[Entry, int]]:
    """Each task, and how many there are. By id, since pages would shift when one is deleted."""
    after, total, fields = 0, 0, ",".join(Entry.__struct_fields__)
    while True:
        later = {
            "filter": "filter:tasks:id",
            "operator": "greater",
            "type": "Number",
            "value": after,
        }
        query = {"filters": {"conjunction": "and", "items": [later]}, "ordering": ["tasks:id"]}
        page = task_list(api, project, Page[Entry], query, page_size=LISTED_AT_ONCE, include=fields)
        total = total or page.total
        yield from ((entry, total) for entry in page.tasks)
        if page.total <= len(page.tasks) or not page.tasks:
            return
        after = page.tasks[-1].id


def whole_tasks(api: LabelStudio, project: int, ids: Collection[int]) -> dict[int, WholeTask]:
    """Deleted tasks are absent."""
    found: dict[int, WholeTask] = {}
    waiting = iter(sorted(ids))
    while batch := list(islice(waiting, FETCHED_AT_ONCE)):
        query = {"selectedItems": {"all": False, "included": batch}}
        page = task_list(api, project, Page[WholeTask], query, page_size=len(batch), fields="all")
        found |= {task.id: task for task in page.tasks}
    return found


def create_project(api: LabelStudio, **settings: Any) -> ProjectSetup:
    return api.decode(api.request("POST", "api/projects/", json=settings), ProjectSetup)


def delete_project(api: LabelStudio, project: int) -> None:
    api.request("DELETE", f"api/projects/{project}/")


def import_tasks(api: LabelStudio, project: int, data: list[Json]) -> list[int]:
    """The ids of the new tasks, in the same order."""
    tasks = [{"data": one} for one in data]
    path, params = f"api/projects/{project}/import", {"return_task_ids": "true"}
    response = api.request("POST", path, json=tasks, params=params)
    return sorted(api.decode(response, _Imported).task_ids)


def delete_tasks(api: LabelStudio, project: int, ids: Collection[int]) -> None:
    if ids:  # an empty selection would mean the whole project
        selection = {"selectedItems": {"all": False, "included": sorted(ids)}}
        params = {"id": "delete_tasks", "project": project}
        api.request("POST", "api/dm/actions/", json=selection, params=params)


def addresses(data: Json, fields: Collection[str]) -> list[tuple[str, str]]:
    """The field and the address of each file that a task shows."""
    values = [(field, data.get(field)) for field in fields]
    return [
        (field, address)
        for field, value in values
        for address in (value if isinstance(value, list) else [value])
        if isinstance(address, str) and address
    ]


def with_addresses(data: Json, new: dict[str, str]) -> Json:
    """The same data, with each address that `new` knows replaced."""

    def swap(value: Any) -> Any:
        if isinstance(value, list):
            return [swap(item) for item in value]
        return new.get(value, value) if isinstance(value, str) else value

    return {field: swap(value) for field, value in data.items()}
