"""Tabs of given tasks in Label Studio's data manager."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.reads import condition

# One condition for each task, since a saved `in_list` filter hangs the whole data manager. From
# about a thousand conditions on, SQLite refuses the query.
TASKS_PER_TAB = 200


class _Tab(Struct):
    id: int
    data: dict[str, Any] | None = None


def replace_tabs(api: LabelStudio, project: int, name: str, tasks: Sequence[int]) -> list[int]:
    """Makes the tabs "NAME 1", "NAME 2"… in place of earlier ones, and returns their ids."""
    earlier = api.get("api/dm/views/", list[_Tab], project=project)
    made = []
    for number, start in enumerate(range(0, len(tasks), TASKS_PER_TAB), 1):
        part = tasks[start : start + TASKS_PER_TAB]
        conditions = [condition("id", "Number", "equal", task) for task in part]
        data = {"title": f"{name} {number}", "filters": {"conjunction": "or", "items": conditions}}
        response = api.request("POST", "api/dm/views/", json={"project": project, "data": data})
        made.append(api.decode(response, _Tab).id)
    for tab in earlier:
        stem, _, number_text = str((tab.data or {}).get("title")).rpartition(" ")
        if stem == name and number_text.isdecimal():
            api.request("DELETE", f"api/dm/views/{tab.id}/")
    return made
