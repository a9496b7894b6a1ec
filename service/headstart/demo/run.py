"""Runs a service of the demo's own, and plays the simulated session to it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import httpx

from headstart.admin import connecting
from headstart.core.projects import save_settings
from headstart.core.service import Service
from headstart.demo import simulation, team
from headstart.demo.gateway import play_gateway
from headstart.demo.pictures import Album
from headstart.demo.saving_work import AUDIT_BEFORE_END, SavingWork
from headstart.demo.stand_in import StandIn
from headstart.demo.waiting import wait_until
from headstart.environment import Environment
from headstart.errors import InputError, UnavailableError
from headstart.progress import Progress, silent
from headstart.store import projects

PROJECT_ID = 1
UNLABELED_TASKS = 5000

_USERS_OWN = ("HEADSTART_", "LABEL_STUDIO_", "REDIS_URL", "DATABASE_URL")


@contextmanager
def demo_service(port: int = 0) -> Iterator[tuple[Service, StandIn]]:
    """Starts a service in a temporary folder. None of the user's data or channels is touched."""
    with tempfile.TemporaryDirectory(prefix="headstart-demo-") as folder, StandIn() as stand_in:
        port = free_port(port)
        variables = {k: v for k, v in os.environ.items() if not k.startswith(_USERS_OWN)}
        variables |= stand_in.variables | {"HEADSTART_DATA_DIR": folder, "no_proxy": "127.0.0.1"}
        variables["LABEL_STUDIO_PUBLIC_URL"] = "none"
        os.environ["no_proxy"] = "127.0.0.1"
        service = Service(Environment(variables))
        command = [sys.executable, "-m", "headstart", "serve", "--port", str(port)]
        with (
            tempfile.TemporaryFile() as log,
            subprocess.Popen(command, env=variables, stdout=log, stderr=log) as server,
        ):
            try:
                wait_until(lambda: server.poll() is not None or is_up(f"http://127.0.0.1:{port}"))
                if server.poll() is not None:
                    log.seek(0)
                    raise UnavailableError(f"The service did not start: {log.read().decode()}")
                yield service, stand_in
            finally:
                server.terminate()


def play(service: Service, stand_in: StandIn, progress: Progress = silent) -> None:
    """Submits each task through the webhook, and ends when all are scored."""
    tasks = list(team.with_findings(simulation.simulate()))
    album = stand_in.files = Album()
    for task, true in zip(tasks, simulation.simulate(), strict=True):
        album.add(task, true["annotations"][0]["result"])
    stand_in.users = [*simulation.USERS, team.USER]
    project = stand_in.add_project(simulation.TITLE, [simulation.CONTROL])
    project.put({"id": number + 1} for number in range(len(tasks) + UNLABELED_TASKS))
    started = time.time()
    connecting.connect(service, project.id)
    connecting.backfill(service, project.id, started)
    save_settings(service, project.id, {"hourly_rate": team.HOURLY_RATE}, merge=True)
    settle = partial(wait_until, lambda: _is_idle(service))
    saving = SavingWork(service, stand_in, project, settle, progress)
    for number, task in enumerate(tasks, 1):
        stand_in.submit(project, task)
        if number == len(tasks) - AUDIT_BEFORE_END:
            saving.audit(album, task)
        progress("Simulated labelers submit", number, len(tasks))
    settle()
    play_gateway(service, stand_in, project, album, len(tasks) + 1, progress)
    saving.finish()


def free_port(wanted: int = 0) -> int:
    """Returns the port if it is free, or any free one for 0."""
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise InputError(
            f"Port {wanted} cannot be used: {os.strerror(error.errno or 0)}."
        ) from None


def is_up(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.HTTPError:
        return False


def _is_idle(service: Service) -> bool:
    with service.database.read() as connection:
        busy = projects.with_work(connection, time.time())
    project = service.project(PROJECT_ID)
    return not busy and project.review_at is None and project.error is None
