import pytest

from headstart.store import gateway as stored
from tests.support.ml_backend import LOGIN, Scripted, hold_out, put_route, request_for
from tests.support.projects import connected


@pytest.fixture
def backend():
    with Scripted() as server:
        yield server


class Gateway:
    """In this process, with nothing in the background: `record` does the thread's part."""

    def __init__(self, service, client, project, backend):
        self.service, self.project, self.backend = service, project, backend
        self.relay = client.application.extensions["gateway"]
        self.http = client.application.test_client()
        self.route()

    def route(self, **settings):
        put_route(self.service, self.project.id, self.backend.url, **settings)
        self.relay.refresh(self.service.database)

    def post(self, path, body, **options):
        options = options or {"auth": LOGIN}
        return self.http.post(f"/ml/{self.project.id}/{path}", json=body, **options)

    def predict(self, *tasks, context=None):
        response = self.post("predict", request_for(*tasks, context=context))
        assert response.status_code == 200, response.text
        return response.json["results"]

    def record(self):
        self.relay.journal.store(self.service.database)

    def history(self, task):
        self.record()
        with self.service.database.read() as connection:
            return stored.recorded(connection, self.project.id, [task])

    def hold_out(self, *tasks):
        hold_out(self.service, self.project.id, tasks)
        self.relay.refresh(self.service.database)


@pytest.fixture
def gateway(service, stand_in, client, backend):
    return Gateway(service, client, connected(service, stand_in), backend)
