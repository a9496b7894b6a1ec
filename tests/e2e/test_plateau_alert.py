import socket

from headstart.demo.simulation import CONTROL, DIFFICULTY, Run, simulate
from tests.support.real_parts import wait_for
from tests.support.receiver import receiver


def test_a_session_that_levels_off_sends_one_alert_also_across_a_restart(deployment, stand_in):
    tasks = list(simulate())
    project = stand_in.add_project("Simulated", [CONTROL])

    def submit(part):
        for task in part:
            stand_in.submit(project, task)
        deployment.report_when(
            project.id,
            lambda r: r["summary"]["images"] + sum(r["left_out"].values()) == part[-1]["id"],
            seconds=300,
        )

    # The second channel takes the connection and never answers. It must hold up nothing.
    with receiver() as inbox, socket.create_server(("127.0.0.1", 0)) as dead:
        deployment.variables |= stand_in.variables | {
            "HEADSTART_ALERT_WEBHOOK_URL": inbox.url,
            "HEADSTART_ALERT_URLS": f"json://127.0.0.1:{dead.getsockname()[1]}",
        }
        server = deployment.serve()
        deployment.run("connect", project.id)
        submit(tasks[:-200])

        def delivered():
            alerts = deployment.http.get("/api/alerts").json()
            return alerts and "delivered" in [sent["state"] for sent in alerts[0]["deliveries"]]

        wait_for(delivered, what=deployment.log)
        server.terminate()
        server.wait()
        server = deployment.serve()
        submit(tasks[-200:])
        deployment.run("connect", project.id)  # reads everything again, and reviews it

        report = deployment.report(project.id)
        assert (report["trend"]["state"], report["newest_session"]) == ("plateau", 2)
        assert [alert["type"] for alert in deployment.json("alerts", "list")] == ["plateau"]
        assert [call.json["type"] for call in inbox.received] == ["plateau"]


def test_a_plateau_in_the_real_label_studio_reaches_the_channel(deployment, label_studio):
    labels = "".join(f'<Label value="{name}"/>' for name in DIFFICULTY)
    project, _ = label_studio.create_project(
        '<View><Image name="image" value="$image"/>'
        f'<RectangleLabels name="{CONTROL}" toName="image">{labels}</RectangleLabels></View>'
    )
    tasks = [task for task in simulate((Run(1500, 0.3, 0.8, 120),)) if task["predictions"]]

    def work(task):
        return {key: task["annotations"][0][key] for key in ("result", "lead_time")}

    def add(part, *, labeled=True):
        """An import, since submitting each would take minutes. Returns the tasks' ids."""
        body = [
            {
                "data": task["data"],
                "predictions": [{key: made[key] for key in ("result", "model_version")}],
                "annotations": [work(task)] * labeled,
            }
            for task in part
            for made in task["predictions"]
        ]
        path = f"projects/{project}/import"
        return label_studio.call("POST", path, body, return_task_ids="true")["task_ids"]

    def scored(images):
        return deployment.report_when(project, lambda r: r["summary"]["images"] == images, 300)

    with receiver() as inbox:
        deployment.variables |= label_studio.variables | {
            "HEADSTART_ALERT_WEBHOOK_URL": inbox.url,
            "HEADSTART_SWEEP_SECONDS": "2",
        }
        deployment.serve()
        add(tasks[:300])
        deployment.run("connect", project)
        assert scored(300)["trend"]["state"] != "plateau"
        assert deployment.json("alerts", "list") == []

        for first in range(300, 1499, 200):
            add(tasks[first : min(first + 200, 1499)])
        (last,) = add(tasks[-1:], labeled=False)
        (opened,) = label_studio.call("GET", "predictions/", task=last)
        submit = work(tasks[-1]) | {"parent_prediction": opened["id"]}
        label_studio.call("POST", f"tasks/{last}/annotations/", submit)
        assert scored(1500)["trend"]["state"] == "plateau"
        (call,) = wait_for(lambda: inbox.received, what=deployment.log)
    alert = call.json["data"]
    assert (alert["type"], alert["project_id"]) == ("plateau", project)
    assert 0.72 < alert["score"] < 0.88  # the generated model levels off near 80%
