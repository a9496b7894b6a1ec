"""Which of a connected project's images may speak for its model."""

import numpy as np

from headstart.analysis.gateway_changes import since_change
from headstart.analysis.selection import Selection
from headstart.analysis.stream import stream_alone
from headstart.core.service import Service
from headstart.store import audits, gateway, next_tabs

_AUDITED = "The trend and the current model leave out the audit, which is of the surest tasks."
_ACCEPTED = (
    "Accepting took the easy tasks away, so the trend and the current model use only what was "
    "labeled before that."
)


def model_sample(service: Service, project_id: int, selection: Selection) -> Selection:
    """Keeps the tasks that Headstart itself chose out of the trend and the current model."""
    with service.database.read() as connection:
        periods = next_tabs.get(connection, project_id).periods
        found = audits.every(connection, project_id)
        route = gateway.get(connection, project_id)
    selection, images = stream_alone(selection, periods), selection.scored.images
    if (audited := np.isin(images["task"], [task for one in found for task in one.drawn])).any():
        selection = selection.sampled(~audited, _AUDITED)
    if applied := [one.applied_at for one in found if one.applied_at]:
        selection = selection.sampled(images["annotated_at"] < min(applied), _ACCEPTED)
    return since_change(selection, route.changes if route else ())


def sample_states(service: Service) -> dict[int, object]:
    """Returns all that `model_sample` goes by, for each project that has any, to key caches."""
    with service.database.read() as connection:
        periods = {id_: state.periods for id_, state in next_tabs.every(connection).items()}
        found = {id_: audits.every(connection, id_) for id_ in audits.projects(connection)}
        changes = {id_: route.changes for id_, route in gateway.every(connection).items()}
    audited = {id_: [(one.drawn, one.applied_at) for one in own] for id_, own in found.items()}
    return {
        id_: (periods.get(id_), audited.get(id_), changes.get(id_))
        for id_ in periods.keys() | audited.keys() | changes.keys()
    }
