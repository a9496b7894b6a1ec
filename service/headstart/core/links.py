"""A project as reports and alerts name it, and links to its tasks."""

from msgspec import Struct


class Project(Struct):
    id: int
    title: str
    url: str | None  # in Label Studio


def task_url(project: Project | None, task: int) -> str | None:
    return f"{project.url}/data?task={task}" if project and project.url else None
