"""What Label Studio and the backend each see of the other."""

import json

import pytest

from headstart.labelstudio.backend import basic
from headstart.store import audits
from headstart.store.accept_records import Audit
from tests.support.build import at, box
from tests.support.deployment import TOKEN, WEBHOOK_SECRET
from tests.support.ml_backend import LOGIN, asked, request_for
from tests.support.projects import AS_LABEL_STUDIO


def blind_among(gateway, tasks):
    return {task for task, slot in zip(tasks, gateway.predict(*tasks), strict=True) if slot == []}


@pytest.mark.parametrize("path", ["health", "setup", "validate", "versions", "train", "webhook"])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_call_and_its_reply_pass_unchanged_with_the_backends_login(
    gateway, backend, method, path
):
    gateway.route(login=("model", "pässword"))
    backend.fault = lambda call: (418, b'{"said":  NaN}', {"Set-Cookie": "a=b"})
    url, body = f"/ml/{gateway.project.id}/{path}?project=1.2", b'{"schema":  "<View/>"}'
    reply = gateway.http.open(url, method=method, data=body, auth=LOGIN, headers={"X-Own": "é"})
    assert (reply.status_code, reply.data) == (418, b'{"said":  NaN}')
    assert "Set-Cookie" not in reply.headers
    (call,) = backend.received
    assert (call.path, call.body, call.headers["X-Own"]) == (f"/{path}?project=1.2", body, "é")
    assert call.headers["Authorization"] == "Basic bW9kZWw6cORzc3dvcmQ="


def test_the_gateways_own_secrets_never_reach_the_backend(gateway, backend):
    gateway.post("setup", {})
    gateway.post("webhook", {"action": "X"}, headers=AS_LABEL_STUDIO)
    assert ["Authorization" in call.headers for call in backend.received] == [False, False]


def test_a_training_hook_keeps_its_own_authorization(gateway, backend):
    gateway.route(login=("model", "secret"), hook_authorization="Token theirs")
    gateway.post("webhook", {"action": "ANNOTATION_CREATED"}, headers=AS_LABEL_STUDIO)
    gateway.post("webhook", {"action": "START_TRAINING"})
    sent = [call.headers["Authorization"] for call in backend.received]
    assert sent == ["Token theirs", basic(("model", "secret"))]


def test_an_apply_and_its_undo_set_off_no_training(gateway, backend, service):
    def passed(job, *events):
        with service.database.write() as connection:
            audit = Audit(number=1, max_error=0.05, risk=0.04, seed=0)
            audits.save(connection, gateway.project.id, audit, job=job)
        gateway.relay.refresh(service.database)
        backend.received.clear()
        for event in events:
            assert gateway.post("webhook", event).status_code == 200
        return [json.loads(call.body) for call in backend.received]

    on_submit = {"action": "START_TRAINING", "project": {"min_annotations_to_start_training": 1}}
    by_hand = {"action": "START_TRAINING", "project": {"min_annotations_to_start_training": 0}}
    labeled = {"action": "ANNOTATION_CREATED", "annotation": {"id": 1, "task": 5, "lead_time": 3}}
    accepted = labeled | {"annotation": {"id": 2, "task": 6, "last_action": "prediction"}}
    deleted = {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 2}]}
    assert passed(None, on_submit, deleted, labeled) == [on_submit, deleted, labeled]
    assert passed("plan", on_submit, deleted, labeled) == [on_submit, deleted, labeled]
    assert passed("apply", on_submit, accepted, on_submit, by_hand) == [by_hand]
    assert passed("apply", labeled, on_submit, accepted, on_submit) == [labeled, on_submit]
    assert passed("undo", deleted, labeled, on_submit) == [labeled, on_submit]


@pytest.mark.parametrize(
    "header",
    ["", f"Bearer {TOKEN}", f"Bearer {WEBHOOK_SECRET}", basic(("headstart", "")), "Basic é"],
)
def test_predictions_need_the_password(gateway, backend, header):
    reply = gateway.post("predict", request_for(1), headers={"Authorization": header})
    assert (reply.status_code, backend.received) == (401, [])


def test_only_the_protocols_routes_of_the_right_project_are_forwarded(gateway, backend):
    assert gateway.http.get(f"/ml/{gateway.project.id + 1}/health", auth=LOGIN).status_code == 401
    assert gateway.post("admin", {}).status_code == 404
    for task in ({"data": {}}, {"id": 1, "created_at": "\ud800"}):
        assert gateway.post("predict", {"tasks": [task]}).status_code == 400
    assert backend.received == []


def test_a_redirect_is_neither_followed_nor_passed_on(gateway, backend):
    backend.fault = lambda call: (307, {}, {"Location": f"{backend.url}/elsewhere"})
    reply = gateway.post("predict", request_for(1))
    assert (reply.status_code, reply.location, len(backend.received)) == (502, None, 1)


def test_a_backend_that_is_down_is_an_error_for_label_studio(gateway, backend):
    backend.__exit__()
    assert gateway.http.get(f"/ml/{gateway.project.id}/health", auth=LOGIN).status_code == 502


