"""Shows the Inter images in Label Studio's data manager, on request."""

from msgspec import Struct

from headstart.analysis.confidence.inter import Inter
from headstart.core.projects import describe
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.labelstudio.tabs import TASKS_PER_TAB, replace_tabs

TAB_NAME = "Headstart Inter"
MOST_TABS = 5


class Tabs(Struct):
    tabs: list[int]
    tasks: int
    left_out: int  # more confident tasks, for which there was no room
    url: str | None


def make_tabs(service: Service, project_id: int, inter: Inter) -> Tabs:
    tasks = list(dict.fromkeys(image.task for image in inter.images))
    if not tasks:  # a tab with no condition would show every task
        raise InputError("No image lies between T1 and T2, so there is no tab to make.")
    shown = tasks[: MOST_TABS * TASKS_PER_TAB]
    tabs = replace_tabs(service.label_studio, project_id, TAB_NAME, shown)
    url = describe(service, service.project(project_id)).url
    return Tabs(tabs, len(shown), len(tasks) - len(shown), url and f"{url}/data?tab={tabs[0]}")
