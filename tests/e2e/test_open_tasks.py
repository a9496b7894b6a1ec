"""Open tasks, as the real Label Studio lists them."""

import uuid

from headstart.labelstudio import reads
from headstart.routing.open_tasks import open_tasks
from tests.support.real_parts import logged_in

CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="label" toName="text"><Choice value="a"/><Choice value="b"/></Choices></View>"""
RESULT = [{"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": ["a"]}}]


def test_open_tasks_come_with_predictions_skips_and_anybodys_drafts(label_studio, monkeypatch):
    monkeypatch.setattr(reads, "FETCHED_AT_ONCE", 2)
    made = [{"result": RESULT, "score": 0.25, "model_version": "v1"}]
    tasks = [{"data": {"text": str(n)}, "predictions": made} for n in range(5)]
    project, ids = label_studio.create_project(CONFIG, tasks)
    label_studio.call("POST", f"tasks/{ids[0]}/annotations/", {"result": RESULT})
    label_studio.call("POST", f"tasks/{ids[1]}/annotations/", {"result": [], "was_cancelled": True})
    with logged_in(label_studio.url, "signup", f"{uuid.uuid4().hex}@example.com") as other:
        other.post(f"/api/tasks/{ids[3]}/drafts", json={"result": RESULT}).raise_for_status()

    found = list(open_tasks(label_studio.api, project))
    assert [task.id for task in found] == ids[1:]
    assert [task.has_draft for task in found] == [False, False, True, False]
    assert [len(task.annotations) for task in found] == [1, 0, 0, 0]
    newest = found[-1].newest_prediction
    assert (newest.version, newest.score, len(newest.result)) == ("v1", 0.25, 1)
    assert found[0].created_at
    assert list(open_tasks(label_studio.api, project, [ids[0], ids[3]])) == [found[2]]
    assert not list(open_tasks(label_studio.api, project, []))
