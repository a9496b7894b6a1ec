import time

import click

from headstart.cli import options as shared


@click.command()
@shared.project_argument
def connect(project_id: int) -> None:
    """Register the webhook, and score the project's past work. Safe to repeat.

    Needs LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY. The webhook is the only change to the project.

    \b
    Example:
      headstart connect 7
    """
    from headstart.cli.terminal import print_report, progress_bar
    from headstart.pipeline import connecting
    from headstart.pipeline.reports import project_report
    from headstart.pipeline.service import Service

    service, started = Service(), time.time()
    connecting.connect(service, project_id)
    click.echo(f"Label Studio sends this project's changes to {connecting.webhook_url(service)}")
    with progress_bar() as bar:
        task = bar.add_task("Scoring past work", total=None)
        for done, total in connecting.backfill(service, project_id, started):
            bar.update(task, completed=done, total=total)
    report, _ = project_report(service, project_id)
    assert report.project
    print_report(report, report.project.title)
    click.echo(
        f"With `headstart serve` running, the report is at "
        f"{service.public_url}/projects/{project_id} (`headstart login` lets you in)."
    )
