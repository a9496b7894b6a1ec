"""Delivers stored alerts at least once. Each channel has a thread, so a dead one delays nothing."""

import logging
import time

import msgspec

from headstart.alerts.alert import Alert, AlertType
from headstart.alerts.channels import Channel, NotDelivered, configured_channels
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.store import alerts, facts

log = logging.getLogger(__name__)

LONGEST_PAUSE_SECONDS = 3600
MOST_ATTEMPTS = 35  # about a day
LOOK_BACK_SECONDS = 3600  # `connect` can raise an alert before the first `serve`


class ChannelSender:
    """Delivers the alerts of one channel, as the work of a background loop."""

    def __init__(self, service: Service, channel: Channel) -> None:
        self._service, self._channel = service, channel
        self._since: float | None = None

    def deliver(self) -> float | None:
        if self._since is None or self._since > time.time() - LOOK_BACK_SECONDS:
            self._since = owed_since(self._service, self._channel)
        tried = deliver_next(self._service, self._channel, self._since, time.time())
        return 0 if tried else None


def owed_since(service: Service, channel: Channel) -> float:
    """Returns the time from which a channel gets alerts, so that a new one gets no old ones."""
    name, start = f"channel {channel.key}", time.time() - LOOK_BACK_SECONDS
    with service.database.write() as connection:
        since = min(float(facts.get(connection, name) or start), start)  # the clock can go back
        facts.put(connection, name, str(since))
        return since


def deliver_next(service: Service, channel: Channel, since: float, now: float) -> bool:
    """Sends the channel's next alert, and returns whether one was due.

    It is marked only after sending, so a crash repeats it, under the same id.
    """
    with service.database.lock(f"channel-{channel.key}") as ours:
        with service.database.read() as connection:
            owed = alerts.next_to_send(connection, channel.key, since) if ours else None
        # A due time further off than its pause was set before the clock went back.
        if owed is None or now < owed.due_at <= now + _pause(owed.attempts) + 1:
            return False
        service.check_writable()  # or it would be sent again every second
        failure = _send(channel, msgspec.json.decode(owed.body, type=Alert))
        attempts = owed.attempts + 1
        state: alerts.DeliveryState = "delivered"
        if failure:
            state = "gave_up" if failure.final or attempts >= MOST_ATTEMPTS else "retrying"
            log.warning("Alert %s did not reach %s: %s", owed.alert_id, channel.name, failure)
        attempt = alerts.Attempt(
            alert_id=owed.alert_id,
            channel_key=channel.key,
            project_id=owed.project_id,
            channel=channel.name,
            state=state,
            attempts=attempts,
            due_at=now + _pause(owed.attempts),
            error=str(failure) if failure else None,
        )
        with service.database.write() as connection:
            alerts.record(connection, attempt)
        return True


def _pause(attempts: int) -> float:
    return min(2.0**attempts, LONGEST_PAUSE_SECONDS)


def _send(channel: Channel, alert: Alert) -> NotDelivered | None:
    try:
        channel.send(alert)
    except NotDelivered as failure:
        return failure
    return None


def retry_deliveries(service: Service) -> int:
    with service.database.write() as connection:
        return alerts.retry_all(connection)


def send_test(service: Service) -> list[tuple[str, NotDelivered | None]]:
    """Sends a test alert, and returns each channel's name and its failure, if any."""
    channels = configured_channels(service.environment)
    if not channels:
        raise InputError(
            "No channel is set. Set HEADSTART_ALERT_URLS or HEADSTART_ALERT_WEBHOOK_URL."
        )
    alert = Alert(
        type=AlertType.TEST,
        project_id=0,
        project="Headstart",
        title="Headstart: this is a test alert",
        evidence="Alerts reach this channel.",
        action="Nothing.",
        url=f"{service.public_url}/",
    )
    return [(channel.name, _send(channel, alert)) for channel in channels]
