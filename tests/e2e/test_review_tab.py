from tests.support.build import BOX_CONFIG, box
from tests.support.labeler import blank_image


def test_a_labelers_untouched_tasks_show_as_a_tab(label_studio, deployment):
    def labeled(x):
        return {
            "data": {"image": blank_image(20, 10)},
            "predictions": [{"model_version": "v1", "result": [box(id="a")]}],
            "annotations": [{"result": [box(x, id="a", origin="prediction")], "lead_time": 3}],
        }

    project, ids = label_studio.create_project(BOX_CONFIG, map(labeled, (10, 15, 10)))
    deployment.variables |= label_studio.variables
    deployment.run("connect", project)
    labeler = label_studio.call("GET", "current-user/whoami")["id"]
    deployment.run("report", project, "--review-tab", labeler)
    (tab,) = label_studio.call("GET", "dm/views/", project=project)
    listed = label_studio.call("GET", "tasks/", view=tab["id"], review="true")["tasks"]
    assert [task["id"] for task in listed] == [ids[0], ids[2]]
    refused = deployment.run("report", project, "--review-tab", labeler + 1000, status=2)
    assert "submitted no task untouched" in refused.stderr
