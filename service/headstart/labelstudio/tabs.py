"""Tabs of given tasks in Label Studio's data manager."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.reads import condition

# One condition for each task, since a saved `in_list` filter hangs the whole data manager. From
# about a thousand conditions on, SQLite refuses the query.
TASKS_PER_TAB = 800


class _Tab(Struct):
    id: int
    data: dict[str, Any] | None = None


def replace_tabs(
    api: LabelStudio, project: int, name: str, parts: Sequence[Sequence[int]]
) -> list[int]:
    """Puts each list of tasks in a tab, "NAME 1", "NAME 2"…, and returns the tabs' ids.

    An earlier tab of the same title is changed in place, so that links to it keep working.
    """
    earlier = [
        (tab.id, title)
        for tab in api.get("api/dm/views/", list[_Tab], project=project)
        if re.fullmatch(rf"{re.escape(name)} \d+", title := str((tab.data or {}).get("title")))
    ]
    made = []
    for number, tasks in enumerate(parts, 1):
        title = f"{name} {number}"
        # With no condition a tab would show every task. None has the id 0.
        conditions = [condition("id", "Number", "equal", task) for task in tasks or [0]]
        data = {"title": title, "filters": {"conjunction": "or", "items": conditions}}
        known = next((id_ for id_, known_title in earlier if known_title == title), None)
        method, path = ("PUT", f"api/dm/views/{known}/") if known else ("POST", "api/dm/views/")
        response = api.request(method, path, json={"project": project, "data": data})
        made.append(api.decode(response, _Tab).id)
    for id_, _ in earlier:
        if id_ not in made:
            api.request("DELETE", f"api/dm/views/{id_}/")
    return made
