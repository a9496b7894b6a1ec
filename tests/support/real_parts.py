"""Starts the real programs that tests run against. Everything listens on loopback only."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import httpx
import pytest

from headstart.demo.run import is_up
from headstart.labelstudio.client import LabelStudio

ROOT = Path(__file__).parents[2]
EMAIL, PASSWORD = "admin@example.com", "test-password-123"
_PORTS = cycle(random.sample(range(20_000, 32_768), 12_768))  # shuffled, for runs side by side


def require(found, how_to_get_it):
    """Without a real part its tests skip and say why. In CI that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(how_to_get_it)
    return found


def wait_for(condition, seconds=60, what=None):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if what else condition}"
        time.sleep(0.05)
    return value


def free_port():
    """One that stays free: the system gives only higher ones to servers that ask for any."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, stop=signal.SIGTERM, **options):
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        process.send_signal(stop)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def redis_server(folder, port=None):
    program = require(shutil.which("redis-server"), "needs redis-server on the PATH")
    port = port or free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
    with running(command, folder / "redis.log"):
        wait_for(lambda: listens(port))
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def postgresql_server():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    programs = Path(require(found, "needs PostgreSQL's server programs")).resolve().parent
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="headstart-postgresql-") as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # it refuses to run as root
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        create = [programs / "initdb", "-D", "data", "-U", "headstart", "-A", "trust"]
        create += ["-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port)]
        command += ["-k", "", "-F", "-N", "200"]
        log = Path(folder) / "log"
        with running(command, log, stop=signal.SIGQUIT, **options):
            wait_for(lambda: "ready to accept" in log.read_text(), what=log.read_text)
            yield f"postgresql://headstart@127.0.0.1:{port}/postgres"


def postgresql_pid(url):
    """The main process of a server that `postgresql_server` has started."""
    import psycopg

    with psycopg.connect(url) as connection:
        [[lines]] = connection.execute("SELECT pg_read_file('postmaster.pid')")
    return int(lines.split()[0])


@contextmanager
def stopped(pid):
    """Stops a process and its children, without ending them."""
    os.kill(pid, signal.SIGSTOP)
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children")
        require(children.exists(), "needs Linux's list of a process's children")
        with ExitStack() as stack:
            for child in map(int, children.read_text().split()):
                os.kill(child, signal.SIGSTOP)
                stack.callback(os.kill, child, signal.SIGCONT)
            yield
    finally:
        os.kill(pid, signal.SIGCONT)


def new_database(server):
    """The address of an empty schema, which is far quicker to make than a database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    return f"{server}?options=-csearch_path%3D{name}"


@dataclass
class RealLabelStudio:
    url: str
    api_key: str

    def __post_init__(self):
        self.api = LabelStudio(self.url, self.api_key)

    @property
    def variables(self):
        return {"LABEL_STUDIO_URL": self.url, "LABEL_STUDIO_API_KEY": self.api_key}

    def call(self, method, path, body=None, **params):
        response = self.api.request(method, f"api/{path}", json=body, params=params)
        return response.json() if response.content else None

    def create_project(self, config, tasks=(), **settings):
        """The project's id, and those of its tasks."""
        body = {"title": "Generated for a test", "label_config": config, **settings}
        project = self.call("POST", "projects/", body)["id"]
        if not (tasks := list(tasks)):
            return project, []
        done = self.call("POST", f"projects/{project}/import", tasks, return_task_ids="true")
        # On SQLite an import can succeed without its predictions.
        assert done["prediction_count"] == sum(len(t.get("predictions", ())) for t in tasks)
        return project, done["task_ids"]

    def legacy_token(self):
        with logged_in(self.url) as web:
            both = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
            web.post("/api/jwt/settings", json=both).raise_for_status()
            return web.get("/api/current-user/token").json()["token"]


@contextmanager
def label_studio_server(folder, **settings):
    """A new Label Studio, with telemetry off, that may call loopback addresses. A setting of
    None is left at Label Studio's default."""
    installed = ROOT / ".label-studio" / "bin" / "label-studio"
    program = os.environ.get("TEST_LABEL_STUDIO_PROGRAM") or (installed.exists() and installed)
    require(program, "needs Label Studio: run `make label-studio`")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    variables = os.environ | {
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
        "XDG_CONFIG_HOME": str(folder / "config"),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "SSRF_PROTECTION_ENABLED": "false",
        "ML_BLOCK_LOCAL_IP": "false",
        **settings,
    }
    variables = {k: v for k, v in variables.items() if v is not None and k != "PYTHONPATH"}
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1"]
    command += ["--port", str(port), "--username", EMAIL, "--password", PASSWORD]
    with running(command, folder / "label-studio.log", env=variables) as process:
        wait_for(lambda: process.poll() is not None or is_up(url), 900)
        assert process.poll() is None, (folder / "label-studio.log").read_text()
        with logged_in(url) as web:
            key = web.post("/api/token/").raise_for_status().json()["token"]
        yield RealLabelStudio(url, key)


@contextmanager
def logged_in(url, form="login", email=EMAIL):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as web:
        web.get(f"/user/{form}/")
        csrf = web.cookies["csrftoken"]
        web.post(
            f"/user/{form}/",
            data={"email": email, "password": PASSWORD, "csrfmiddlewaretoken": csrf},
        )
        web.headers["X-CSRFToken"] = web.cookies["csrftoken"]
        yield web


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    names = filter(
        None, (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    )
    program = require(
        next(filter(None, map(shutil.which, names)), None), "needs chromium on the PATH"
    )
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[only_loopback])
        try:
            yield browser
        finally:
            browser.close()
