import time
from functools import cache

import pytest
from standardwebhooks import Webhook

from headstart.admin.connecting import connect
from headstart.alerts import delivery
from headstart.alerts.alert import AlertType, News, announce, recent_alerts
from headstart.alerts.channels import configured_channels
from headstart.demo.simulation import Run, simulate
from headstart.environment import Environment
from headstart.errors import InputError, UnavailableError
from headstart.store import alerts
from headstart.text import Advice
from tests.scoring.shapes import span
from tests.support.build import box, task
from tests.support.deployment import on_both_databases
from tests.support.real_parts import ROOT
from tests.support.receiver import receiver

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5LTEyMw=="
HOUR = 3600


@cache
def leveling_off():
    return list(simulate((Run(1500, 0.3, 0.8, 150),)))


def hopeless(images):
    return [task(n, [box()], [box(60)], f"v{n // 50}") for n in range(1, images + 1)]


@pytest.fixture
def follow(service, stand_in, settle):
    def connected(tasks, title="Belt"):
        project = stand_in.add_project(title)
        project.put(tasks)
        connect(service, project.id)
        settle()
        return project

    return connected


@pytest.fixture
def inbox():
    with receiver() as server:
        yield server


def channel(**variables):
    (found,) = configured_channels(
        Environment({"HEADSTART_ALERT_WEBHOOK_SECRET": SECRET, **variables})
    )
    return found


def types(service):
    return [alert.type for alert in reversed(recent_alerts(service))]


def test_a_stall_and_its_end(service, follow, settle):
    project = follow(hopeless(700))
    assert types(service) == ["stall"]
    project.put(task(n, [box()], [box()], f"v{n // 50}") for n in range(701, 1000))
    settle(sweep=True)
    settle(sweep=True)
    assert types(service) == ["stall", "stall_ended"]


def test_a_standing_alert_ends_with_the_settings_that_caused_it(service, follow, settle, client):
    follow(leveling_off())
    client.patch("/api/projects/1/settings", json={"images_per_point": 50})
    settle()
    assert types(service) == ["plateau"]
    client.patch("/api/projects/1/settings", json={"min_gain": 0.001})
    settle()
    assert types(service) == ["plateau", "plateau_ended"]
    assert recent_alerts(service)[0].evidence.startswith("The settings were changed.")
    assert '<span class="tag">Ended</span>' in client.get("/projects/1").text


def test_alerts_and_the_project_list_call_a_text_a_task(service, client, follow):
    follow([task(n, [span(0, 5)], [span(9, 12)], f"v{n // 50}") for n in range(1, 701)])
    (alert,) = recent_alerts(service)
    assert "700 tasks into the session" in alert.evidence
    assert "700 tasks compared" in client.get("/").text


def test_connecting_an_old_project_sends_only_its_present_state(service, follow):
    learning = [task(n, [box()], [box()], f"v{n // 50}") for n in range(1201, 1450)]
    follow(hopeless(1200) + learning)
    assert types(service) == []


def test_the_text_has_the_project_score_evidence_action_and_link(service, follow, client):
    project = follow(leveling_off())
    (alert,) = client.get(f"/api/projects/{project.id}/alerts").json
    assert (alert["type"], alert["title"]) == ("plateau", "Belt: The score has leveled off")
    assert f"The score is now {alert['score']:.0%}" in alert["evidence"]
    assert "The next 500 images should add" in alert["evidence"]
    assert "Stop labeling" in alert["action"]
    assert alert["url"] == f"{service.public_url}/projects/{project.id}"
    assert client.get("/api/alerts").json == [alert]


