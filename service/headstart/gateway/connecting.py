"""Puts the gateway between a project and its ML backend, and takes it out again.

What the project was like is stored before anything changes, and each step starts from what
Label Studio has now. So after a crash at any point, either command finishes the job.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from headstart.core.backend import (
    check_backend,
    find_login,
    missing_password,
    route_of,
)
from headstart.core.service import Service
from headstart.core.webhook import own_webhooks
from headstart.errors import HeadstartError, InputError, UnavailableError
from headstart.evalset.status import refuse_eval_project
from headstart.gateway.challenger_options import ChallengerOptions, model_address, plan_challenger
from headstart.gateway.promotion import PastBackend, past_backends
from headstart.gateway.relay import REFRESH_SECONDS
from headstart.gateway.route import route_lock, store_route
from headstart.gateway.rules import USER
from headstart.labelstudio import attaching, reads, webhooks
from headstart.labelstudio.attaching import Attached, bare, hook_url
from headstart.labelstudio.client import LabelStudioError, ignoring
from headstart.labelstudio.webhooks import Webhook
from headstart.store.gateway import OriginalSetup, Route

DEFAULT_BLIND_SHARE = 0.05
TRIES = 3  # of registering, while the web processes may not have read the route yet


def gateway_url(service: Service, project_id: int) -> str:
    return f"{service.internal_url}/ml/{project_id}"


@contextmanager
def connecting(
    service: Service,
    project_id: int,
    url: str | None,
    blind_share: float | None,
    challenger: ChallengerOptions = ChallengerOptions(),  # noqa: B008 - it cannot change
) -> Iterator[Route]:
    """Puts the gateway in, and puts the project back if that or the `with` block fails. What is
    not given stays as it is."""
    if blind_share is not None and not 0 <= blind_share <= 1:
        raise InputError(f"--blind-share must be from 0 to 1, such as 0.05, not {blind_share}.")
    with route_lock(service, project_id):
        known = route_of(service, project_id)
        route = _plan(service, project_id, known, url, challenger)
        if blind_share is not None:
            route = replace(route, blind_share=blind_share)
        store_route(service, project_id, route)
        try:
            _attach(service, project_id, route)
            yield route
        except BaseException as error:
            if known:
                store_route(service, project_id, replace(known, before=route.before))
            else:
                _undo(service, project_id, route, error)
            raise


def disconnect(service: Service, project_id: int) -> Route | None:
    """Takes the gateway out. Returns the route that was removed, if there was one."""
    with route_lock(service, project_id):
        if route := route_of(service, project_id):
            _restore(service, project_id, route)
    return route


def training_hooks(service: Service, project_id: int, *backend_urls: str | None) -> list[Webhook]:
    def place(url: str) -> str:
        return bare(url).replace("://localhost:", "://127.0.0.1:")

    wanted = {place(hook_url(url)) for url in backend_urls if url}
    found = webhooks.list_webhooks(service.label_studio, project_id)
    return [hook for hook in found if place(hook.url) in wanted]


def is_meant_to_be_off(hook: Webhook, route: Route) -> bool:
    """Tells whether a person wants no training events, as against a webhook that is off by
    mishap."""
    if hook.is_active:
        return False
    if hook.consecutive_failures is not None:
        return hook.consecutive_failures == 0
    return any(was["id"] == hook.id and not was["is_active"] for was in route.before.training_hooks)


def _plan(
    service: Service,
    project_id: int,
    known: Route | None,
    given: str | None,
    options: ChallengerOptions,
) -> Route:
    """Works out the route and checks it, changing nothing."""
    if given is None and known:
        given = known.url
    if given is None:
        raise InputError("That option needs the gateway. Add --ml-backend URL.")
    url = model_address(service, given, "--ml-backend")
    info = reads.project_info(service.label_studio, project_id)
    refuse_eval_project(service, info)
    if known and not reads.is_same_project(known.before.identity, info.created_at):
        raise InputError(
            f"The gateway is that of an earlier project {project_id}. Run `headstart forget "
            f"{project_id}` first."
        )
    backends = attaching.attached_backends(service.label_studio, project_id)
    if len(backends) > 1 and not all(_is_ours(backend, project_id) for backend in backends):
        raise InputError(
            f"Project {project_id} has {len(backends)} ML backends, and only one prelabels. "
            "Remove all but one under Settings > Model in Label Studio."
        )
    direct = next((b for b in backends if not _is_ours(b, project_id)), None)
    login = find_login(service, project_id, given, direct)
    if direct and direct.user not in (None, USER, login and login[0]):
        raise InputError(missing_password(project_id, direct))
    check_backend(project_id, url, login)

    challenger = plan_challenger(service, project_id, known, url, options)
    if known:
        before = known.before
    else:
        connected = bool(own_webhooks(service, project_id))
        before = OriginalSetup(info.created_at, info.model_version or "", None, None, [], connected)
    if direct:
        its_login = login if direct.user else None
        before = replace(before, backend_url=direct.url, backend_login=its_login)
    before = _with_hooks(
        before, training_hooks(service, project_id, url, direct.url if direct else None)
    )
    authorization = _hook_authorization(before)
    # After a promotion, the first backend's header must not go to the new one.
    if known and known.url == url and before.training_hooks == known.before.training_hooks:
        authorization = known.hook_authorization
    if challenger:  # a webhook straight to it would double its events, and bring it eval labels
        before = _with_hooks(before, training_hooks(service, project_id, challenger.url))
    moved = PastBackend(known.backend_number if known else 1)  # its versions carry on
    backend = past_backends(service, project_id).get(url, moved)
    if known and known.url != url:
        known = known.changed_now()
    return Route(
        url=url,
        login=login,
        hook_authorization=authorization,
        password=known.password if known else secrets.token_hex(32),
        blind_share=known.blind_share if known else DEFAULT_BLIND_SHARE,
        salt=service.installation,  # the same tasks are blind after connecting again
        before=before,
        cutoffs=known.cutoffs if known else None,
        challenger=challenger,
        backend_number=backend.number,
        changes=known.changes if known else (),
    )


def _with_hooks(before: OriginalSetup, hooks: list[Webhook]) -> OriginalSetup:
    """Adds the training webhooks that are not saved yet, the active ones first."""
    saved = {hook["id"] for hook in before.training_hooks}
    new = sorted((hook for hook in hooks if hook.id not in saved), key=lambda h: not h.is_active)
    return replace(before, training_hooks=before.training_hooks + msgspec.to_builtins(new))


def _hook_authorization(before: OriginalSetup) -> str | None:
    headers = (item for hook in before.training_hooks for item in (hook["headers"] or {}).items())
    return next((text for name, text in headers if name.lower() == "authorization"), None)


def _is_ours(backend: Attached, project_id: int) -> bool:
    """Tells whether a backend is the gateway, even if Headstart's address has changed since."""
    return backend.user == USER and bare(backend.url).endswith(f"/ml/{project_id}")


