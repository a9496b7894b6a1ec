"""The webhook through which Label Studio tells this installation of changes."""

from headstart.core.service import Service
from headstart.labelstudio import webhooks
from headstart.labelstudio.client import LabelStudio


def webhook_url(service: Service) -> str:
    return f"{service.internal_url}/webhook"


def register_webhook(service: Service, project_id: int) -> None:
    """Registers it past the `ChangeGuard`, since `connect` is how a person lifts that."""
    secret = service.environment.secrets().webhook
    url = webhook_url(service)
    api = LabelStudio.from_environment(service.environment)
    webhooks.register(api, project_id, url, secret, service.installation)


def own_webhooks(service: Service, project_id: int | None) -> list[webhooks.Webhook]:
    api, url = service.label_studio, webhook_url(service)
    return webhooks.own_webhooks(api, project_id, url, service.installation)
