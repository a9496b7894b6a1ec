"""Which of a connected project's images may speak for its model."""

from headstart.analysis.selection import Selection
from headstart.analysis.stream import stream_alone
from headstart.core.service import Service
from headstart.store import next_tabs


def model_sample(service: Service, project_id: int, selection: Selection) -> Selection:
    """Keeps the tasks that Headstart itself chose out of the trend and the current model."""
    with service.database.read() as connection:
        periods = next_tabs.get(connection, project_id).periods
    return stream_alone(selection, periods)


def sample_states(service: Service) -> dict[int, object]:
    """Returns all that `model_sample` goes by, for each project that has any, to key caches."""
    with service.database.read() as connection:
        return {id_: state.periods for id_, state in next_tabs.every(connection).items()}
