"""The main job: the real UI in Chromium, a real Redis and a real RQ worker."""

from tests.support.build import BOX_CONFIG, box, left_out, outcomes
from tests.support.labeler import Labeler, blank_image
from tests.support.real_parts import wait_for

FIRST, SECOND, THIRD, FOURTH = (12, 22), (35, 22), (58, 22), (81, 22)  # inside each box


def prelabeled_task():
    boxes = [box(5 + 23 * n, 10, 15, 25, id=f"box{n}", score=0.9) for n in range(4)]
    return {
        "data": {"image": blank_image()},
        "predictions": [{"model_version": "v1", "result": boxes}],
    }


def test_the_report_holds_what_the_labeler_did(label_studio, redis_url, deployment, browser):
    tasks = [*(prelabeled_task() for _ in range(4)), {"data": {"image": blank_image()}}]
    project, ids = label_studio.create_project(BOX_CONFIG, tasks)
    # No sweep comes to help: every change must arrive by webhook.
    deployment.variables |= label_studio.variables
    deployment.variables |= {"REDIS_URL": redis_url, "HEADSTART_SWEEP_SECONDS": "3600"}
    deployment.serve()
    deployment.start("worker")
    deployment.run("connect", project)
    assert deployment.report(project)["efficiency_level"] == "not_scored_yet"

    ui = Labeler(browser, label_studio.url)
    ui.open_stream(project)
    untouched = ui.press("Submit")
    report = deployment.report_when(project, lambda r: r["summary"]["images"] == 1)
    assert outcomes(report) == {"kept": 4}

    ui.wait_for_task(ids[1])
    ui.move(FIRST, by=(3, 5))
    ui.change_class(SECOND, "2")
    ui.delete(THIRD)
    ui.draw("3", (10, 60), (30, 90))
    ui.press("Submit")

    ui.wait_for_task(ids[2])
    ui.press("Skip")

    ui.wait_for_task(ids[3])
    ui.move(FOURTH, by=(3, 5))
    wait_for(lambda: label_studio.call("GET", f"tasks/{ids[3]}/drafts"))
    assert ui.open_stream(project)["id"] == ids[3]
    assert ui.press("Submit")["parent_prediction"] is None  # a resumed draft forgets it

    ui.wait_for_task(ids[4])
    ui.draw("1", (10, 10), (40, 50))
    by_hand = ui.press("Submit")

    report = deployment.report_when(project, lambda r: r["left_out"]["no_prediction"] == 1)
    assert outcomes(report) == {
        "kept": 8,
        "adjusted": 2,
        "class_changed": 1,
        "deleted": 1,
        "missed": 1,
    }
    assert report["summary"]["images"] == 3
    assert report["summary"]["score"] == 9.5 / 13
    assert left_out(report) == {"skipped": 1, "no_prediction": 1}
    assert report["time"]["by_hand_seconds"] == by_hand["lead_time"]
    assert report["class_changes"] == [{"predicted": "car", "final": "person", "count": 1}]
    assert deployment.json("report", project) == deployment.report(project)

    # An update replaces its comparison, even though its prediction is gone by then.
    label_studio.call("DELETE", f"predictions/{untouched['parent_prediction']}/")
    ui.open_quick_view(project, ids[0])
    ui.delete(FIRST)
    ui.press("Update")
    ui.close()
    report = deployment.report_when(project, lambda r: r["summary"]["deleted"] == 2)
    assert (report["summary"]["kept"], report["summary"]["images"]) == (7, 3)

    label_studio.call("DELETE", f"annotations/{untouched['id']}/")
    label_studio.call("DELETE", f"tasks/{ids[1]}/")
    report = deployment.report_when(project, lambda r: r["summary"]["images"] == 1)
    assert outcomes(report) == {"kept": 3, "adjusted": 1}
    assert report["notices"] == []
