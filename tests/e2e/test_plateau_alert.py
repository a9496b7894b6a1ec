import socket

from headstart.demo.simulation import CONTROL, simulate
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