def _attach(service: Service, project_id: int, route: Route) -> None:
    api, url = service.label_studio, gateway_url(service, project_id)
    old = next(iter(attaching.attached_backends(api, project_id)), None)
    backend = _register(service, project_id, old, route)
    # On a locked SQLite, Label Studio runs a request again by itself, and so saves a backend twice.
    for twin in attaching.attached_backends(api, project_id):
        if twin.id != backend.id and _is_ours(twin, project_id):
            attaching.remove_backend(api, twin)

    # One webhook changes its address in one step, so that no event comes twice or not at all.
    # The user's own is first in line, since it may be for some actions only.
    saved = [hook["id"] for hook in route.before.training_hooks]
    ours = training_hooks(service, project_id, url, old.url if old else None)
    found = {hook.id: hook for hook in webhooks.list_webhooks(api, project_id)}
    hooks = [found[id_] for id_ in saved if id_ in found] + [h for h in ours if h.id not in saved]
    secret = service.environment.secrets().webhook
    for spare in hooks[1:]:
        if spare.id in saved:
            webhooks.change(api, spare, is_active=False)
        else:
            webhooks.remove(api, spare)
    if hooks:
        headers = webhooks.signed(hooks[0], secret)
        active = not is_meant_to_be_off(hooks[0], route)
        webhooks.change(api, hooks[0], url=hook_url(url), headers=headers, is_active=active)
    else:
        webhooks.add(api, project_id, url=hook_url(url), headers=webhooks.signed(None, secret))

    info = reads.project_info(api, project_id)
    if info.show_collab_predictions and backend.title and info.model_version != backend.title:
        attaching.choose_version(api, project_id, backend.title)


