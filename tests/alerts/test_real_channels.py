"""Alerts as a mail server and a Slack workspace receive them, both on loopback."""

import email
import email.policy
import time

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from apprise.plugins.slack import NotifySlack

from headstart.alerts.alert import AlertType, News, announce, recent_alerts
from headstart.alerts.channels import configured_channels
from headstart.alerts.delivery import deliver_next
from headstart.environment import Environment
from headstart.text import Advice
from tests.support.projects import connect
from tests.support.real_parts import free_port, wait_for
from tests.support.receiver import receiver


@pytest.fixture
def alert(service, stand_in):
    project = stand_in.add_project("Förderband <!channel> <b>&</b>\nBcc: thief@example.com")
    connect(service, project)
    words = Advice("The score has leveled off", "It is 86% (−1 to +2).", "Stop labeling.")
    announce(service, project.id, News(AlertType.PLATEAU, words), {})
    return recent_alerts(service)[0]


class Mailbox:
    """Takes mail from one login, and turns the first message away as a busy server does."""

    def __init__(self):
        self.offered = []

    def authenticate(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=tuple(login) == (b"me", b"p@ss"), handled=False)

    async def handle_DATA(self, _server, _session, envelope):
        self.offered.append(envelope)
        return "250 OK" if self.offered[1:] else "451 Try again later"


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")
def test_the_service_mails_an_alert_until_the_server_takes_it(service, alert, deployment):
    mailbox, port = Mailbox(), free_port()
    login = {"authenticator": mailbox.authenticate, "auth_required": True}
    server = Controller(mailbox, "127.0.0.1", port, auth_require_tls=False, **login)
    server.start()
    deployment.callback(server.stop)
    deployment.variables["HEADSTART_ALERT_URLS"] = (
        f"mailto://me:p%40ss@127.0.0.1:{port}"
        "?smtp=127.0.0.1&from=headstart@example.com&to=lead@example.com"
    )
    deployment.serve()

    def delivered():
        return [d for d in recent_alerts(service)[0].deliveries if d.state == "delivered"]

    assert wait_for(delivered, what=deployment.log)[0].attempts == 2
    _, taken = mailbox.offered
    mail = email.message_from_bytes(taken.content, policy=email.policy.default)
    assert (taken.rcpt_tos, mail["Bcc"]) == (["lead@example.com"], None)
    assert mail["Subject"].startswith("Förderband ")
    assert mail["Subject"].endswith(": The score has leveled off")
    text = mail.get_body(("plain",)).get_content()
    assert all(part in text for part in (alert.evidence, alert.action, alert.url, alert.id))
    assert "p%40ss" not in deployment.log()


def test_slack_gets_an_alert_that_mentions_nobody(service, alert, monkeypatch):
    with receiver() as slack:
        monkeypatch.setattr(NotifySlack, "webhook_url", f"{slack.url}/services")
        variables = {"HEADSTART_ALERT_URLS": "slack://T0000/B0000/secret0000"}
        (channel,) = configured_channels(Environment(variables))
        slack.status, slack.body = 500, b"rollup_error"
        assert deliver_next(service, channel, 0, time.time())
        assert recent_alerts(service)[0].deliveries[0].state == "retrying"
        slack.status, slack.body = 200, b"ok"
        assert deliver_next(service, channel, 0, time.time() + 10)
        assert recent_alerts(service)[0].deliveries[0].state == "delivered"
    call = slack.received[-1]
    assert call.path == "/services/T0000/B0000/secret0000"
    (message,) = call.json["attachments"]
    assert message["title"].endswith(": The score has leveled off")
    assert all(part in message["text"] for part in (alert.evidence, alert.action, alert.url))
    assert "<" not in message["title"] + message["text"]
