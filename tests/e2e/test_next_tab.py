"""The Next tab on the real Label Studio: from the page, through its editor, to the top-up."""

import re
import uuid

from playwright.sync_api import expect

from tests.support.build import BOX_CONFIG, box
from tests.support.labeler import Labeler, blank_image
from tests.support.ml_backend import Scripted
from tests.support.real_parts import logged_in, wait_for


def test_labelers_get_the_least_confident_and_the_service_tops_them_up(
    label_studio, deployment, browser, page
):
    tasks = [{"data": {"image": blank_image(200, 100), "n": n}} for n in range(40)]
    project, ids = label_studio.create_project(BOX_CONFIG, tasks)
    with logged_in(label_studio.url, "signup", f"{uuid.uuid4().hex}@example.com") as other:
        other.post(f"/api/tasks/{ids[-1]}/drafts", json={"result": [box()]}).raise_for_status()
    label_studio.call("POST", f"tasks/{ids[-2]}/annotations/", {"was_cancelled": True})
    deployment.variables |= label_studio.variables
    api = f"/api/projects/{project}/next"

    with Scripted() as backend:
        backend.predict = lambda task: {"result": [box()], "score": 0.9 - task["data"]["n"] / 50}
        label_studio.call("POST", "ml/", {"project": project, "url": backend.url, "title": "Own"})
        deployment.serve()
        deployment.run("connect", project)
        page.goto(deployment.run("login").stdout.strip())
        page.goto(f"{deployment.url}/projects/{project}#work")
        page.get_by_label("Tasks in a tab").fill("5")
        page.get_by_label("Keep it filled").select_option("Yes")
        page.get_by_role("button", name="Fill the tab").click()
        listed = "5 of 38 open tasks: 4 least confident, 1 at random"
        expect(page.locator("#next-listed")).to_contain_text(listed, timeout=180_000)
        (tab,) = deployment.http.get(api).json()["filled"]["tabs"]
        asked = [call.json["tasks"][0]["id"] for call in backend.calls("/predict")]
        assert tab["least_confident"] == sorted(asked, reverse=True)[:4]
        assert not label_studio.call("GET", "predictions/", project=project)

        first, *rest = sorted(tab["least_confident"] + tab["random"])
        ui = Labeler(browser, label_studio.url)
        ui.page.goto(page.get_by_role("link", name="Open the tab").get_attribute("href"))
        expect(ui.page.locator(".lsf-table-row")).to_have_count(5, timeout=120_000)
        ui.page.get_by_role("button", name=re.compile("Toggle open", re.IGNORECASE)).click()
        ui.page.get_by_text("Label Tasks As Displayed").click()
        ui.wait_for_task(first)
        ui.press("Submit")
        ui.wait_for_task(rest[0])
        ui.close()
        for task in rest:
            label_studio.call("POST", f"tasks/{task}/annotations/", {"result": [box()]})

        def topped_up():
            (now,) = deployment.http.get(api).json()["filled"]["tabs"]
            return now != tab and now

        now = wait_for(topped_up, 240, deployment.log)
        view = now["url"].rpartition("=")[2]
        rows = label_studio.call("GET", "tasks/", view=view, review="true")["tasks"]
        assert (now["url"], len(rows)) == (tab["url"], 5)
        assert not any(row["total_annotations"] for row in rows)

        said = deployment.run("next", project, "--labelers", 2).stdout
        assert said.count("Tab of 5 tasks") == 2
        assert "keep to the random stream" in deployment.run("next", project, "--off").stdout
        titles = [
            one["data"]["title"] for one in label_studio.call("GET", "dm/views/", project=project)
        ]
        assert not [title for title in titles if "Next" in title]
