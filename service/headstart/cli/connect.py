import sys
import time

import click

from headstart.cli.gateway import connect_gateway
from headstart.cli.options import existing_service, project_argument
from headstart.cli.terminal import progress_bar
from headstart.errors import InputError
from headstart.text import printable


@click.command()
@project_argument
@click.option(
    "--ml-backend",
    metavar="URL",
    help="Make Headstart the project's ML backend, and forward to the one at URL.",
)
@click.option(
    "--blind-share",
    type=float,
    metavar="SHARE",
    help="The share of tasks whose prelabels the gateway withholds. At first 0.05; 0 to 1.",
)
@click.option(
    "--challenger", metavar="URL", help="A second backend, to which chance gives some of the tasks."
)
@click.option(
    "--challenger-share", type=float, metavar="SHARE", help="Its share of tasks. At first 0.5."
)
@click.option(
    "--challenger-wait",
    type=float,
    metavar="SECONDS",
    help="How much longer than the champion it may take to answer. At first 1.",
)
@click.option("--no-challenger", is_flag=True, help="Remove the challenger.")
def connect(
    project_id: int,
    ml_backend: str | None,
    blind_share: float | None,
    challenger: str | None,
    challenger_share: float | None,
    challenger_wait: float | None,
    no_challenger: bool,
) -> None:
    """Register the webhook, and score the project's past work. Safe to repeat.

    Needs LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY. Without --ml-backend, the webhook is the only
    change to the project. With it, `headstart serve` must be running.

    \b
    Examples:
      headstart connect 7
      headstart connect 7 --ml-backend http://localhost:9090 --blind-share 0.1
      headstart connect 7 --challenger http://localhost:9091
    """
    from headstart.admin import connecting
    from headstart.cli.report_output import print_report
    from headstart.core.change_guard import not_taken_over
    from headstart.core.service import Service
    from headstart.core.webhook import own_webhooks, webhook_url
    from headstart.environment import Environment
    from headstart.gateway.challenger_options import ChallengerOptions
    from headstart.report.from_store import project_report

    rival = ChallengerOptions(challenger, challenger_share, challenger_wait, no_challenger)
    service, started = Service(Environment()), time.time()
    moving = {hook.url for hook in own_webhooks(service, project_id)} - {webhook_url(service)}
    with_gateway = ml_backend is not None or blind_share is not None or rival != ChallengerOptions()
    if not with_gateway or project_id in not_taken_over(service.database):
        connecting.connect(service, project_id)
    if with_gateway:
        connect_gateway(service, project_id, ml_backend, blind_share, rival)
    click.echo(f"Label Studio sends this project's changes to {webhook_url(service)}")
    for url in moving:
        click.echo(f"They no longer go to {printable(url)}")
    with progress_bar() as progress:
        connecting.backfill(service, project_id, started, progress)
    report, _ = project_report(service, project_id)
    assert report.project
    print_report(report, report.project.title)
    click.echo(
        f"With `headstart serve` running, the report is at "
        f"{service.public_url}/projects/{project_id} (`headstart login` lets you in)."
    )


@click.command()
@project_argument
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--keep-webhook", is_flag=True, help="Do not call Label Studio, as when it is gone.")
def forget(project_id: int, yes: bool, keep_webhook: bool) -> None:
    """Delete a project's history here, and remove its webhook and gateway. Its tasks stay.

    \b
    Example:
      headstart forget 7
    """
    from headstart.admin import connecting
    from headstart.gateway.connecting import disconnect

    service = existing_service()
    title = printable(service.project(project_id).title)
    question = (
        f"Delete the scores, reports, alerts and eval sets of project {project_id} ({title})?"
    )
    if not yes and not sys.stdin.isatty():
        raise InputError(f"{question} There is no terminal to ask in, so pass --yes.")
    if not yes:
        click.confirm(question, abort=True)
    if not keep_webhook:
        disconnect(service, project_id)
    connecting.forget(service, project_id, keep_webhook=keep_webhook)
    click.echo(f"Project {project_id} is forgotten.")
