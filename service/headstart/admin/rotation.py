"""Replaces the secrets while the service runs."""

import time

from headstart.core.service import Service
from headstart.environment import (
    FOLLOW_SECONDS,
    PREVIOUS_SECRET_FILE,
    TOKEN_FILE,
    WEBHOOK_SECRET_FILE,
    Environment,
    replace_secret,
)
from headstart.errors import InputError, UnavailableError
from headstart.labelstudio import webhooks
from headstart.labelstudio.client import LabelStudioError


def rotate_token(environment: Environment) -> None:
    """Replaces the token. The old one opens nothing once this returns."""
    if environment.token:
        raise InputError("HEADSTART_TOKEN is set. Give it a new value, and restart the service.")
    if not (environment.data_path / TOKEN_FILE).exists():
        raise InputError(f"{environment.data_path} holds no token. Check HEADSTART_DATA_DIR.")
    replace_secret(environment.data_dir / TOKEN_FILE)
    time.sleep(FOLLOW_SECONDS)


def rotate_webhook_secret(service: Service) -> int:
    """Replaces the webhook secret, and returns the number of webhooks that now have the new one.

    Both are accepted meanwhile. A rotation that was cut short is finished, not begun again.
    """
    environment, api = service.environment, service.label_studio
    previous_file = environment.data_dir / PREVIOUS_SECRET_FILE
    api.before_change()  # or the secret would be replaced here, and in no webhook
    with service.database.lock("rotation", wait=True):
        before = environment.secrets()
        old = before.previous_webhook or before.webhook
        if environment.webhook_secret:
            if old == before.webhook:
                raise InputError(
                    "HEADSTART_WEBHOOK_SECRET is set. Move its value to "
                    "HEADSTART_PREVIOUS_WEBHOOK_SECRET, give it a new one, restart the service, "
                    "and run this again."
                )
        elif old == before.webhook:
            replace_secret(previous_file, old)
            replace_secret(environment.data_dir / WEBHOOK_SECRET_FILE)
        time.sleep(FOLLOW_SECONDS)

        new = environment.secrets().webhook
        try:
            ours = [
                w for w in webhooks.list_webhooks(api) if w.has_secret(old) or w.has_secret(new)
            ]
            for webhook in ours:
                webhooks.change(api, webhook, headers=webhooks.signed(webhook, new))
        except LabelStudioError as error:
            raise UnavailableError(
                f"{error} The old secret still works. Run this again to finish."
            ) from None
        time.sleep(webhooks.IN_FLIGHT_SECONDS)
        previous_file.unlink(missing_ok=True)
        time.sleep(FOLLOW_SECONDS)
    return len(ours)
