import sys
import time

import click

from headstart.cli import options as shared
from headstart.cli.upkeep import show_progress
from headstart.errors import InputError
from headstart.text import printable


@click.command()
@shared.project_argument
def connect(project_id: int) -> None:
    """Register the webhook, and score the project's past work. Safe to repeat.

    Needs LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY. The webhook is the only change to the project.

    \b
    Example:
      headstart connect 7
    """
    from headstart.cli.terminal import print_report
    from headstart.pipeline import connecting
    from headstart.pipeline.reports import project_report
    from headstart.pipeline.service import Service

    service, started = Service(), time.time()
    connecting.connect(service, project_id)
    click.echo(f"Label Studio sends this project's changes to {connecting.webhook_url(service)}")
    show_progress("Scoring past work", connecting.backfill(service, project_id, started))
    report, _ = project_report(service, project_id)
    assert report.project
    print_report(report, report.project.title)
    click.echo(
        f"With `headstart serve` running, the report is at "
        f"{service.public_url}/projects/{project_id} (`headstart login` lets you in)."
    )


@click.command()
@shared.project_argument
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--keep-webhook", is_flag=True, help="Do not call Label Studio, as when it is gone.")
def forget(project_id: int, yes: bool, keep_webhook: bool) -> None:
    """Delete a project's history here, and remove its webhook. Its tasks are not touched.

    \b
    Example:
      headstart forget 7
    """
    from headstart.pipeline import connecting
    from headstart.pipeline.service import Service

    service = Service()
    title = printable(service.project(project_id).title)
    question = (
        f"Delete the scores, reports, alerts and eval sets of project {project_id} ({title})?"
    )
    if not yes and not sys.stdin.isatty():
        raise InputError(f"{question} There is no terminal to ask in, so pass --yes.")
    if not yes:
        click.confirm(question, abort=True)
    connecting.forget(service, project_id, keep_webhook=keep_webhook)
    click.echo(f"Project {project_id} is forgotten.")
