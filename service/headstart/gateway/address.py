"""The real backend's address and login, as the user gives them."""

from urllib.parse import unquote

import httpx

from headstart.environment import Environment, checked_address
from headstart.errors import InputError
from headstart.gateway import upstream
from headstart.labelstudio.attaching import Attached, Login, bare

HEALTH_SECONDS = 10


def backend_address(given: str) -> str:
    return checked_address(bare(given.strip()), "--ml-backend")


def backend_login(
    environment: Environment, project_id: int, given: str, attached: Attached | None
) -> Login | None:
    """From the address, else from the project's variables. The user may be Label Studio's."""
    user, password = _login_in(given.strip())
    if attached and not user and bare(attached.url) == bare(given.strip()):
        user, password = _login_in(attached.url)  # Label Studio takes one in the address too
    user = user or environment.get(f"HEADSTART_BACKEND_USER_{project_id}") or ""
    password = password or environment.get(f"HEADSTART_BACKEND_PASSWORD_{project_id}") or ""
    if not password:
        return None
    if not (user := user or (attached and attached.user) or ""):
        raise InputError(f"The ML backend's login needs HEADSTART_BACKEND_USER_{project_id} too.")
    if not all(ord(character) < 256 for character in user + password):
        raise InputError("The ML backend's login must be in Latin-1, as Label Studio sends it.")
    return user, password


def check_backend(project_id: int, url: str, login: Login | None) -> None:
    health = upstream.Call("GET", "health")
    status = upstream.send(url, upstream.basic(login), health, HEALTH_SECONDS).status
    if status in (401, 403):
        raise InputError(
            f"The ML backend at {url} {'refuses that' if login else 'needs a'} login. Set "
            f"HEADSTART_BACKEND_USER_{project_id} and HEADSTART_BACKEND_PASSWORD_{project_id}."
        )
    if status >= 300:
        raise InputError(f"{url}/health answers {status}. Is that an ML backend's address?")


def _login_in(url: str) -> Login:
    user, _, password = httpx.URL(url).userinfo.decode().partition(":")
    return unquote(user), unquote(password)
