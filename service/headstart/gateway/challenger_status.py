"""The report's part on the challenger, in figures and in words, and its alert."""

from headstart.alerts.alert import AlertType, News, announce, announced
from headstart.analysis.scored import find_rows
from headstart.analysis.selection import Selection
from headstart.core.backend import route_of
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.gateway.challenger_result import ChallengerResult, compare_challenger
from headstart.gateway.findings import describe_comparison
from headstart.gateway.handled import read_handled
from headstart.gateway.promotion import past_backends
from headstart.scoring.arrays import Table
from headstart.scoring.names import key_of
from headstart.store import gateway_images
from headstart.store.gateway import Route

ANNOUNCED = "challenger"  # the subject under which the last alert is remembered


def latest_split(service: Service, project_id: int) -> tuple[Table, float | None] | None:
    """Reads the rows of the project's challenger, with its share, or else of its last one."""
    id_, share = _latest_challenger(service, project_id)
    if not id_:
        return None
    handled = read_handled(service.database, project_id)
    return handled.compress(handled["challenger"] == id_), share


def promoted_route(service: Service, project_id: int) -> Route | None:
    """Gives the project's route, if its backend is the challenger of the latest split."""
    route = route_of(service, project_id)
    if not route or route.challenger:
        return None
    id_, _ = _latest_challenger(service, project_id)
    backend = past_backends(service, project_id).get(route.url)
    return route if id_ and backend and backend.promoted == id_ else None


def name_is_own_since(
    service: Service, project_id: int, selection: Selection, version: str
) -> float:
    """Tells from when on a version's name means the latest challenger: since it was connected if
    an earlier one had that name, and else since 0."""
    id_, _ = _latest_challenger(service, project_id)
    images, handled = selection.scored.images, read_handled(service.database, project_id)
    rows, found = find_rows(images, handled.compress(handled["challenger"] != id_))
    return id_ / 1000 if key_of(version) in images["version"][rows[found]] else 0


def _latest_challenger(service: Service, project_id: int) -> tuple[int, float | None]:
    """Gives the id and share of the running challenger, else the id of the last one, or 0."""
    route = route_of(service, project_id)
    if route and route.challenger:
        return route.challenger.id, route.challenger.share
    with service.database.read() as connection:
        return gateway_images.latest_challenger(connection, project_id), None


def comparison_of(
    service: Service, project_id: int, selection: Selection
) -> ChallengerResult | None:
    """Compares the arms of the project's challenger, or else of the last one that it had."""
    if not (split := latest_split(service, project_id)):
        return None
    handled, share = split
    min_gain = settings_of(service.project(project_id)).min_gain
    return compare_challenger(handled, selection, share, min_gain)


def review_comparison(service: Service, project_id: int, selection: Selection, unit: str) -> None:
    """Raises an alert when one arm has become the better, once for each challenger and winner."""
    route = route_of(service, project_id)
    if not (route and route.challenger):
        return
    result = comparison_of(service, project_id, selection)
    if not (result and result.better):
        return
    state = [route.challenger.id, result.better]
    if announced(service, project_id).get(ANNOUNCED) != state:
        news = News(
            AlertType(f"{result.better}_better"), describe_comparison(result, project_id, unit)
        )
        announce(service, project_id, news, {ANNOUNCED: state})
