"""A connected project's examples. Their regions come from the store, the rest from Label Studio."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from headstart.analysis.examples import ExampleQuery, image_filters, rank
from headstart.analysis.outlook import outlook_of
from headstart.analysis.scored import Images
from headstart.analysis.selection import Filters
from headstart.core.media import ProjectMedia
from headstart.core.projects import describe, reading_of, selection_of, settings_of
from headstart.core.service import Service
from headstart.core.tabs import Tabs, show_tasks
from headstart.labelstudio import reads
from headstart.labelstudio.memory import recall
from headstart.report.corrections.listing import FoundExamples
from headstart.report.corrections.source import Work
from headstart.store import evalsets, tasks
from headstart.store.projects import StoredProject
from headstart.text import Json


class StoredTasks:
    def __init__(self, service: Service, project: StoredProject, images: Images) -> None:
        self._service, self._project_id, self._images = service, project.project_id, images
        self.reading = reading_of(project)
        self.files = ProjectMedia(service, project.project_id)

    def work(self, rows: Sequence[int]) -> list[Work | None]:
        ids = self._images[list(rows)][["task", "annotation"]].tolist()
        with self._service.database.read() as connection:
            stored = tasks.regions(connection, self._project_id, {task for task, _ in ids})
        found = (stored.get(task, {}).get(annotation) for task, annotation in ids)
        annotations = (recall(memory) if memory else None for memory in found)
        return [Work(one, one.paired) if one else None for one in annotations]

    def data(self, rows: Sequence[int]) -> list[Json | None]:
        ids = self._task_ids(rows)
        return list(map(self.files.data(set(ids)).get, ids))

    def whole_tasks(self, rows: Sequence[int]) -> list[Json | None]:
        ids = self._task_ids(rows)
        found = reads.tasks_by_id(self._service.label_studio, self._project_id, Json, set(ids))
        return list(map({task["id"]: task for task in found}.get, ids))

    def held_out(self) -> set[int]:
        with self._service.database.read() as connection:
            return evalsets.held_out_tasks(connection, self._project_id)

    def _task_ids(self, rows: Sequence[int]) -> list[int]:
        ids: list[int] = self._images["task"][list(rows)].tolist()
        return ids


def find_in_project(
    service: Service,
    project_id: int,
    overrides: Mapping[str, Any],
    filters: Filters,
    query: ExampleQuery,
) -> FoundExamples:
    project = service.project(project_id)
    settings = settings_of(project, overrides)
    selection = selection_of(service, project, settings, image_filters(filters, query))
    if query.of_current_model:
        selection = outlook_of(selection, settings).recent
    if filters.label is not None:
        query = replace(query, label=filters.label)
    tasks = StoredTasks(service, project, selection.scored.images)
    ranked = rank(selection, query, filters.session)
    return FoundExamples(selection, *ranked, tasks, settings, describe(service, project))


def make_tab(service: Service, project_id: int, found: FoundExamples, query: ExampleQuery) -> Tabs:
    """Shows the examples' tasks in Label Studio. A labeler's untouched work has tabs of its own,
    so that the next selection does not cut a review short."""
    tasks = found.selection.scored.images["task"][found.rows].tolist()
    if query.untouched and (labeler := found.selection.filters.as_query().get("labeler")):
        nothing = f"Labeler {labeler} submitted no task untouched"
        name = f"Review of labeler {labeler},"
        return show_tasks(service, project_id, name, tasks, if_empty=nothing)
    return show_tasks(service, project_id, "Selection", tasks)
