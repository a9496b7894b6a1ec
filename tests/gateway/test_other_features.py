"""Backups and the eval set, for a project behind the gateway."""

from contextlib import closing

import pytest

from headstart.admin.backup import back_up, restore
from headstart.core.backend import backend_of
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.gateway.prediction_history import prediction_history
from headstart.labelstudio.backend import Backend, BackendClient, basic
from headstart.web.app import create_app
from tests.support.build import at, box
from tests.support.deployment import on_both_databases
from tests.support.ml_backend import LOGIN, asked, request_for


@on_both_databases
def test_a_restored_gateway_keeps_its_login_rules_and_history(gateway, service, backend, tmp_path):
    tasks, project = range(1, 41), gateway.project.id
    gateway.route(blind_share=0.5)
    gateway.hold_out(40)
    served = [bool(slot) for slot in gateway.predict(*tasks)]
    gateway.record()
    gateway.route(blind_share=0, login=("model", "secret"))
    back_up(service, tmp_path / "backup")

    with closing(Service(Environment({"HEADSTART_DATA_DIR": str(tmp_path / "new")}))) as restored:
        restore(restored, tmp_path / "backup")
        for task in tasks:
            histories = [prediction_history(one, project, task) for one in (service, restored)]
            assert histories[0] == histories[1]
            assert len(histories[1]) == (task != 40)
        app = create_app(restored, wake=lambda: None)
        app.extensions["gateway"].refresh(restored.database)
        reply = app.test_client().post(
            f"/ml/{project}/predict", json=request_for(*tasks), auth=LOGIN
        )
    assert [bool(slot) for slot in reply.json["results"]] == served
    assert 5 < sum(served) < 35
    assert backend.received[-1].headers["Authorization"] == basic(("model", "secret"))


@pytest.mark.parametrize("still_set", [False, True])
def test_eval_scoring_passes_the_gateway_by_with_the_backends_login(
    gateway, service, stand_in, backend, still_set
):
    login, project = ("model", "pässword"), gateway.project.id
    gateway.route(login=login)
    gateway.hold_out(1)
    ours = {"id": 1, "url": f"http://127.0.0.1/ml/{project}", "extra_params": {"a": 1}}
    stand_in.fault = lambda call: call.path == "/api/ml/" and (200, [ours], {})
    if still_set:  # from `connect`, which takes the user from Label Studio
        service.environment.variables[f"HEADSTART_BACKEND_PASSWORD_{project}"] = login[1]

    client = BackendClient(backend_of(service, project), project, at(0), "<View/>")
    assert (client.setup(""), len(client.predict(asked(1)).result)) == ("v1", 1)
    assert {call.headers["Authorization"] for call in backend.received} == {basic(login)}
    assert backend.calls("/setup")[0].json["extra_params"] == {"a": 1}


def test_eval_scoring_reads_what_python_writes_but_json_forbids(backend):
    backend.predict = lambda task: {"result": [box(id="\ud83d")], "score": float("nan")}
    prediction = BackendClient(Backend(backend.url), 1, at(0), "").predict(asked(1))
    assert (len(prediction.result), prediction.score) == (1, None)
