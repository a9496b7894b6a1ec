"""Checks an installation, and says how to fix each fault. It changes nothing in Label Studio."""

from collections.abc import Iterator
from contextlib import ExitStack

import httpx

from headstart.admin.project_checks import Finding, check_project, fault, fine
from headstart.alerts.channels import configured_channels
from headstart.core.change_guard import not_taken_over
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import HeadstartError
from headstart.labelstudio import webhooks
from headstart.store import alerts, projects
from headstart.sync.queue import open_queue, ping_worker
from headstart.text import listed_ids

WORKER_SECONDS = 10


def examine(environment: Environment, project_id: int | None = None) -> Iterator[Finding]:
    """Checks the installation, and then one project or every connected one."""
    try:
        check_settings(environment)
    except HeadstartError as error:
        yield fault("settings", str(error), "Correct it, and run `headstart doctor` again.")
        return
    with ExitStack() as stack:
        try:
            service = stack.enter_context(Service.existing_or_temporary(environment))
            service.check_writable()
        except (HeadstartError, OSError) as error:
            fix = "Check DATABASE_URL, or that HEADSTART_DATA_DIR is writable and has room."
            yield fault("database", str(error), fix)
            return
        database = service.database
        if service.environment.database_url == environment.database_url:
            yield fine("database", f"{database.file or 'PostgreSQL'} can be written.")
        else:
            place = "DATABASE_URL" if environment.database_url else environment.data_path
            yield fine("database", f"There is none in {place} yet. `headstart serve` creates it.")
        if restored := not_taken_over(database):
            problem = "This copy of a backup changes nothing in Label Studio yet."
            fix = (
                f"If it replaces the original, run `headstart connect` for {listed_ids(restored)}."
            )
            yield fault("restored", problem, fix)
        yield from _web(service)
        yield from _queue(service)
        with database.read() as connection:
            connected = [project.project_id for project in projects.every(connection)]
            undelivered = alerts.undelivered(connection)
        if undelivered:
            fix = "`headstart alerts list` has the causes; then run `headstart alerts retry`."
            yield fault(
                "alerts", f"Deliveries that failed, or wait behind one: {undelivered}.", fix
            )
        yield (token := _token(service))
        if not (project_id or connected):
            yield fault("projects", "None is connected.", "Run `headstart connect PROJECT_ID`.")
        if token.ok:
            for one in [project_id] if project_id else connected:
                yield from check_project(service, one)


def check_settings(environment: Environment) -> None:
    """Raises `InputError` for a variable that cannot be right."""
    environment.check()
    configured_channels(environment)
    if url := environment.redis_url:
        open_queue(url)


def _web(service: Service) -> Iterator[Finding]:
    url = service.internal_url
    headers = {"Authorization": f"Bearer {service.environment.secrets().token}"}
    start = "Run `headstart serve`, and check HEADSTART_PUBLIC_URL."
    try:
        # The token goes only to an address that answers as Headstart does.
        if httpx.get(f"{url}/health").content != b'{"status":"ok"}':
            yield fault("service", f"What answers at {url} is not Headstart.", start)
            return
        reply = httpx.get(f"{url}/ready", headers=headers, timeout=20)
    except httpx.HTTPError:
        yield fault("service", f"Nothing answers at {url}.", start)
        return
    if (status := reply.status_code) == 401:
        fix = "Give every process the same HEADSTART_TOKEN, or the same HEADSTART_DATA_DIR."
        yield fault("service", f"The service at {url} has another token than this command.", fix)
    elif status != 200:
        fix = "Check its database; its log has the cause."
        yield fault("service", f"The service at {url} is not ready ({status}).", fix)
    else:
        yield fine("service", f"It is ready at {url}.")
        yield from _loops("service", reply.json().get("loops", {}))


def _loops(process: str, problems: dict[str, str | None]) -> Iterator[Finding]:
    fix = f"Fix the cause, and the loop goes on by itself. The {process}'s log has more."
    for name, problem in problems.items():
        if problem:
            yield fault("loops", f"The {process}'s loop {name!r} fails. {problem}", fix)
    if not any(problems.values()):
        yield fine("loops", f"The {process}'s {len(problems)} background loops run.")


def _queue(service: Service) -> Iterator[Finding]:
    url = service.environment.redis_url
    if not url:
        yield fine("worker", "REDIS_URL is not set, so `headstart serve` does the scoring.")
        return
    from redis import RedisError

    try:
        answer = ping_worker(open_queue(url), WORKER_SECONDS)
    except RedisError as error:
        yield fault("redis", f"It cannot be used: {error}", "Start Redis, or correct REDIS_URL.")
        return
    yield fine("redis", "It answers.")
    if answer is None:
        problem = f"None took a job within {WORKER_SECONDS} seconds."
        yield fault("worker", problem, "Run `headstart worker` with the same REDIS_URL.")
    elif answer.installation != service.installation:
        fix = "Give it the same DATABASE_URL, or the same HEADSTART_DATA_DIR."
        yield fault("worker", "The one that answered uses another database.", fix)
    else:
        yield fine("worker", "One took a job.")
        yield from _loops("worker", answer.loops)


def _token(service: Service) -> Finding:
    try:
        webhooks.list_webhooks(service.label_studio)
    except HeadstartError as error:
        return fault("token", str(error), "Correct LABEL_STUDIO_URL or LABEL_STUDIO_API_KEY.")
    return fine("token", f"Label Studio at {service.label_studio.url} accepts it.")
