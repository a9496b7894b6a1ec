"""`headstart doctor`'s checks of one project."""

import shlex
import time
from collections.abc import Iterator
from math import inf

from msgspec import Struct, field
from msgspec.structs import replace

from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.analysis.outlook import outlook_of
from headstart.analysis.sorting import distinct
from headstart.core.backend import check_backend, route_of
from headstart.core.projects import selection_of, settings_of
from headstart.core.service import Service
from headstart.core.webhook import own_webhooks, webhook_url
from headstart.errors import HeadstartError, NotFoundError
from headstart.gateway.connecting import gateway_url, is_meant_to_be_off, training_hooks
from headstart.labelstudio import copying, reads, webhooks
from headstart.labelstudio.attaching import attached_backends, bare
from headstart.labelstudio.tasks import seconds
from headstart.report.staleness import LATE_SECONDS
from headstart.scoring.matching import Outcome
from headstart.scoring.overlaps import WHOLE_TASK
from headstart.store import inbox, projects
from headstart.store.projects import StoredProject
from headstart.sync.sweep import checked_info
from headstart.text import counted, duration

CLOCKS_DIFFER_SECONDS = 30
_WHERE = "In Label Studio, under Settings > Annotation > Prelabeling,"


class Finding(Struct):
    """The result of one check."""

    check: str
    ok: bool
    detail: str
    fix: str | None = field(default=None, name="mend")
    project: int | None = None


def fine(check: str, detail: str) -> Finding:
    return Finding(check, True, detail)


def fault(check: str, detail: str, fix: str) -> Finding:
    return Finding(check, False, detail, fix)


def check_project(service: Service, project_id: int) -> Iterator[Finding]:
    for finding in _findings(service, project_id):
        yield replace(finding, project=project_id)


def _findings(service: Service, project_id: int) -> Iterator[Finding]:
    try:
        project = service.project(project_id)
        info = checked_info(service, project)
        ours = own_webhooks(service, project_id)
        yield (registered := _registration(service, project_id, ours))
        if registered.ok:
            yield _delivery(service, project, ours[0])
        yield _scoring(service, project)
        yield _prelabels(service, info)
        if classes := _classes(service, project):
            yield classes
        if gateway := _gateway(service, project_id):
            yield gateway
    except NotFoundError:
        yield fault("project", "It is not connected.", f"Run `headstart connect {project_id}`.")
    except HeadstartError as error:
        fix = f"If the project is gone for good, run `headstart forget {project_id}`."
        yield fault("project", str(error), fix)


def _registration(service: Service, project_id: int, ours: list[webhooks.Webhook]) -> Finding:
    url, fix = webhook_url(service), f"Run `headstart connect {project_id}`."
    if not ours:
        return fault("webhook", "It is not registered.", fix)
    webhook = ours[0]
    lacking = () if webhook.send_for_all_actions else set(webhooks.ACTIONS) - set(webhook.actions)
    problems = {
        "is switched off": not webhook.is_active,
        f"does not go to {url}": webhook.url != url,
        "does not have the current secret": not webhook.has_secret(
            service.environment.secrets().webhook
        ),
        "is sent without its payload": not webhook.send_payload,
        f"is not sent for {', '.join(sorted(lacking))}": lacking,
    }
    if found := [problem for problem, present in problems.items() if present]:
        return fault("webhook", f"It {' and '.join(found)}.", fix)
    return fine("webhook", f"It is registered for {url}.")


def _delivery(service: Service, project: StoredProject, webhook: webhooks.Webhook) -> Finding:
    """Compares the last submit with the last webhook, since Label Studio logs no deliveries."""
    submitted = reads.last_submit(service.label_studio, project.project_id)
    heard = service.project(project.project_id).webhook_at  # read after, so that it is no older
    if submitted > max(seconds(webhook.updated_at), heard + CLOCKS_DIFFER_SECONDS if heard else 0):
        return fault(
            "delivery",
            f"No webhook arrived for the submit of {_ago(submitted)}.",
            f"If the service ran then, Label Studio cannot reach {webhook.url}. Set "
            "HEADSTART_INTERNAL_URL to an address that it can, and run "
            f"`headstart connect {project.project_id}`.",
        )
    if heard is None:
        return fine("delivery", "Nothing has been submitted since the webhook was registered.")
    return fine("delivery", f"The last webhook arrived {_ago(heard)}.")


def _scoring(service: Service, project: StoredProject) -> Finding:
    project_id = project.project_id
    with service.database.read() as connection:
        failures = inbox.failures(connection, project_id)
        oldest = inbox.oldest_waiting(connection, project_id)
    if project.error:
        fix = "Check that the service and its workers have the same variables as this command."
        return fault("scoring", f"The last step failed. {project.error}", fix)
    if failures:
        task, _, cause = failures[0]
        problem = f"{counted(len(failures), 'task')} could not be scored. Task {task}: {cause}"
        return fault("scoring", problem, f"Fix the cause, and run `headstart retry {project_id}`.")
    if oldest and time.time() - oldest > LATE_SECONDS:
        fix = "Check that `headstart serve` runs, and with REDIS_URL `headstart worker` too."
        return fault("scoring", f"A change that arrived {_ago(oldest)} still waits.", fix)
    return fine("scoring", "No change is late, and no task has failed.")


