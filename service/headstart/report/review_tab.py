"""Shows the tasks that a labeler submitted untouched as a tab in Label Studio, for re-review."""

from headstart.analysis.labelers import untouched_tasks
from headstart.core.projects import selection_of, settings_of
from headstart.core.service import Service
from headstart.core.tabs import Tabs, show_tasks


def review_tab(service: Service, project_id: int, labeler: int) -> Tabs:
    project = service.project(project_id)
    selection = selection_of(service, project, settings_of(project, {"confidence_threshold": 0}))
    tasks = untouched_tasks(selection, labeler)
    nothing = f"Labeler {labeler} submitted no task untouched"
    return show_tasks(service, project_id, f"Review of labeler {labeler},", tasks, if_empty=nothing)
