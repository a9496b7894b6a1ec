from playwright.sync_api import expect

from tests.support.build import BOX_CONFIG, box
from tests.support.labeler import Labeler, blank_image


def test_the_inter_images_show_as_a_tab_in_the_data_manager(label_studio, deployment, browser):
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
    refused = deployment.run("report", project, "--t1", 0.2, "--t2", 0.3, "--inter-tab", status=2)
    assert "No image lies between" in refused.stderr

    first = deployment.run("report", project, "--t1", 0, "--t2", 0.5, "--inter-tab").stderr
    url = deployment.run("report", project, "--t1", 0.3, "--t2", 0.7, "--inter-tab").stderr.split()[
        -1
    ]
    assert first.split()[-1] == url  # so an earlier link still works
    tabs = label_studio.call("GET", "dm/views/", project=project)
    assert [tab["data"]["title"] for tab in tabs] == [own["data"]["title"], "Headstart Inter 1"]

    ui = Labeler(browser, label_studio.url)
    ui.page.goto(url)
    expect(ui.page.locator(".lsf-table-row")).to_have_count(2, timeout=120_000)
    ui.close()
    listed = label_studio.call("GET", "tasks/", view=tabs[1]["id"], review="true")["tasks"]
    assert [task["id"] for task in listed] == ids[1:3]
