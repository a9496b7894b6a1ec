"""Changes which ML backend a project has."""

from typing import Any

import httpx
from msgspec import Struct

from headstart.labelstudio.client import LabelStudio

Login = tuple[str, str]


class Attached(Struct):
    id: int
    url: str
    title: str | None = None
    state: str | None = None  # "CO" if it answered just now
    basic_auth_user: str | None = None
    basic_auth_pass_is_set: bool = False
    extra_params: Any = None
    model_version: str | None = None  # as its `/setup` named it

    @property
    def user(self) -> str | None:
        """The user as whom Label Studio logs in, which it does whenever it has a password too."""
        return (self.basic_auth_pass_is_set and self.basic_auth_user) or None


def attached_backends(api: LabelStudio, project: int) -> list[Attached]:
    """Lists a project's backends, which makes Label Studio call `/health` and `/setup` of each.
    Only the first prelabels."""
    return api.get("api/ml/", list[Attached], project=project)


def bare(url: str) -> str:
    """Returns the address in its normal spelling, with no login and no last slash."""
    try:
        return str(httpx.URL(url).copy_with(userinfo=b"")).rstrip("/")
    except httpx.InvalidURL:
        return url


def hook_url(backend_url: str) -> str:
    return f"{backend_url.rstrip('/')}/webhook"


def point_backend(
    api: LabelStudio, project: int, backend: Attached | None, url: str, login: Login | None
) -> Attached:
    """Gives the project a backend at `url`, or moves its own there, with its title and settings.
    Label Studio refuses unless `/health` and `/setup` answer. It never clears a password, but uses
    none without a user."""
    fields: dict[str, Any] = {"project": project, "url": url}
    if login:
        user, password = login
        fields |= {"auth_method": "BASIC_AUTH", "basic_auth_user": user}
        fields |= {"basic_auth_pass": password}
    else:
        fields |= {"auth_method": "NONE", "basic_auth_user": ""}
    if backend:
        response = api.request("PATCH", f"api/ml/{backend.id}", json=fields)
    else:
        response = api.request("POST", "api/ml/", json=fields | {"title": "Headstart"})
    return api.decode(response, Attached)


def remove_backend(api: LabelStudio, backend: Attached) -> None:
    api.request("DELETE", f"api/ml/{backend.id}")


def choose_version(api: LabelStudio, project: int, version: str) -> None:
    api.request("PATCH", f"api/projects/{project}/", json={"model_version": version})