def test_a_change_of_state_is_not_stored_without_its_alert(service, follow, settle, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("headstart.store.alerts.add", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            follow(hopeless(700))
    assert types(service) == []
    settle(sweep=True)
    assert types(service) == ["stall"]


def test_the_webhook_is_signed_and_retried_under_one_id(service, follow, inbox):
    follow(hopeless(700))
    hook, now = channel(HEADSTART_ALERT_WEBHOOK_URL=f"{inbox.url}/hook"), time.time()
    inbox.status = 500
    assert delivery.deliver_next(service, hook, 0, now)
    assert not delivery.deliver_next(service, hook, 0, now + 0.5)
    assert delivery.deliver_next(service, hook, 0, now + 1)
    assert not delivery.deliver_next(service, hook, 0, now + 2.5)  # the pause has doubled
    inbox.status = 204
    assert delivery.deliver_next(service, hook, 0, now + 3)
    assert not delivery.deliver_next(service, hook, 0, now + HOUR)

    (alert,) = recent_alerts(service)
    assert [(sent.state, sent.attempts) for sent in alert.deliveries] == [("delivered", 3)]
    assert [call.headers["webhook-id"] for call in inbox.received] == [alert.id] * 3
    payload = Webhook(SECRET).verify(inbox.received[-1].body, inbox.received[-1].headers)
    assert (payload["type"], payload["data"]["project"]) == ("stall", "Belt")


@pytest.mark.parametrize(("status", "attempts"), [(500, delivery.MOST_ATTEMPTS), (410, 1)])
def test_a_delivery_that_gave_up_shows_and_can_be_retried(
    service, follow, client, inbox, status, attempts
):
    follow(hopeless(700))
    hook, now = channel(HEADSTART_ALERT_WEBHOOK_URL=f"{inbox.url}/private-path"), time.time()
    inbox.status = status
    while delivery.deliver_next(service, hook, 0, now):
        now += HOUR
    assert len(inbox.received) == attempts
    page = client.get("/").text
    assert "gave up" in page
    assert f"answered {status}" in page
    assert "private-path" not in page

    inbox.status = 200
    assert delivery.retry_deliveries(service) == 1
    assert delivery.deliver_next(service, hook, 0, now)
    assert recent_alerts(service)[0].deliveries[0].state == "delivered"


@on_both_databases
def test_alerts_that_wait_behind_a_dead_channel_show(service, follow, client, inbox):
    projects = [follow(()) for _ in range(5)]
    for project in projects:
        announce(service, project.id, News(AlertType.STALL, Advice("Title", "Why.", "Act.")), {})
    hook, now = channel(HEADSTART_ALERT_WEBHOOK_URL=inbox.url), time.time()
    inbox.status = 500
    delivery.deliver_next(service, hook, 0, now)
    states = [[sent.state for sent in alert.deliveries] for alert in recent_alerts(service)]
    assert states == [["waiting"]] * 4 + [["retrying"]]
    assert "5 alerts have not reached Webhook to 127.0.0.1: the receiver" in client.get("/").text
    assert "1 alert has not reached" in client.get(f"/projects/{projects[-1].id}").text
    assert "headstart_undelivered_alerts 5" in client.get("/metrics").text

    inbox.status = 200
    while delivery.deliver_next(service, hook, 0, now + 1):
        pass
    assert "not reached" not in client.get("/").text


def test_alerts_are_sent_when_the_clock_has_gone_back(service, follow, inbox, monkeypatch):
    project, real = follow(()), time.time
    courier = delivery.ChannelSender(service, channel(HEADSTART_ALERT_WEBHOOK_URL=inbox.url))
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: real() + 24 * HOUR)
        courier.deliver()
    announce(service, project.id, News(AlertType.STALL, Advice("Title", "Why.", "Act.")), {})
    inbox.status = 500
    delivery.deliver_next(service, courier._channel, 0, real() + 24 * HOUR)
    inbox.status = 200
    courier.deliver()
    assert recent_alerts(service)[0].deliveries[0].state == "delivered"


def test_apprise_gets_a_projects_title_as_text(service, follow, inbox):
    follow(hopeless(700), title="<!channel> @everyone [a](b)\nBcc: x")
    chat = channel(HEADSTART_ALERT_URLS=inbox.url.replace("http", "json"))
    assert delivery.deliver_next(service, chat, 0, time.time())
    sent = inbox.received[0].json
    assert sent["title"].endswith(": The model is not learning")
    assert not any(markup in sent["title"] for markup in ("<!", "@everyone", "[a]", "\n"))
    assert f"{service.public_url}/projects/1" in sent["message"]


@pytest.mark.parametrize(
    "variables",
    [
        {"HEADSTART_ALERT_URLS": "nonsense://hunter2@x"},
        {"HEADSTART_ALERT_WEBHOOK_URL": "hunter2"},
        {
            "HEADSTART_ALERT_WEBHOOK_URL": "http://127.0.0.1/",
            "HEADSTART_ALERT_WEBHOOK_SECRET": "hunter2!",
        },
    ],
)
def test_a_bad_channel_is_named_without_quoting_it(variables):
    with pytest.raises(InputError, match="HEADSTART_ALERT") as error:
        channel(**variables)
    assert "hunter2" not in str(error.value)


def test_the_test_command(deployment, inbox):
    assert "No channel is set" in deployment.run("alerts", "test", status=2).stderr
    deployment.variables["HEADSTART_ALERT_WEBHOOK_URL"] = inbox.url
    assert "sent" in deployment.run("alerts", "test").stdout
    generated = (deployment.folder / "data" / "alert-webhook-secret").read_text()
    assert (
        Webhook(generated).verify(inbox.received[0].body, inbox.received[0].headers)["type"]
        == "test"
    )
    inbox.status = 404
    assert "answered 404" in deployment.run("alerts", "test", status=1).stdout


def test_a_retry_clears_the_failures_of_a_channel_that_is_gone(service, follow, inbox):
    follow(hopeless(700))
    inbox.status = 404
    delivery.deliver_next(service, channel(HEADSTART_ALERT_WEBHOOK_URL=inbox.url), 0, time.time())
    assert delivery.retry_deliveries(service) == 1
    with service.database.read() as connection:
        assert alerts.undelivered(connection) == 0


def test_nothing_is_sent_while_it_cannot_be_marked_as_sent(service, follow, inbox, monkeypatch):
    def full():
        raise UnavailableError("The disk is full.")

    follow(hopeless(700))
    hook = channel(HEADSTART_ALERT_WEBHOOK_URL=inbox.url)
    monkeypatch.setattr(service.database, "write", full)
    with pytest.raises(UnavailableError):
        delivery.deliver_next(service, hook, 0, time.time())
    assert inbox.received == []


def test_a_failure_in_apprise_is_retried_and_logs_no_address(service, follow, inbox, caplog):
    follow(hopeless(700))
    inbox.status = 500
    chat = channel(HEADSTART_ALERT_URLS=f"{inbox.url.replace('http', 'json')}/private-path")
    assert delivery.deliver_next(service, chat, 0, time.time())
    assert recent_alerts(service)[0].deliveries[0].state == "retrying"
    assert {record.name for record in caplog.records} == {"headstart.alerts.delivery"}
    assert "private-path" not in caplog.text


def test_every_type_of_alert_is_in_the_docs():
    page = (ROOT / "docs" / "alerts.md").read_text()
    assert [type_ for type_ in AlertType if f"`{type_}`" not in page] == []
