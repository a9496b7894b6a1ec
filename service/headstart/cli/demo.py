import signal
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from headstart.cli.options import FILE
from headstart.cli.terminal import progress_bar


@click.command()
@click.option(
    "--html",
    type=FILE,
    default="headstart-demo.html",
    show_default=True,
    help="Where to write the report page.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option(
    "--serve/--no-serve",
    default=None,
    help="Keep the dashboard running until Ctrl+C. By default it does so in a terminal.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The dashboard's. By default any free one.",
)
def demo(html: Path, as_json: bool, serve: bool | None, port: int) -> None:
    """Send a simulated training session through the real webhook, worker and store.

    Needs no Label Studio and no Redis, and touches none of your data.

    \b
    Example:
      headstart demo
    """
    from headstart.cli.output import present, refuse_overwriting
    from headstart.demo.eval_set import add_eval_set
    from headstart.demo.run import PROJECT_ID, demo_service, play
    from headstart.demo.simulation import TITLE
    from headstart.report.comparing.models import compare_models
    from headstart.report.corrections.embedded import data_uri
    from headstart.report.corrections.stored import StoredTasks
    from headstart.report.from_store import project_report
    from headstart.web.keys import login_link

    refuse_overwriting({"html": html})
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the service is stopped too
    with demo_service(port) as (service, stand_in):
        with progress_bar() as progress:
            play(service, stand_in, progress)
        add_eval_set(service, PROJECT_ID)
        report, selection = project_report(service, PROJECT_ID)
        tasks = StoredTasks(service, service.project(PROJECT_ID), selection.scored.images)
        models = compare_models(service, PROJECT_ID, picture=partial(data_uri, tasks.files))
        present(report, selection, {"html": html, "as_json": as_json}, TITLE, tasks, models=models)
        if sys.stdout.isatty() if serve is None else serve:
            link = login_link(service.public_url, service.environment.secrets().token)
            click.echo(f"The dashboard runs until Ctrl+C: {link}&project={PROJECT_ID}", err=True)
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(60)
