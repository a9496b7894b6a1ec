"""`headstart doctor`'s checks of one project."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from headstart.admin.findings import Finding, fault, fine
from headstart.core.service import Service
from headstart.core.webhook import own_webhooks, webhook_url
from headstart.errors import HeadstartError, NotFoundError
from headstart.labelstudio import reads, webhooks
from headstart.labelstudio.tasks import seconds
from headstart.report.staleness import LATE_SECONDS
from headstart.store import inbox, projects
from headstart.store.projects import StoredProject
from headstart.sync.sweep import checked_info
from headstart.text import counted, duration

CLOCKS_DIFFER_SECONDS = 30
_WHERE = "In Label Studio, under Settings > Annotation > Prelabeling,"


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
    except NotFoundError:
        yield fault("project", "It is not connected.", f"Run `headstart connect {project_id}`.")
    except HeadstartError as error:
        mend = f"If the project is gone for good, run `headstart forget {project_id}`."
        yield fault("project", str(error), mend)


def _registration(service: Service, project_id: int, ours: list[webhooks.Webhook]) -> Finding:
    url, mend = webhook_url(service), f"Run `headstart connect {project_id}`."
    if not ours:
        return fault("webhook", "It is not registered.", mend)
    webhook = ours[0]
    lacking = () if webhook.send_for_all_actions else set(webhooks.ACTIONS) - set(webhook.actions)
    problems = {
        "is switched off": not webhook.is_active,
        f"does not go to {url}": webhook.url != url,
        "does not have the current secret": not webhook.bears(
            service.environment.secrets().webhook
        ),
        "is sent without its payload": not webhook.send_payload,
        f"is not sent for {', '.join(sorted(lacking))}": lacking,
    }
    if found := [problem for problem, present in problems.items() if present]:
        return fault("webhook", f"It {' and '.join(found)}.", mend)
    return fine("webhook", f"It is registered for {url}.")


def _delivery(service: Service, project: StoredProject, webhook: webhooks.Webhook) -> Finding:
    """Label Studio keeps no record of deliveries, so its last submit is held against ours."""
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
        mend = "Check that the service and its workers have the same variables as this command."
        return fault("scoring", f"The last step failed. {project.error}", mend)
    if failures:
        task, _, cause = failures[0]
        problem = f"{counted(len(failures), 'task')} could not be scored. Task {task}: {cause}"
        return fault("scoring", problem, f"Mend the cause, and run `headstart retry {project_id}`.")
    if oldest and time.time() - oldest > LATE_SECONDS:
        mend = "Check that `headstart serve` runs, and with REDIS_URL `headstart worker` too."
        return fault("scoring", f"A change that arrived {_ago(oldest)} still waits.", mend)
    return fine("scoring", "No change is late, and no task has failed.")


def _prelabels(service: Service, info: reads.ProjectInfo) -> Finding:
    if _is_baseline(service, info.id):
        return fine("prelabels", "This is another project's by-hand baseline, and needs none.")
    if not info.show_collab_predictions:
        mend = f'{_WHERE} turn on "Use predictions to prelabel tasks".'
        return fault("prelabels", "They are switched off, so labelers see none.", mend)
    chosen, models = info.model_version, reads.model_versions(service.label_studio, info.id)
    backends = [backend.title for backend in models.live or ()]
    if chosen and chosen in backends:
        return fine("prelabels", f"They come from the ML backend {chosen!r}.")
    stored = [version.model_version or "" for version in models.static]
    if not stored and not backends:
        mend = "Import predictions, or connect a model under Settings > Model in Label Studio."
        return fault("prelabels", "The project has no predictions and no ML backend.", mend)
    if chosen and [chosen] == stored[:1]:
        return fine("prelabels", f"They come from the newest version, {chosen!r}.")
    if not chosen:
        problem = "No model version is chosen, so Label All Tasks shows none."
    elif chosen in stored:
        problem = f"The project is pinned to {chosen!r}, but {stored[0]!r} has newer predictions."
    else:
        problem = f"The project is pinned to {chosen!r}, which has no predictions."
    best = next(filter(None, (*backends, *stored)), None)
    mend = f"{_WHERE} choose {best!r}." if best else "Import predictions with a `model_version`."
    return fault("prelabels", problem, mend)


def _is_baseline(service: Service, project_id: int) -> bool:
    with service.database.read() as connection:
        others = [p for p in projects.every(connection) if p.project_id != project_id]
    return any((other.settings or {}).get("by_hand_project") == project_id for other in others)


def _ago(moment: float) -> str:
    return f"{duration(max(time.time() - moment, 0))} ago"
