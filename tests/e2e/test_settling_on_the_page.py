"""Settles an eval set in Chromium, on the real Label Studio."""

import io
import uuid

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.support.build import BOX_CONFIG, box
from tests.support.deployment import TOKEN
from tests.support.eval_sets import picture

SIZE = {"original_width": 100, "original_height": 100}


def test_a_lead_compares_decides_and_freezes(label_studio, deployment, page):
    project, _ = label_studio.create_project(BOX_CONFIG)
    files = {f"f{x}": (f"frame_{x}.png", picture(x)) for x in (10, 30, 50)}
    label_studio.api.request("POST", f"api/projects/{project}/import", files=files)
    deployment.variables |= label_studio.variables
    deployment.run("connect", project)
    copy = deployment.json("eval", "create", project, "--size", 3)["set"]["eval_project"]
    tasks = sorted(t["id"] for t in label_studio.call("GET", "tasks/", project=copy)["tasks"])

    def person(name):
        key = uuid.uuid4().hex
        body = {"username": key, "email": f"{key}@example.com", "first_name": name}
        return label_studio.call("POST", "users/", body)["id"]

    def label(task, by, *places, **more):
        result = [box(x=x, id=uuid.uuid4().hex, **SIZE, **more) for x in places]
        body = {"result": result, "completed_by": by}
        return label_studio.call("POST", f"tasks/{task}/annotations/", body)["id"]

    first, second = person("First"), person("<b>Second")
    label(tasks[0], first, 18, 70)
    label(tasks[0], second, 10, 70)
    edited = label(tasks[1], first, 30)
    label(tasks[1], second)
    label(tasks[2], first, 50)
    planted = label(tasks[2], second, 50, origin="prediction")

    deployment.serve()
    page.set_extra_http_headers({"Authorization": f"Bearer {TOKEN}"})
    page.goto(f"{deployment.url}/projects/{project}#eval")
    check = page.get_by_role("button", name="Check Label Studio now")
    check.click()
    expect(check).to_be_enabled()  # by then the list has been drawn anew
    page.get_by_role("button", name=f"Compare task {tasks[0]}").click()
    dialog, works = page.locator("#settle"), page.locator("#settle section")
    expect(works.locator("h3")).to_contain_text(["First", "<b>Second"])
    expect(works.locator(".stage.loaded")).to_have_count(2)
    expect(works.locator("g.disputed")).to_have_count(2)  # of the four boxes

    # The second labeler's box lies on the white car, and the first one's beside it.
    def white_share(work):
        clip = works.nth(work).locator("g.disputed path").first.bounding_box()
        return (
            (np.asarray(Image.open(io.BytesIO(page.screenshot(clip=clip))))[..., :3] > 230)
            .all(2)
            .mean()
        )

    assert white_share(0) < 0.65 < 0.85 < white_share(1)
    dialog.get_by_role("button", name="Keep the labels of <b>Second").dblclick()

    # Labels that were edited after they were shown are not decided on.
    expect(dialog.locator("h2")).to_have_text(f"Task {tasks[1]}")
    expect(works.locator(".stage.loaded")).to_have_count(2)
    label_studio.call("PATCH", f"annotations/{edited}/", {"result": [box(x=31, **SIZE)]})
    dialog.get_by_role("button", name="Keep the labels of First").click()
    expect(dialog.get_by_role("alert")).to_contain_text("have changed")

    # A task with signs of a prediction offers no choice.
    page.keyboard.press("ArrowRight")
    expect(dialog).to_contain_text("came from a prediction")
    expect(works).to_have_count(2)
    expect(works.get_by_role("button")).to_have_count(0)
    label_studio.call("DELETE", f"annotations/{planted}/")
    label(tasks[2], second, 50)
    page.keyboard.press("ArrowLeft")
    dialog.get_by_role("button", name="Keep the labels of First").press("Enter")
    expect(dialog).to_be_hidden()

    page.once("dialog", lambda asked: asked.accept())
    page.get_by_role("button", name="Freeze the set").click()
    expect(page.locator("#eval")).to_contain_text("Set 1, frozen")
    frozen = deployment.http.get(f"/api/projects/{project}/eval/sets/1/eval-set.json").json()
    places = [[r["value"]["x"] for r in f["result"]] for f in frozen["contents"]["frames"]]
    assert places == [[10, 70], [31], [50]]

    guess = {"task": tasks[0], "result": [box(**SIZE)]}
    deployment.http.put(f"/api/projects/{project}/eval/scores/rc1", json=[guess]).raise_for_status()
    page.get_by_role("button", name="Remove rc1").click()
    expect(page.locator("#eval-candidates")).to_have_count(0)
    assert not deployment.http.get(f"/api/projects/{project}/eval").json()["candidates"]
