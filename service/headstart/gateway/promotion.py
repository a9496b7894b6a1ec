"""Makes a challenger the champion, and keeps its versions apart from the old champion's."""

import json

from msgspec.structs import replace

from headstart.analysis.scored import Status
from headstart.analysis.sorting import distinct
from headstart.analysis.versions import CHALLENGER, read_version
from headstart.core.backend import check_backend
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.gateway.route import changing_route
from headstart.store import facts, gateway
from headstart.store.gateway import Route


def promote(service: Service, project_id: int) -> Route:
    """Makes the challenger the project's only backend. Returns the route as it was."""
    with changing_route(service, project_id, "A challenger needs") as route:
        if not (challenger := route.challenger):
            raise InputError(
                f"Project {project_id} has no challenger. `headstart connect {project_id} "
                "--challenger URL` gives it one."
            )
        check_backend(None, challenger.url, challenger.login)
        numbers = backend_numbers(service, project_id) | {route.url: route.backend_number}
        number = max(numbers.values()) + 1 if _names_may_clash(service, project_id) else 1
        promoted = replace(
            route,
            url=challenger.url,
            login=challenger.login,
            hook_authorization=None,
            challenger=None,
            backend_number=number,
            promoted=challenger.id,
        )
        with service.database.write() as connection:
            gateway.put(connection, project_id, promoted)
            numbers[challenger.url] = number
            facts.put(connection, f"{facts.BACKENDS}{project_id}", json.dumps(numbers))
    return route


def backend_numbers(service: Service, project_id: int) -> dict[str, int]:
    """Gives the number of each address that a promotion involved. They outlast `disconnect`."""
    with service.database.read() as connection:
        return dict(json.loads(facts.get(connection, f"{facts.BACKENDS}{project_id}") or "{}"))


def _names_may_clash(service: Service, project_id: int) -> bool:
    """Tells whether the challenger's own version names could fall into another's sessions."""
    settings = settings_of(service.project(project_id))
    scored = service.loader.load(project_id, settings.thresholds)
    keys = distinct(scored.images["version"][scored.images["status"] == Status.COMPARED])
    versions = [read_version(scored.names[key], settings.version_pattern) for key in keys.tolist()]
    own = {version.model for version in versions if version.backend == CHALLENGER}
    others = {version.model for version in versions if not version.backend}
    return bool(own & others if own else others)  # with nothing scored, its names are not known
