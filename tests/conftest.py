import os
import time

import pytest
from hypothesis import HealthCheck, settings

from headstart.core.service import Service
from headstart.environment import Environment
from headstart.store import projects
from headstart.sync.step import step
from headstart.web.app import create_app
from tests.support import real_parts
from tests.support.deployment import TOKEN, Deployment, base_variables
from tests.support.faulty import Faulty

BROWSER_MILLISECONDS = 120_000  # the longest wait for a page

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A test must never reach the developer's own data, Label Studio or alert channels.
for name in list(os.environ):
    if name.startswith(("HEADSTART_", "LABEL_STUDIO_", "REDIS_URL", "DATABASE_URL")):
        del os.environ[name]
os.environ["no_proxy"] = "127.0.0.1,localhost"


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect

    expect.set_options(timeout=BROWSER_MILLISECONDS)
    with real_parts.chromium() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A tab that fails the test on a script error, or on anything that the page's policy blocks."""
    problems = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(BROWSER_MILLISECONDS)
        tab = context.new_page()
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.on("console", lambda m: "Security Policy" in m.text and problems.append(m.text))
        yield tab
    assert not problems


@pytest.fixture(scope="session")
def label_studio(tmp_path_factory):
    """The real one. To save its start, TEST_LABEL_STUDIO_URL and _API_KEY name a running one."""
    if url := os.environ.get("TEST_LABEL_STUDIO_URL"):
        yield real_parts.RealLabelStudio(url, os.environ["TEST_LABEL_STUDIO_API_KEY"])
        return
    with real_parts.label_studio_server(tmp_path_factory.mktemp("label-studio")) as server:
        yield server


@pytest.fixture
def s3():
    """A local S3 server's address, and a client of it."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port := real_parts.free_port(), verbose=False)
    server.start()
    keys = {
        "aws_access_key_id": "test",
        "aws_secret_access_key": "test",
        "region_name": "us-east-1",
    }
    url = f"http://127.0.0.1:{port}"
    yield keys | {"s3_endpoint": url}, boto3.client("s3", endpoint_url=url, **keys)
    server.stop()


@pytest.fixture
def redis_url(tmp_path):
    with real_parts.redis_server(tmp_path) as url:
        yield url


@pytest.fixture(scope="session")
def postgresql():
    with real_parts.postgresql_server() as server:
        yield server


@pytest.fixture
def database_url(request):
    """Empty for SQLite. See `on_both_databases`; TEST_DATABASE=postgresql switches every test."""
    if getattr(request, "param", os.environ.get("TEST_DATABASE")) == "postgresql":
        return real_parts.new_database(request.getfixturevalue("postgresql"))
    return ""


@pytest.fixture
def deployment(tmp_path, database_url):
    with Deployment(tmp_path, {"DATABASE_URL": database_url}) as processes:
        yield processes


@pytest.fixture
def stand_in():
    with Faulty() as server:
        yield server


@pytest.fixture
def service(tmp_path, stand_in, database_url):
    """In this process, with nothing in the background: `settle` does the worker's part."""
    variables = base_variables(tmp_path) | stand_in.variables | {"DATABASE_URL": database_url}
    made = Service(Environment(variables))
    yield made
    made.close()


@pytest.fixture
def client(service, monkeypatch):
    monkeypatch.setattr("headstart.sync.intake.POSTGRESQL_SECONDS", 60)  # for a busy machine
    made = create_app(service, wake=lambda: None).test_client()
    made.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return made


@pytest.fixture
def settle(service):
    """Works until nothing is due. With `sweep`, it looks for unannounced changes too."""

    def work(*, sweep=False):
        with service.database.write() as connection:
            if sweep:
                projects.sweep_all_now(connection)
        for _ in range(2000):
            with service.database.write() as connection:
                for project in projects.every(connection):
                    if project.review_at:
                        projects.update(connection, project.project_id, review_at=0)
                due = projects.with_work(connection, time.time())
            if not due:
                return
            for project_id in due:
                step(service, project_id)
        raise AssertionError("the work never ends")

    return work
