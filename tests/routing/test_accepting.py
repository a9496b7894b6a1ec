import json

from headstart.gateway.protocol import without_tasks
from headstart.routing.accepting import _new_audit, run_job
from tests.support.projects import connected, kept


def test_audits_that_are_begun_again_share_the_risk_until_one_is_applied():
    audits = []
    for _ in range(12):
        audits.append(_new_audit(audits, 0.05, anyway=True))
        audits[-1].drawn = [1]
    assert sum(audit.risk for audit in audits) <= 0.05
    audits[-1].applied_at = 1.0
    assert _new_audit(audits, None, anyway=False).risk == audits[0].risk


def test_an_accepted_annotation_is_no_training_event_until_someone_edits_it():
    accepted = {"id": 1, "task": 5, "last_action": "prediction", "lead_time": None}
    event = {"action": "ANNOTATION_CREATED", "annotation": accepted, "task": {"id": 5}}
    assert without_tasks(json.dumps(event).encode(), ()) is None
    edited = json.dumps(event | {"annotation": accepted | {"lead_time": 3.0}}).encode()
    assert without_tasks(edited, ()) == edited


def test_the_api_needs_the_token_and_a_sound_job(client, service, stand_in):
    connected(service, stand_in, [kept(1)])
    url = "/api/projects/1/accept"
    assert client.post(url, headers={"Authorization": "Bearer no"}).status_code == 401
    for body in (
        {"job": "all"},
        {"max_error": 7},
        {"job": "apply"},
        {"job": "undo", "restart": True},
    ):
        assert client.post(url, json=body).status_code == 400
    assert client.get(f"{url}/plan").status_code == 404
    assert client.post(url, json={}).json["running"]
    run_job(service, 1)
    status = client.get(url).json
    assert not status["running"]
    assert "No open task has a prediction" in status["doing"]
