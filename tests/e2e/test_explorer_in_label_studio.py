"""The explorer on a real Label Studio, with a photo that its EXIF tag turns."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from headstart.demo.stand_in import StandIn
from tests.support.build import BOX_CONFIG, box
from tests.support.labeler import Labeler
from tests.support.pictures import RED_PATCH, turned_photo

MISSED = 240, 140, 255  # the colour of its outline


def upload(label_studio, project):
    files, params = {"file": ("phone.jpg", turned_photo())}, {"commit_to_project": "false"}
    path = f"api/projects/{project}/import"
    done = label_studio.api.request("POST", path, files=files, params=params).json()
    return (
        "/data/"
        + label_studio.call("GET", f"import/file-upload/{done['file_upload_ids'][0]}")["file"]
    )


def extent(element, color, within):
    """The left, top, right and bottom of the pixels of about this colour, on the screen."""
    png = element.screenshot(animations="disabled")  # the cards fade in after a slow load
    shot = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)
    rows, columns = np.nonzero(np.abs(shot - color).max(axis=2) < within)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def test_overlays_lie_on_the_photo_as_in_the_editor(label_studio, deployment, browser, page):
    project, _ = label_studio.create_project(BOX_CONFIG)
    wrong = [{"model_version": "v1", "result": [box(70, 5, id="a", label="dog", score=0.9)]}]
    addresses = upload(label_studio, project), f"/data/upload/{project}/gone.jpg"
    tasks = [{"data": {"image": address}, "predictions": wrong} for address in addresses]
    done = label_studio.call("POST", f"projects/{project}/import", tasks, return_task_ids="true")
    photo, gone = done["task_ids"]

    # The editor shows it upright, so that is what a region's percentages are of.
    editor = Labeler(browser, label_studio.url)
    editor.open_quick_view(project, photo)
    size = editor.page.evaluate(
        "() => { const { naturalWidth, naturalHeight } = Htx.annotationStore.selected.names.get("
        "'image'); return [naturalWidth, naturalHeight]; }"
    )
    editor.close()
    assert size == [600, 800]
    left, top, right, bottom = np.array(RED_PATCH) * 100 / np.tile(size, 2)
    drawn = box(left, top, right - left, bottom - top, original_width=600, original_height=800)
    for task, result in ((photo, [drawn]), (gone, [])):
        (prediction,) = label_studio.call("GET", "predictions/", task=task)
        body = {"result": result, "lead_time": 9, "parent_prediction": prediction["id"]}
        label_studio.call("POST", f"tasks/{task}/annotations/", body)

    deployment.variables |= label_studio.variables
    deployment.serve()
    deployment.run("connect", project)
    page.goto(deployment.run("login").stdout.strip())
    page.goto(f"{deployment.url}/projects/{project}#corrections")
    first, second = page.locator(".example").nth(0), page.locator(".example").nth(1)
    expect(second.locator(".cause")).to_contain_text("gone.jpg of task")

    def check_overlay(stage):
        expect(stage).to_contain_class("loaded")
        hidden = page.add_style_tag(content=".frame .name { opacity: 0 } .frame svg { opacity: 0 }")
        patch = extent(stage, (255, 0, 0), 64)
        hidden.evaluate("style => style.textContent = '.frame .name { opacity: 0 !important }'")
        middle_of_line = extent(stage, MISSED, 60) + np.array([1, 1, -1, -1])  # it is 2 px wide
        assert middle_of_line == pytest.approx(patch, abs=1)

    check_overlay(first.locator(".stage"))
    first.click()
    check_overlay(page.locator("#viewer .stage").last)
    link = page.get_by_role("dialog").get_by_role("link", name="Open in Label Studio")
    expect(link).to_have_attribute(
        "href", f"{label_studio.url}/projects/{project}/data?task={photo}"
    )
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Missed").click()
    expect(page.locator(".example")).to_have_count(1)
    posted = []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    page.get_by_role("button", name="Make a tab").dblclick()
    tab = page.get_by_role("link", name="Open the 1 task").get_attribute("href").rpartition("=")[2]
    assert len(posted) == 1
    listed = label_studio.call("GET", "tasks/", view=tab, review="true")["tasks"]
    assert [task["id"] for task in listed] == [photo]
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    line = json.loads(download.value.path().read_text())
    assert (line["data"], line["final"]) == (tasks[0]["data"], [drawn])

    deployment.run("report", project, "--html", "page.html", "--corrections", "lines.jsonl")
    assert len((deployment.folder / "lines.jsonl").read_text().splitlines()) == 2
    page.goto((deployment.folder / "page.html").as_uri() + "#corrections")
    check_overlay(first.locator(".stage"))


def test_cloud_files_come_through_label_studio_and_public_ones_to_the_browser(
    label_studio, deployment, page, s3
):
    settings, client = s3
    client.create_bucket(Bucket="photos")
    client.put_object(Bucket="photos", Key="day 1/a.jpg", Body=turned_photo())
    with StandIn() as public:
        callers = []
        public.respond = lambda call: callers.append(call) or StandIn.respond(public, call)
        public.files = lambda path: turned_photo()
        labeled = {
            "predictions": [{"model_version": "v1", "result": [box(id="a")]}],
            "annotations": [{"result": [box(id="a", label="dog", origin="prediction-changed")]}],
        }
        addresses = "s3://photos/day 1/a.jpg", f"{public.url}/data/b.jpg"
        tasks = [labeled | {"data": {"image": address}} for address in addresses]
        project, _ = label_studio.create_project(BOX_CONFIG, tasks)
        label_studio.call(
            "POST", "storages/s3/", settings | {"project": project, "bucket": "photos"}
        )
        deployment.variables |= label_studio.variables
        deployment.serve()
        deployment.run("connect", project)

        offline = deployment.http.get(f"/api/projects/{project}/report.html", timeout=120).text
        assert (offline.count("data:image/webp"), callers) == (1, [])
        bare = deployment.http.get(f"/api/projects/{project}/report.html?media=false").text
        assert "data:image/webp" not in bare and "b.jpg" not in bare

        page.goto(deployment.run("login").stdout.strip())
        page.goto(f"{deployment.url}/projects/{project}#corrections")
        expect(page.locator(".example .loaded")).to_have_count(2)
        assert [call.authorization for call in callers] == [None]
