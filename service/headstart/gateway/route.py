"""Changes a project's stored route in ways that Label Studio need not know of."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from headstart.core.backend import route_of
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
