from typing import TYPE_CHECKING

import click

from headstart.cli import options as shared

if TYPE_CHECKING:
    from headstart.core.service import Service


def connect_gateway(
    service: "Service", project_id: int, url: str | None, blind_share: float | None
) -> None:
    from headstart.admin.connecting import connect
    from headstart.gateway.connecting import connecting, gateway_url
    from headstart.labelstudio import reads

    with connecting(service, project_id, url, blind_share) as route:
        connect(service, project_id)
    click.echo(
        f"Label Studio reaches {route.url} through {gateway_url(service, project_id)}, "
        f"which keeps {route.blind_share * 100:g}% of tasks blind. "
        f"`headstart disconnect {project_id}` undoes this."
    )
    if not reads.project_info(service.label_studio, project_id).show_collab_predictions:
        click.echo(
            "Prelabeling is off, so labelers see no predictions. Turn it on in Label Studio under "
            "Settings > Annotation."
        )


@click.command()
@shared.project_argument
def disconnect(project_id: int) -> None:
    """Take the gateway out, and put the project back as `connect --ml-backend` found it.

    Restores its ML backend, webhooks and model version. Headstart keeps the project's history.

    \b
    Example:
      headstart disconnect 7
    """
    from headstart.core.service import Service
    from headstart.gateway import connecting

    service = Service()
    if route := connecting.disconnect(service, project_id):
        click.echo(f"Project {project_id} is as it was before the gateway.")
        if not route.before.connected:
            click.echo(f"To go on scoring it live, run `headstart connect {project_id}`.")
    else:
        service.project(project_id)
        click.echo(
            f"Project {project_id} has no gateway, so nothing was changed. `headstart forget "
            f"{project_id}` removes Headstart's webhook and its history."
        )
