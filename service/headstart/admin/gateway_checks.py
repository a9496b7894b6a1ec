"""`headstart doctor`'s check that a project's backend is reached through the gateway alone."""

from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from headstart.admin import doctor
from headstart.admin.findings import Finding, fault, fine
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import HeadstartError
from headstart.gateway.address import check_backend
from headstart.gateway.connecting import gateway_url, route_of, training_hooks
from headstart.labelstudio.attaching import attached_backends, bare


def examine(environment: Environment, project_id: int | None) -> Iterator[Finding]:
    """All of the doctor's checks. A project's gateway comes after its prelabels, which are
    checked only if the database and Label Studio can be used."""
    for finding in doctor.examine(environment, project_id):
        yield finding
        if finding.check == "prelabels" and finding.project:
            service = Service(environment)
            with closing(service.database):
                try:
                    found = _route(service, finding.project)
                except HeadstartError as error:
                    found = fault("gateway", str(error), "Run `headstart doctor` again.")
            if found:
                yield replace(found, project=finding.project)


def _route(service: Service, project_id: int) -> Finding | None:
    route, url = route_of(service, project_id), gateway_url(service, project_id)
    hooks = [hook for hook in training_hooks(service, project_id, url) if hook.is_active]
    mend = f"Run `headstart connect {project_id} --ml-backend {route.url if route else 'URL'}`."
    if route is None:
        return fault("gateway", "It is in use, but has no route.", mend) if hooks else None
    try:
        check_backend(project_id, route.url, route.login)
    except HeadstartError as error:
        return fault("gateway", str(error), "Start the backend, or connect its new address.")
    backends = attached_backends(service.label_studio, project_id)
    if [bare(backend.url) for backend in backends] != [bare(url)]:
        return fault("gateway", "It is not the project's only ML backend.", mend)
    direct = training_hooks(service, project_id, route.url, route.before.backend_url)
    secret = service.environment.secrets().webhook
    problems = {
        "Label Studio gets no answer through it.": backends[0].state != "CO",
        "A webhook passes it by, and can bring eval labels to the backend.": any(
            hook.is_active for hook in direct
        ),
        "Training events are sent to it more than once.": len(hooks) > 1,
        "Training events lack the webhook secret.": not all(hook.bears(secret) for hook in hooks),
    }
    if found := [problem for problem, present in problems.items() if present]:
        return fault("gateway", " ".join(found), mend)
    events = "" if hooks else " The webhook for training events is off."
    return fine("gateway", f"It is the only route to {route.url}.{events}")
