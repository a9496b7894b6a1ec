"""Makes a challenger the champion, and keeps its versions apart from the old champion's."""

import msgspec
from msgspec import Struct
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


class PastBackend(Struct):
    """What a promotion has left known of an address. It outlasts `disconnect`."""

    number: int = 1
    promoted: int = 0  # the id that it had as a challenger, if it was one


def promote(service: Service, project_id: int) -> Route:
    """Makes the challenger the project's only backend. Returns the route as it was."""
    with changing_route(service, project_id, "A challenger needs") as route:
        if not (challenger := route.challenger):
            raise InputError(
                f"Project {project_id} has no challenger. `headstart connect {project_id} "
                "--challenger URL` gives it one."
            )
        check_backend(None, challenger.url, challenger.login)
        past = past_backends(service, project_id)
        past.setdefault(route.url, PastBackend(route.backend_number))
        highest = max(backend.number for backend in past.values())
        number = highest + 1 if _names_may_clash(service, project_id) else 1
        past[challenger.url] = PastBackend(number, challenger.id)
        promoted = replace(
            route.changed_now(),
            url=challenger.url,
            login=challenger.login,
            hook_authorization=None,
            challenger=None,
            backend_number=number,
        )
        with service.database.write() as connection:
            gateway.put(connection, project_id, promoted)
            facts.put(
                connection, f"{facts.BACKENDS}{project_id}", msgspec.json.encode(past).decode()
            )
    return route


def past_backends(service: Service, project_id: int) -> dict[str, PastBackend]:
    with service.database.read() as connection:
        stored = facts.get(connection, f"{facts.BACKENDS}{project_id}")
    return msgspec.json.decode(stored or "{}", type=dict[str, PastBackend])


def _names_may_clash(service: Service, project_id: int) -> bool:
    """Tells whether the challenger's own version names could fall into another's sessions."""
    settings = settings_of(service.project(project_id))
    scored = service.loader.load(project_id, settings.thresholds)
    keys = distinct(scored.images["version"][scored.images["status"] == Status.COMPARED])
    versions = [read_version(scored.names[key], settings.version_pattern) for key in keys.tolist()]
    own = {version.model for version in versions if version.backend == CHALLENGER}
    others = {version.model for version in versions if not version.backend}
    return bool(own & others if own else others)  # with nothing scored, its names are not known
