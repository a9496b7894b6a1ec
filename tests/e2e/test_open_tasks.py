"""Open tasks, as the real Label Studio lists them."""

import time
import uuid

import pytest

from headstart.labelstudio import reads
from headstart.labelstudio.annotating import last_draft_time
from headstart.routing.open_tasks import newest_prediction, open_tasks, tasks_with_drafts
from tests.support.real_parts import logged_in

CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="label" toName="text"><Choice value="a"/><Choice value="b"/></Choices></View>"""
RESULT = [{"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": ["a"]}}]


def test_open_tasks_come_with_predictions_and_anybodys_drafts_are_found(label_studio, monkeypatch):
    monkeypatch.setattr(reads, "FETCHED_AT_ONCE", 2)
    made = [{"result": RESULT, "score": 0.25, "model_version": "v1"}]
    tasks = [{"data": {"text": str(n)}, "predictions": made} for n in range(5)]
    project, ids = label_studio.create_project(CONFIG, tasks)
    label_studio.call("POST", f"tasks/{ids[0]}/annotations/", {"result": RESULT})
    label_studio.call("POST", f"tasks/{ids[1]}/annotations/", {"result": [], "was_cancelled": True})
    with logged_in(label_studio.url, "signup", f"{uuid.uuid4().hex}@example.com") as other:
        other.post(f"/api/tasks/{ids[3]}/drafts", json={"result": RESULT}).raise_for_status()

    found = dict(open_tasks(label_studio.api, project))
    assert list(found) == ids[2:]
    assert tasks_with_drafts(label_studio.api, project) == {ids[3]}
    assert last_draft_time(label_studio.api, ids[3]) == pytest.approx(time.time(), abs=300)
    newest = newest_prediction(found[ids[4]].predictions)
    assert (newest.version, newest.score, len(newest.result)) == ("v1", 0.25, 1)
    assert dict(open_tasks(label_studio.api, project, ids[:3])) == {ids[2]: found[ids[2]]}
    assert not list(open_tasks(label_studio.api, project, []))
