"""Shows a list of tasks in Label Studio's data manager. Every feature that makes a tab calls it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from headstart.core.projects import describe
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.labelstudio.tabs import TASKS_PER_TAB, replace_tabs
from headstart.store.evalsets import held_out_tasks
from headstart.text import counted

MOST_TABS = 5


class TabLink(Struct):
    tasks: int
    url: str | None


class Tabs(Struct):
    tabs: list[int]
    tasks: int
    left_out: int  # tasks at the end of the list, for which there was no room
    url: str | None  # of the first tab
    links: list[TabLink]

    def describe(self) -> str:
        """Gives a line for each tab, for the terminal."""
        lines = [f"Tab of {counted(link.tasks, 'task')}: {link.url}" for link in self.links]
        rest = [f"{self.left_out:,} more did not fit."] if self.left_out else []
        return "\n".join([*rest, *lines])


def show_tasks(
    service: Service,
    project_id: int,
    name: str,
    tasks: Iterable[int],
    *,
    labelers: int = 1,
    if_empty: str = "No task is selected",
) -> Tabs:
    """Fills the tabs "Headstart NAME 1", "Headstart NAME 2"… with the tasks, the most important
    first. The tabs keep their addresses from one call to the next. Eval tasks never go in.

    Several `labelers` get a tab each, since Label Studio serves everyone in one tab the same task.
    """
    with service.database.read() as connection:
        held_out = held_out_tasks(connection, project_id)
    wanted = [task for task in dict.fromkeys(tasks) if task not in held_out]
    if not wanted:
        raise InputError(f"{if_empty}, so there is no tab to make.")
    if labelers > 1:  # by id, so that a task stays with one labeler from call to call
        parts = [[t for t in wanted if t % labelers == n][:TASKS_PER_TAB] for n in range(labelers)]
    else:
        starts = range(0, len(wanted), TASKS_PER_TAB)[:MOST_TABS]
        parts = [wanted[start : start + TASKS_PER_TAB] for start in starts]
    tabs = show_parts(service, project_id, name, parts)
    return replace(tabs, left_out=len(wanted) - tabs.tasks)


def show_parts(
    service: Service, project_id: int, name: str, parts: Sequence[Sequence[int]]
) -> Tabs:
    """Gives each list a tab of its own, and removes the other tabs of that name."""
    with service.database.lock(f"tabs-{project_id}", wait=True):
        tabs = replace_tabs(service.label_studio, project_id, f"Headstart {name}", parts)
    url = describe(service, service.project(project_id)).url
    links = [
        TabLink(len(part), url and f"{url}/data?tab={tab}")
        for tab, part in zip(tabs, parts, strict=True)
    ]
    return Tabs(tabs, sum(map(len, parts)), 0, links[0].url if links else None, links)
