from pathlib import Path
from typing import Any

import click

from headstart.cli import options as shared
from headstart.errors import InputError
from headstart.settings import resolve


@click.command()
@click.argument("export", type=click.Path(path_type=Path, allow_dash=True))
@shared.output_options()
@click.option(
    "--by-hand",
    type=click.Path(path_type=Path),
    help="An export whose by-hand images are the time baseline.",
)
@click.option(
    "--model-version",
    metavar="V",
    help="Compare every annotation with this version's prediction, opened or not.",
)
@shared.settings_options(without="by_hand_project")
@shared.filter_options()
def score(export: Path, by_hand: Path | None, model_version: str | None, **options: Any) -> None:
    """Report on a Label Studio JSON export. Needs no server.

    \b
    Example:
      headstart score export.json --html report.html --remaining 5000
    """
    from headstart.analysis.selection import parse_filters
    from headstart.cli.output import present, refuse_overwriting
    from headstart.labelstudio.reading import Reading
    from headstart.pipeline.files import report_on_export

    settings = resolve(shared.given_settings(options))
    if settings.by_hand_project and not by_hand:
        raise InputError("by_hand_project needs the service. For a file, give --by-hand EXPORT.")
    refuse_overwriting(options, [export, by_hand, options["config"]])
    report, selection = report_on_export(
        export,
        settings,
        filters=parse_filters(shared.given_filters(options)),
        reading=Reading(model_version),
        by_hand=by_hand,
    )
    present(report, selection, options, click.format_filename(export, shorten=True))
