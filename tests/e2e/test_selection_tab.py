from playwright.sync_api import expect

from tests.support.build import BOX_CONFIG, box
from tests.support.labeler import Labeler, blank_image


def test_a_range_of_confidence_shows_as_a_tab_in_the_data_manager(
    label_studio, deployment, browser
):
    def labeled(confidence):
        return {
            "data": {"image": blank_image(20, 10)},
            "predictions": [{"model_version": "v1", "result": [box(id="a", score=confidence)]}],
            "annotations": [{"result": [box(id="a", origin="prediction")], "lead_time": 3}],
        }

    project, ids = label_studio.create_project(BOX_CONFIG, map(labeled, (0.1, 0.4, 0.6, 0.9)))
    deployment.variables |= label_studio.variables
    deployment.run("connect", project)
    own = label_studio.call("POST", "dm/views/", {"project": project, "data": {"title": "Mine 1"}})
    deployment.serve()

    def tab(low, high):
        between = {"min_confidence": low, "max_confidence": high}
        return deployment.http.post(f"/api/projects/{project}/corrections/tab", params=between)

    assert "No task is selected" in tab(0.2, 0.3).json()["error"]
    first, url = tab(0, 0.5).json()["url"], tab(0.3, 0.7).json()["url"]
    assert first == url  # so an earlier link still works
    tabs = label_studio.call("GET", "dm/views/", project=project)
    assert [tab["data"]["title"] for tab in tabs] == [own["data"]["title"], "Headstart Selection 1"]

    ui = Labeler(browser, label_studio.url)
    ui.page.goto(url)
    expect(ui.page.locator(".lsf-table-row")).to_have_count(2, timeout=120_000)
    ui.close()
    listed = label_studio.call("GET", "tasks/", view=tabs[1]["id"], review="true")["tasks"]
    assert [task["id"] for task in listed] == ids[1:3]
