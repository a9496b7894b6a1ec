"""Finds a project's ML backend, its login and its version, for the gateway and the eval set."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from urllib.parse import unquote

import httpx

from headstart.analysis.versions import of_backend
from headstart.core.service import Service
from headstart.environment import checked_address
from headstart.errors import InputError
from headstart.labelstudio.attaching import Attached, Login, attached_backends, bare
from headstart.labelstudio.backend import Backend, BackendClient, Call, basic, send
from headstart.store import backend_versions, gateway
from headstart.store.backend_versions import Stretch
from headstart.store.gateway import Route

HEALTH_SECONDS = 10


def route_of(service: Service, project_id: int) -> Route | None:
    with service.database.read() as connection:
        return gateway.get(connection, project_id)


def backend_of(service: Service, project_id: int, url: str | None = None) -> Backend | None:
    """Returns the backend at `url`, else the project's own, if it has one. That is never the
    gateway, which withholds the eval set's predictions."""
    attached, route = _attached(service, project_id), route_of(service, project_id)
    own = route.url if route else attached and attached.url
    given = url or service.environment.backend_url(project_id) or own
    if not given:
        return None
    address = backend_address(given, "--backend")
    login = find_login(service, project_id, given, None if route else attached)
    live = address == bare(own or "")
    if live and not route and attached and attached.user and not login:
        raise InputError(missing_password(project_id, attached))
    return Backend(address, login, attached and attached.extra_params, live)


def backend_address(given: str, option: str) -> str:
    return checked_address(bare(given.strip()), option)


def find_login(
    service: Service, project_id: int, given: str, attached: Attached | None
) -> Login | None:
    """Returns the login for the backend at `given`. Its user and its password each come from the
    first place that has one: that address, the same address as Label Studio has it, the project's
    variables, the gateway's route. Label Studio also gives out the user."""
    environment, address = service.environment, bare(given.strip())
    places: list[tuple[str | None, str | None]] = [login_in(given.strip())]
    if attached and bare(attached.url) == address:
        places.append(login_in(attached.url))
    places.append((environment.backend_user(project_id), environment.backend_password(project_id)))
    route = route_of(service, project_id)
    if route and route.login and route.url == address:
        places.append(route.login)
    places.append((attached.user if attached else None, None))

    user, password = (next(filter(None, parts), "") for parts in zip(*places, strict=True))
    if not password:
        return None
    if not user:
        raise InputError(f"The ML backend's login needs HEADSTART_BACKEND_USER_{project_id} too.")
    return checked_login((user, password))


def checked_login(login: Login) -> Login:
    if not all(ord(character) < 256 for character in "".join(login)):
        raise InputError("The ML backend's login must be in Latin-1, as Label Studio sends it.")
    return login


def missing_password(project_id: int, attached: Attached) -> str:
    return (
        f"The project's ML backend logs in as {attached.user}, with a password that Label Studio "
        f"does not give out. Set HEADSTART_BACKEND_PASSWORD_{project_id} to it."
    )


def check_backend(project_id: int | None, url: str, login: Login | None) -> None:
    """Raises unless the backend answers. Give the project if its variables hold for this one."""
    status = send(url, basic(login), Call("GET", "health"), HEALTH_SECONDS).status
    if status in (401, 403):
        variables = (
            f"HEADSTART_BACKEND_USER_{project_id} and HEADSTART_BACKEND_PASSWORD_{project_id}"
        )
        raise InputError(
            f"The ML backend at {url} {'refuses that' if login else 'needs a'} login. Put it in "
            f"the address as USER:PASSWORD@HOST{f', or set {variables}' if project_id else ''}."
        )
    if status >= 300:
        raise InputError(f"{url}/health answers {status}. Is that an ML backend's address?")


def set_up(service: Service, project_id: int, client: BackendClient) -> str:
    """Has a backend set up, and returns the version that it then names.

    A backend may keep the access token that comes with `/setup`, and only Label Studio has one to
    give. So Label Studio sets the project's own backend up, and does so again after Headstart has
    set up another address, which may lead to the same backend.
    """
    named = None if client.backend.live else client.setup(service.label_studio.url)
    attached = _attached(service, project_id)
    return named if named is not None else (attached and attached.model_version) or ""


def _attached(service: Service, project_id: int) -> Attached | None:
    return next(iter(attached_backends(service.label_studio, project_id)), None)


def login_in(url: str) -> Login:
    user, _, password = httpx.URL(url).userinfo.decode().partition(":")
    return unquote(user), unquote(password)


def version_at(stretches: Sequence[Stretch], name: str, moment: float) -> str:
    """Returns the version of a prediction that was made at `moment`, under the backend's `name`."""
    position = bisect_right(stretches, moment, key=lambda stretch: stretch.since)
    before = stretches[position - 1] if position else None
    after = stretches[position] if position < len(stretches) else None

    found = None
    if before and moment <= before.until:
        found = before
    elif before and (before.renames or name == before.last_name):
        # Between two probes. If the name does not tell which answered, the nearer one does.
        could_be_after = after and (before.renames or name == after.first_name)
        nearer_after = after and after.since - moment < moment - before.until
        found = after if could_be_after and nearer_after else before
    elif after and name == after.first_name:
        found = after
    return found.version if found and found.version is not None else name


def served_version(service: Service, project_id: int, name: str) -> str:
    """Returns the version of the project's own backend, which now calls itself `name`."""
    now = time.time()
    with service.database.read() as connection:
        if not (route := gateway.get(connection, project_id)):
            return name
        stretches = backend_versions.stretches_from(connection, project_id, now)
    return of_backend(route.backend_number, version_at(stretches, name, now))
