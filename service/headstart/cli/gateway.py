from typing import TYPE_CHECKING

import click

from headstart.cli.options import existing_service, project_argument

if TYPE_CHECKING:
    from headstart.core.service import Service
    from headstart.gateway.challenger_options import ChallengerOptions


def connect_gateway(
    service: "Service",
    project_id: int,
    url: str | None,
    blind_share: float | None,
    challenger: "ChallengerOptions",
) -> None:
    from headstart.admin.connecting import connect
    from headstart.gateway.connecting import connecting, gateway_url
    from headstart.labelstudio import reads

    with connecting(service, project_id, url, blind_share, challenger) as route:
        connect(service, project_id)
    click.echo(
        f"Label Studio reaches {route.url} through {gateway_url(service, project_id)}. "
        f"`headstart disconnect {project_id}` undoes this."
    )
    if route.blind_share:
        click.echo(
            f"Of those with no prediction yet, {route.blind_share * 100:g}% of tasks are blind."
        )
    if rival := route.challenger:
        click.echo(f"The challenger at {rival.url} gets {rival.share * 100:g}% of tasks.")
    if not reads.project_info(service.label_studio, project_id).show_collab_predictions:
        click.echo(
            "Prelabeling is off, so labelers see no predictions. Turn it on in Label Studio under "
            "Settings > Annotation."
        )


@click.command()
@project_argument
def disconnect(project_id: int) -> None:
    """Take the gateway out, and put the project back as `connect --ml-backend` found it.

    Restores its ML backend, webhooks and model version. Headstart keeps the project's history.

    \b
    Example:
      headstart disconnect 7
    """
    from headstart.gateway import connecting

    service = existing_service()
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


@click.command()
@project_argument
def promote(project_id: int) -> None:
    """Make the challenger the champion: it gets all tasks, and the old one gets no more calls.

    \b
    Example:
      headstart promote 7
    """
    from headstart.analysis.breakdowns import by_kind, unit
    from headstart.core.projects import selection_of, settings_of
    from headstart.gateway import promotion
    from headstart.gateway.challenger_status import comparison_of
    from headstart.gateway.findings import describe_comparison

    service = existing_service()
    project = service.project(project_id)
    old = promotion.promote(service, project_id)
    selection = selection_of(service, project, settings_of(project))
    if result := comparison_of(service, project_id, selection):
        words = describe_comparison(result, project_id, unit(by_kind(selection)))
        click.echo(f"{words.title}. {words.evidence}")
    assert old.challenger
    click.echo(
        f"{old.challenger.url} now gets all tasks. `headstart connect {project_id} --ml-backend "
        f"{old.url}` goes back{', with its login' if old.login else ''}."
    )
