"""Checks what `connect` is told about a challenger."""

import time
from typing import NamedTuple

from headstart.core.backend import backend_address, check_backend, checked_login, login_in
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.labelstudio.attaching import bare
from headstart.store.gateway import Challenger, Route

DEFAULT_SHARE = 0.5
DEFAULT_WAIT, LONGEST_WAIT = 1.0, 30.0  # seconds


class ChallengerOptions(NamedTuple):
    """What is None stays as it is."""

    url: str | None = None
    share: float | None = None
    wait: float | None = None
    remove: bool = False


def model_address(service: Service, given: str, option: str) -> str:
    url = backend_address(given, option)
    if url.startswith(
        tuple(f"{bare(own)}/ml/" for own in (service.internal_url, service.public_url))
    ):
        raise InputError(f"{option} must be your model's address, not the gateway's.")
    return url


def plan_challenger(
    service: Service, project_id: int, known: Route | None, champion: str, given: ChallengerOptions
) -> Challenger | None:
    """Returns the challenger that the route is to have. Another pair starts a new comparison."""
    old = known.challenger if known else None
    if given.remove:
        if given != ChallengerOptions(remove=True):
            raise InputError("--no-challenger goes with no other option about a challenger.")
        return None
    address = given.url if given.url is not None else old.url if old else None
    if address is None:
        if given != ChallengerOptions():
            raise InputError(f"Project {project_id} has no challenger. Add --challenger URL.")
        return None

    url = model_address(service, address, "--challenger")
    if url == champion:
        raise InputError(
            f"{url} cannot be both the champion and the challenger. `headstart promote "
            f"{project_id}` makes a challenger the champion."
        )
    same = old if old and old.url == url else None
    user, password = login_in(address.strip())
    login = checked_login((user, password)) if password else same.login if same else None
    share = given.share if given.share is not None else old.share if old else DEFAULT_SHARE
    wait = given.wait if given.wait is not None else old.wait if old else DEFAULT_WAIT
    if not 0 < share < 1:
        raise InputError(f"--challenger-share must be between 0 and 1, such as 0.5, not {share}.")
    if not 0 <= wait <= LONGEST_WAIT:
        raise InputError(f"--challenger-wait must be 0 to {LONGEST_WAIT:g} seconds, not {wait}.")
    if given.url is not None:
        check_backend(None, url, login)
    goes_on = same and known and known.url == champion
    return Challenger(
        url, login, share, wait, same.id if same and goes_on else round(time.time() * 1000)
    )
