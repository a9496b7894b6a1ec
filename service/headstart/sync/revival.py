"""Switches Headstart's webhooks on again after Label Studio has switched them off.

Versions after 1.23 do that to a webhook that fails 50 times in a row, as in any long outage.
"""

import logging
from contextlib import suppress

from headstart.core.projects import slowdown
from headstart.core.service import Service
from headstart.core.webhook import own_webhooks
from headstart.errors import InputError
from headstart.gateway.connecting import gateway_url
from headstart.labelstudio import webhooks
from headstart.labelstudio.attaching import hook_url
from headstart.labelstudio.client import LabelStudioError
from headstart.store import gateway, projects

log = logging.getLogger(__name__)


def revive_webhooks(service: Service) -> None:
    """Revives those of the projects in use. One that a person has switched off stays off."""
    with service.database.read() as connection:
        in_use = {p.project_id for p in projects.every(connection) if slowdown(p) == 1}
        routed = gateway.every(connection).keys()
    found = []
    with suppress(LabelStudioError, InputError):  # each project's report says so already
        found = webhooks.list_webhooks(service.label_studio) if in_use else []
    training = {hook_url(gateway_url(service, project_id)) for project_id in routed}
    for hook in found:
        if not (hook.project in in_use and hook.disabled_for_failing):
            continue
        if hook.url in training or hook in own_webhooks(service, hook.project):
            webhooks.change(service.label_studio, hook, is_active=True)
            message = "Label Studio had switched off the webhook to %s. It is on again."
            log.warning(message, hook.url, extra={"project": hook.project})
