"""The real Label Studio in Chromium, the gateway, and a backend on label-studio-ml."""

from tests.support.build import BOX_CONFIG, left_out, outcomes
from tests.support.labeler import Labeler, blank_image
from tests.support.ml_backend import makers_backend
from tests.support.real_parts import wait_for


def test_one_task_is_blind_and_one_is_prelabeled(label_studio, deployment, browser, tmp_path):
    tasks = [{"data": {"image": blank_image()}} for _ in range(2)]
    project, (blind, prelabeled) = label_studio.create_project(BOX_CONFIG, tasks)
    deployment.variables |= label_studio.variables
    deployment.serve()
    backend = deployment.enter_context(makers_backend(tmp_path, "model", "its-password"))
    address = backend.url.replace("://", "://model:its-password@")

    def history(task):
        return deployment.http.get(f"/api/projects/{project}/tasks/{task}/predictions").json()

    # Chance is taken out: the first task is asked for while all are blind, and must stay so.
    done = deployment.run("connect", project, "--ml-backend", address, "--blind-share", 1)
    assert "its-password" not in done.stdout + done.stderr
    ui = Labeler(browser, label_studio.url)
    assert ui.open_stream(project)["id"] == blind
    assert ui.regions() == []
    wait_for(lambda: history(blind))
    deployment.run("connect", project, "--blind-share", 1e-12)

    ui.open_quick_view(project, blind)
    assert ui.regions() == []
    assert ui.open_stream(project)["id"] == blind
    assert ui.regions() == []
    ui.draw("1", (6, 11), (21, 36))
    ui.press("Submit")

    ui.wait_for_task(prelabeled)
    (served,) = wait_for(lambda: history(prelabeled))
    ids = [region["id"] for region in served["prediction"]["result"]]
    assert [region["id"] for region in ui.regions()] == ids
    ui.move((57, 22), by=(3, 5))
    wait_for(lambda: label_studio.call("GET", f"tasks/{prelabeled}/drafts"))
    assert ui.open_stream(project)["id"] == prelabeled
    # Now only the gateway knows what the resumed draft began with.
    (stored,) = label_studio.call("GET", "predictions/", project=project)
    label_studio.call("DELETE", f"predictions/{stored['id']}/")
    assert stored["task"] == prelabeled
    assert ui.press("Submit")["parent_prediction"] is None
    ui.close()

    report = deployment.report_when(project, lambda r: r["experiment"]["prelabeled_images"])
    assert outcomes(report) == {"kept": 1, "adjusted": 1}
    assert (left_out(report), report["experiment"]["blind_images"]) == ({"no_prediction": 1}, 1)
    assert [(h["withheld"], len(h["prediction"]["result"])) for h in history(blind)] == [(True, 2)]
    wait_for(lambda: len(backend.events()) >= 2)
    events = [(event["action"], event["annotation"]["task"]) for event in backend.events()]
    assert events == [("ANNOTATION_CREATED", blind), ("ANNOTATION_CREATED", prelabeled)]