def _register(service: Service, project_id: int, old: Attached | None, route: Route) -> Attached:
    api, url, login = service.label_studio, gateway_url(service, project_id), (USER, route.password)
    for _ in range(TRIES):
        time.sleep(2 * REFRESH_SECONDS)
        try:
            return attaching.point_backend(api, project_id, old, url, login)
        except LabelStudioError as error:
            if error.refuses_local_address:
                raise InputError(
                    f"Label Studio refuses an ML backend at the local address {url}. Start it with "
                    "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false."
                ) from None
            if error.status != 400:
                raise
            refusal = str(error)
    if "Successfully connected" in refusal:
        raise InputError(f"The ML backend at {route.url} fails at /setup. Its log has the cause.")
    raise InputError(
        f"Label Studio gets no answer from the gateway at {url}. Check that `headstart serve` "
        "runs, and that HEADSTART_INTERNAL_URL is an address that Label Studio can reach."
    )


def _undo(service: Service, project_id: int, route: Route, cause: BaseException) -> None:
    try:
        _restore(service, project_id, route)
    except HeadstartError:
        raise UnavailableError(
            f"{cause} The project may be half changed: run this again to finish, or `headstart "
            f"disconnect {project_id}` to put it back."
        ) from None


def _restore(service: Service, project_id: int, route: Route) -> None:
    # A project that is gone took its backend along.
    if reads.has_project(service.label_studio, project_id, route.before.identity):
        _put_back(service, project_id, route.before)
    store_route(service, project_id, None)


def _put_back(service: Service, project_id: int, before: OriginalSetup) -> None:
    api = service.label_studio
    ours = [b for b in attaching.attached_backends(api, project_id) if _is_ours(b, project_id)]
    for backend in ours:
        if before.backend_url is None:
            attaching.remove_backend(api, backend)
            continue
        try:
            attaching.point_backend(
                api, project_id, backend, before.backend_url, before.backend_login
            )
        except LabelStudioError as error:
            if error.status != 400:
                raise
            raise UnavailableError(
                f"Nothing was changed: Label Studio takes {bare(before.backend_url)} back only "
                "while it answers. Start it, or remove the project's backend under Settings > "
                "Model, and run this again."
            ) from None

    saved = {hook["id"]: hook for hook in before.training_hooks}
    for hook in webhooks.list_webhooks(api, project_id):
        to_gateway = hook.url.endswith(f"/ml/{project_id}/webhook")
        if (was := saved.get(hook.id)) and (to_gateway or hook.url == was["url"]):
            fields = {"url": was["url"], "is_active": was["is_active"]}
            webhooks.change(api, hook, **fields, headers=was["headers"] or {})
        elif to_gateway:
            webhooks.remove(api, hook)
    for hook in () if before.connected else own_webhooks(service, project_id):
        webhooks.remove(api, hook)

    # A version that someone has chosen since then stays.
    info = reads.project_info(api, project_id)
    chosen, titles = info.model_version or "", {"", *(backend.title for backend in ours)}
    if info.show_collab_predictions and chosen != before.model_version and chosen in titles:
        with ignoring(400):  # which says that the version's predictions are gone
            attaching.choose_version(api, project_id, before.model_version)