def _prelabels(service: Service, info: reads.ProjectInfo) -> Finding:
    if _is_baseline(service, info.id):
        return fine("prelabels", "This is another project's by-hand baseline, and needs none.")
    if not info.show_collab_predictions:
        fix = f'{_WHERE} turn on "Use predictions to prelabel tasks".'
        return fault("prelabels", "They are switched off, so labelers see none.", fix)
    chosen, models = info.model_version, reads.model_versions(service.label_studio, info.id)
    backends = [backend.title for backend in models.live or ()]
    if chosen and chosen in backends:
        return fine("prelabels", f"They come from the ML backend {chosen!r}.")
    stored = [version.model_version or "" for version in models.static]
    if not stored and not backends:
        fix = "Import predictions, or connect a model under Settings > Model in Label Studio."
        return fault("prelabels", "The project has no predictions and no ML backend.", fix)
    if chosen and [chosen] == stored[:1]:
        return fine("prelabels", f"They come from the newest version, {chosen!r}.")
    if chosen and chosen in stored:  # a newer import may be a candidate, kept back on purpose
        newer = f"{stored[0]!r} has newer predictions. {_WHERE} you can choose it."
        return fine("prelabels", f"They come from {chosen!r}. {newer}")
    if not chosen:
        problem = "No model version is chosen, so Label All Tasks shows none."
    else:
        problem = f"The project is pinned to {chosen!r}, which has no predictions."
    best = next(filter(None, (*backends, *stored)), None)
    fix = f"{_WHERE} choose {best!r}." if best else "Import predictions with a `model_version`."
    return fault("prelabels", problem, fix)


def _classes(service: Service, project: StoredProject) -> Finding | None:
    """Checks that the labeling config has each class that the current model draws."""
    id_, settings = project.project_id, settings_of(project)
    setup = copying.project_setup(service.label_studio, id_)
    if not setup.lists_all_labels:
        return None
    recent = outlook_of(selection_of(service, project, settings), settings).recent
    outcomes, route = recent.outcomes, route_of(service, id_)
    drawn = (outcomes.outcome != Outcome.MISSED) & ~WHOLE_TASK[outcomes.kind]
    names = [recent.scored.names[key] for key in distinct(outcomes.classes[outcomes.label[drawn]])]
    cutoffs = (route and route.cutoffs) or Cutoffs()
    foreign = sorted(
        name
        for name in set(names) - setup.labels
        if not set(name.split(" + ")) <= {"", *setup.labels} and cutoffs.of(name) < inf
    )
    if not foreign:
        return None
    flags = " ".join(f"--class {shlex.quote(f'{name}=off')}" for name in foreign)
    return fault(
        "classes",
        f"The model predicts {', '.join(map(repr, foreign))}, which the labeling config lacks. "
        "Such a region shows with no name, and keeps that class if a labeler leaves it alone.",
        "Have the backend use the config's names, or hide these at the gateway: "
        f"`headstart cutoff {id_} {flags}`.",
    )


def _gateway(service: Service, project_id: int) -> Finding | None:
    """Checks that the project's backend is reached through the gateway alone, if it has one."""
    route, url = route_of(service, project_id), gateway_url(service, project_id)
    registered = training_hooks(service, project_id, url)
    hooks = [hook for hook in registered if hook.is_active]
    fix = f"Run `headstart connect {project_id} --ml-backend {route.url if route else 'URL'}`."
    if route is None:
        return fault("gateway", "It is in use, but has no route.", fix) if hooks else None
    try:
        check_backend(project_id, route.url, route.login)
        if route.challenger:
            check_backend(None, route.challenger.url, route.challenger.login)
    except HeadstartError as error:
        return fault("gateway", str(error), "Start the backend, or connect its new address.")
    backends = attached_backends(service.label_studio, project_id)
    if [bare(backend.url) for backend in backends] != [bare(url)]:
        return fault("gateway", "It is not the project's only ML backend.", fix)
    rival = route.challenger.url if route.challenger else None
    direct = training_hooks(service, project_id, route.url, route.before.backend_url, rival)
    secret = service.environment.secrets().webhook
    problems = {
        "Label Studio gets no answer through it.": backends[0].state != "CO",
        "A webhook passes it by, and can bring eval labels to the backend.": any(
            hook.is_active for hook in direct
        ),
        "The webhook for training events is off or gone, so the backend hears of no work.": not any(
            hook.is_active or is_meant_to_be_off(hook, route) for hook in registered
        ),
        "Training events are sent to it more than once.": len(hooks) > 1,
        "Training events lack the webhook secret.": not all(
            hook.has_secret(secret) for hook in hooks
        ),
    }
    if found := [problem for problem, present in problems.items() if present]:
        return fault("gateway", " ".join(found), fix)
    events = "" if hooks else " The webhook for training events is off."
    return fine("gateway", f"It is the only route to {route.url}.{events}")


def _is_baseline(service: Service, project_id: int) -> bool:
    with service.database.read() as connection:
        others = [p for p in projects.every(connection) if p.project_id != project_id]
    return any((other.settings or {}).get("by_hand_project") == project_id for other in others)


def _ago(moment: float) -> str:
    return f"{duration(max(time.time() - moment, 0))} ago"
