import signal
import sys
from pathlib import Path

import click

from headstart.cli.options import FILE, existing_service, project_argument
from headstart.cli.terminal import print_line, progress_bar
from headstart.text import counted


@click.command()
@click.argument("file", type=FILE)
@click.option("--replace", is_flag=True, help="Overwrite an earlier backup at FILE.")
def backup(file: Path, replace: bool) -> None:
    """Write the database and the generated secrets to one file. Safe while the service runs.

    \b
    Example:
      headstart backup headstart.backup
    """
    from headstart.admin.backup import back_up

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it removes its draft
    with progress_bar() as progress:
        back_up(existing_service(), file, replace=replace, progress=progress)
    click.echo(f"Wrote {click.format_filename(file)}. It holds secrets, so keep it private.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Delete what this Headstart holds now.")
def restore(file: Path, replace: bool) -> None:
    """Load a backup, into SQLite or PostgreSQL. Stop the service first.

    \b
    Example:
      headstart restore headstart.backup
    """
    from headstart.admin.backup import restore as load
    from headstart.core.service import Service
    from headstart.environment import TOKEN_FILE, Environment

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar() as progress:
        secrets = load(Service(Environment()), file, replace=replace, progress=progress)
    click.echo(
        "Restored. When the service starts, it reads what has changed since the backup. It changes "
        "nothing in Label Studio until you have run `headstart connect` for each project."
    )
    if TOKEN_FILE in secrets:
        click.echo(
            "The token is the backup's. If it was rotated since, run `headstart rotate token`."
        )


@click.command()
@project_argument
def retry(project_id: int) -> None:
    """Try the tasks that could not be scored again, now. Exits with 1 if some still fail.

    \b
    Example:
      headstart retry 7
    """
    from headstart.sync.step import retry_failures

    failures = retry_failures(existing_service(), project_id)
    for task, _, cause in failures:
        print_line(f"Task {task}: {cause}")
    click.echo(f"Still failing: {counted(len(failures), 'task')}.")
    sys.exit(1 if failures else 0)


@click.command()
@click.argument("secret", type=click.Choice(["token", "webhook-secret"]))
def rotate(secret: str) -> None:
    """Replace a secret. The running service follows, and no webhook is lost.

    A new token logs every browser out. A new webhook secret is put into the registered webhooks.

    \b
    Example:
      headstart rotate webhook-secret
    """
    from headstart.admin import rotation
    from headstart.environment import Environment

    environment = Environment()
    if secret == "token":
        rotation.rotate_token(environment)
        click.echo(f"The new token is in {environment.data_dir / 'token'}. See `headstart login`.")
        return
    updated = rotation.rotate_webhook_secret(existing_service())
    click.echo(f"The new secret is in {counted(updated, 'webhook')}.")
    if environment.previous_webhook_secret:
        click.echo("Now unset HEADSTART_PREVIOUS_WEBHOOK_SECRET, and restart the service.")