def test_regions_get_ids_only_where_they_have_none(gateway, backend):
    relation = {"type": "relation", "from_id": "a", "to_id": "b"}
    bound = [{"type": "rectangle", "id": "a"}, {"type": "labels", "id": "a"}, box(id="b"), relation]
    backend.predict = lambda task: [{"result": [*bound, box(), box(id="")], "score": float("nan")}]
    first, second = (gateway.predict(1)[0][0]["result"] for _ in range(2))
    assert first[:4] == second[:4] == bound
    assert len({result["id"] for result in first[4:] + second[4:]} - {""}) == 4


def test_the_blind_sample_is_random_and_fixed_per_task(gateway):
    gateway.route(blind_share=0.2)
    blind = blind_among(gateway, range(1, 2001))
    assert 340 < len(blind) < 460
    assert blind_among(gateway, range(2000, 0, -1)) == blind
    assert gateway.predict(min(blind)) == [[]]
    # The same ids, given to new tasks after the old ones were deleted.
    again = gateway.predict(*(asked(task, created_at=at(9)) for task in blind))
    assert 0.1 < again.count([]) / len(blind) < 0.3


def test_a_blind_task_stays_blind_when_the_share_is_lowered(gateway):
    gateway.route(blind_share=0.5)
    blind = blind_among(gateway, range(1, 41))
    gateway.record()
    gateway.route(blind_share=0)
    assert blind_among(gateway, range(1, 81)) == blind != set()


def test_a_task_that_holds_a_prediction_is_not_blind(gateway):
    gateway.route(blind_share=1)
    assert [bool(slot) for slot in gateway.predict(asked(1, predictions=[{}]), 2)] == [True, False]


@pytest.mark.parametrize(
    ("reply", "passed_on"),
    [
        ({"results": [{"result": [box()]}] * 4}, []),
        ({"results": {"result": [box()]}}, []),
        (b'{"results": [{"result": [], "note": "\xff"}, [], []]}', []),
    ],
)
def test_a_reply_that_fits_no_tasks_reveals_nothing(gateway, backend, reply, passed_on):
    backend.fault = lambda call: (200, reply, {})
    own = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    assert gateway.post("predict", request_for(1, 2, 3)).data == own
    gateway.route(blind_share=1)
    assert gateway.predict(1, 2, 3) == passed_on


@pytest.mark.parametrize("found", [1, 2])
@pytest.mark.parametrize("blind_share", [0, 1])
def test_a_batch_with_tasks_left_out_is_asked_again_task_by_task(
    gateway, backend, found, blind_share
):
    gateway.route(blind_share=blind_share)
    backend.fault = lambda call: (200, {"results": [{"result": [box()]}] * found}, {})
    assert gateway.predict(1, 2, 3) == [[]]  # Label Studio takes one result as a call for that
    assert gateway.history(1) == []


def test_smart_tools_work_except_on_eval_tasks(gateway, backend):
    click = {"result": [{"type": "keypointlabels"}]}
    assert gateway.predict(1, context=click) == [backend.predict(None)]
    assert backend.received[0].json["params"]["context"] == click
    gateway.hold_out(2)
    assert gateway.predict(2, context=click) == [[]]
    gateway.route(blind_share=1)
    assert gateway.predict(3, context=click) == [backend.predict(None)]
    assert len(backend.received) == 2
    assert gateway.history(1) == gateway.history(3) == []


def test_prelabels_flow_when_they_cannot_be_recorded(gateway, service, caplog):
    in_the_way = service.environment.data_dir / "gateway" / "journal"
    in_the_way.touch()
    assert gateway.predict(1)[0]["result"]
    assert "cannot be recorded" in caplog.text
    in_the_way.unlink()
    gateway.predict(2)
    assert (len(gateway.history(1)), len(gateway.history(2))) == (0, 1)


def test_the_backend_never_sees_an_eval_task(gateway, backend):
    gateway.hold_out(2)
    backend.predict = lambda task: {"result": [], "score": task["id"]}
    slots = gateway.predict(1, asked(2, predictions=[{}]), 3)
    assert [slot and slot["score"] for slot in slots] == [1, [], 3]
    assert gateway.predict(2) == [[]]
    assert [call.json for call in backend.received] == [request_for(1, 3)]


def test_eval_labels_never_reach_training(gateway, backend):
    def event(action, *tasks):
        annotations, whole = [{"id": 2, "task": t} for t in tasks], [{"id": t} for t in tasks]
        if action == "ANNOTATIONS_CREATED":
            return {"action": action, "annotation": annotations, "task": whole}
        return {"action": action, "annotation": annotations[0], "task": whole[0]}

    gateway.hold_out(2)
    deleted = {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 2}]}
    for body in (
        event("ANNOTATION_CREATED", 2),
        event("ANNOTATION_UPDATED", 2),
        event("ANNOTATIONS_CREATED", 2),
        event("ANNOTATION_CREATED", 1),
        event("ANNOTATIONS_CREATED", 1, 2, 3),
        deleted,
    ):
        assert gateway.post("webhook", body, headers=AS_LABEL_STUDIO).status_code == 200
    gateway.post("train", {"annotations": [{"id": 1}, {"id": 2}]})
    assert [call.json for call in backend.received] == [
        event("ANNOTATION_CREATED", 1),
        event("ANNOTATIONS_CREATED", 1, 3),
        deleted,
        {"annotations": [{"id": 1}]},
    ]
