import json
from typing import Any

import click
import msgspec

from headstart.cli.options import (
    existing_service,
    given_settings,
    project_argument,
    settings_options,
)
from headstart.settings import schema


def _print_schema(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(json.dumps(schema(), indent=2))
        context.exit()


@click.command()
@project_argument
@click.option("--reset", is_flag=True, help="Go back to the defaults first.")
@click.option(
    "--schema",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_schema,
    help="Print the JSON schema of a config file, and exit.",
)
@settings_options()
def settings(project_id: int, reset: bool, **options: Any) -> None:
    """Print a project's saved settings as JSON, after saving any that are given.

    \b
    Example:
      headstart settings 7 --iou-perfect 0.8 --by-hand-project 3
    """
    from headstart.core.projects import save_settings, settings_of

    service, given = existing_service(), given_settings(options)
    if given or reset:
        save_settings(service, project_id, given, merge=not reset)
    saved = settings_of(service.project(project_id))
    click.echo(json.dumps(msgspec.to_builtins(saved), indent=2))
