from datetime import UTC, datetime

import pytest

from headstart.demo.stand_in import stamp
from headstart.store import gateway as stored
from tests.support.build import at
from tests.support.ml_backend import LOGIN, Scripted, as_opened, hold_out, put_route, request_for
from tests.support.projects import connected, submit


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

    def probe(self):
        """One round, whether or not it is due."""
        self.service.environment.variables["HEADSTART_PROBE_SECONDS"] = "0.000001"
        self.relay.probe(self.service, self.project.id)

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


@pytest.fixture
def label(gateway, client):
    def label(task, result, predictions=(), born=0, **more):
        now = stamp(datetime.now(UTC))
        made = {"id": task, "result": result, "created_at": now, "lead_time": 5.0} | more
        body = {"id": task, "created_at": at(born), "annotations": [made]}
        submit(client, gateway.project, body | {"predictions": list(predictions)})
        return made

    return label


@pytest.fixture
def report(gateway, client, settle):
    def report(**query):
        gateway.record()
        settle()
        return client.get(f"/api/projects/{gateway.project.id}/report", query_string=query).json

    return report


@pytest.fixture
def work(gateway, label):
    """Opens each task and submits `final(task, regions)`, as Label Studio and a labeler would."""

    def work(tasks, final=lambda task, regions: regions, seconds=lambda task, regions: 5.0, **by):
        for task in tasks:
            name = gateway.post("setup", {}).json["model_version"]
            (served,) = gateway.predict(task)
            regions = as_opened(served) if served else []
            now = stamp(datetime.now(UTC))
            held = (
                [{"model_version": name} | served | {"id": task, "created_at": now}]
                if served
                else []
            )
            more = {
                "parent_prediction": task if served else None,
                "lead_time": seconds(task, regions),
            }
            label(task, final(task, regions), held, **more, **by)

    return work
