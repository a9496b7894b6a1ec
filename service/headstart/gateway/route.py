"""Changes a project's stored route in ways that Label Studio need not know of."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from msgspec.structs import replace

from headstart.analysis.scored import Status
from headstart.analysis.sorting import distinct
from headstart.analysis.versions import CHALLENGER, read_version
from headstart.core.backend import check_backend, route_of
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.store import gateway
from headstart.store.gateway import Route


def route_lock(service: Service, project_id: int) -> AbstractContextManager[bool]:
    return service.database.lock(f"gateway-{project_id}", wait=True)


def store_route(service: Service, project_id: int, route: Route | None) -> None:
    with service.database.write() as connection:
        gateway.put(connection, project_id, route)


@contextmanager
def changing_route(service: Service, project_id: int, who_needs: str) -> Iterator[Route]:
    """Gives the project's route, which nobody else changes until the block ends."""
    with route_lock(service, project_id):
        if not (route := route_of(service, project_id)):
            service.project(project_id)
            raise no_gateway(project_id, who_needs)
        yield route


def no_gateway(project_id: int, who_needs: str) -> InputError:
    return InputError(
        f"{who_needs} the gateway, and project {project_id} has none. With `headstart serve` "
        f"running, `headstart connect {project_id} --ml-backend URL` puts one in."
    )


def promote(service: Service, project_id: int) -> Route:
    """Makes the challenger the project's only backend. Returns the route as it was."""
    with changing_route(service, project_id, "A challenger needs") as route:
        if not (challenger := route.challenger):
            raise InputError(
                f"Project {project_id} has no challenger. `headstart connect {project_id} "
                "--challenger URL` gives it one."
            )
        check_backend(None, challenger.url, challenger.login)
        numbered = route.backend_number > 1 or _names_may_clash(service, project_id)
        promoted = replace(
            route,
            url=challenger.url,
            login=challenger.login,
            hook_authorization=None,
            challenger=None,
            backend_number=route.backend_number + numbered,
        )
        store_route(service, project_id, promoted)
    return route


def _names_may_clash(service: Service, project_id: int) -> bool:
    """Tells whether the challenger's own version names could fall into another's sessions."""
    settings = settings_of(service.project(project_id))
    scored = service.loader.load(project_id, settings.thresholds)
    keys = distinct(scored.images["version"][scored.images["status"] == Status.COMPARED])
    versions = [read_version(scored.names[key], settings.version_pattern) for key in keys.tolist()]
    own = {version.model for version in versions if version.backend == CHALLENGER}
    others = {version.model for version in versions if not version.backend}
    return bool(own & others if own else others)  # with nothing scored, its names are not known
