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
from headstart.scoring.arrays import Table
from headstart.scoring.names import key_of
from headstart.store import gateway_images
from headstart.store.gateway import Route

ANNOUNCED = "challenger"  # the subject under which the last alert is remembered


def latest_split(service: Service, project_id: int) -> tuple[Table, float | None] | None:
    """Reads the rows of the project's challenger, with its share, or else of its last one."""
    route = route_of(service, project_id)
    running = route.challenger if route else None
    with service.database.read() as connection:
        id_ = running.id if running else gateway_images.latest_challenger(connection, project_id)
    if not id_:
        return None
    handled = read_handled(service.database, project_id)
    return handled.compress(handled["challenger"] == id_), running.share if running else None


def promoted_route(service: Service, project_id: int) -> Route | None:
    """Gives the project's route, if its backend is the challenger of the latest split."""
    route = route_of(service, project_id)
    with service.database.read() as connection:
        latest = gateway_images.latest_challenger(connection, project_id)
    return route if route and not route.challenger and route.promoted == latest != 0 else None


def name_is_own_since(
    service: Service, project_id: int, selection: Selection, version: str
) -> float:
    """Tells from when on a version's name means the latest challenger: since it was connected if
    an earlier one had that name, and else since 0."""
    route, handled = route_of(service, project_id), read_handled(service.database, project_id)
    running = route.challenger if route else None
    latest = running.id if running else int(handled["challenger"].max(initial=0))
    images = selection.scored.images
    rows, found = find_rows(images, handled.compress(handled["challenger"] != latest))
    return latest / 1000 if key_of(version) in images["version"][rows[found]] else 0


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
