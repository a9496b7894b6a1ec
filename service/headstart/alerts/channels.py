"""Where alerts go: any Apprise URL, and a JSON webhook signed as Standard Webhooks describes."""

import base64
import hmac
import logging
import time
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
import msgspec

from headstart.alerts.alert import Alert
from headstart.environment import Environment, stored_secret
from headstart.errors import InputError

TIMEOUT_SECONDS = 15

# Chat services read these as mentions and links. A project's title must stay text.
_HARMLESS = str.maketrans({"<": "\u2039", ">": "\u203a", "[": "(", "]": ")", "@": "@\u200b"})


class NotDelivered(Exception):
    def __init__(self, cause: str, *, final: bool = False) -> None:
        super().__init__(cause)
        self.final = final  # a retry cannot help


class Channel(NamedTuple):
    key: str
    name: str  # holds no secret
    send: Callable[[Alert], None]


def configured_channels(environment: Environment) -> list[Channel]:
    urls = dict.fromkeys(environment.alert_urls)
    channels = [_apprise_channel(url, number) for number, url in enumerate(urls, 1)]
    if url := environment.alert_webhook_url:
        channels.append(_webhook_channel(url, environment))
    return channels


def _key(url: str) -> str:
    return sha256(url.encode()).hexdigest()[:16]


def _apprise_channel(url: str, number: int) -> Channel:
    import apprise

    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # its messages quote the URL
    target = apprise.Apprise()
    if not target.add(url):
        raise InputError(f"Entry {number} of HEADSTART_ALERT_URLS is not a URL that Apprise knows.")
    return Channel(_key(url), f"{target[0].service_name} ({number})", partial(_notify, target))


def _notify(target: Any, alert: Alert) -> None:
    title, body = alert.title.translate(_HARMLESS), alert.text
    body = body.removesuffix(alert.url).translate(_HARMLESS) + alert.url
    if not target.notify(title=title, body=f"{body}\nAlert {alert.id}", body_format="text"):
        raise NotDelivered("the service refused it, or did not answer")


def _webhook_channel(url: str, environment: Environment) -> Channel:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError("HEADSTART_ALERT_WEBHOOK_URL must start with http:// or https://.")
    secret = environment.alert_webhook_secret or stored_secret(
        environment.data_dir / "alert-webhook-secret",
        lambda random: f"whsec_{base64.b64encode(random).decode()}",
    )
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise InputError("HEADSTART_ALERT_WEBHOOK_SECRET must be whsec_ and then a key in base64.")
    return Channel(_key(url), f"Webhook to {parts.hostname}", partial(_post, url, key))


def _post(url: str, key: bytes, alert: Alert) -> None:
    data = msgspec.to_builtins(alert)
    del data["deliveries"]
    body = msgspec.json.encode({"type": alert.type, "timestamp": alert.created_at, "data": data})
    now = str(int(time.time()))
    signature = hmac.digest(key, f"{alert.id}.{now}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": alert.id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS) as r:
            status = r.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise NotDelivered(f"no answer ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise NotDelivered(f"the receiver answered {status}", final=status == 410)
