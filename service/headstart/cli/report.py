from typing import Any

import click

from headstart.cli import options as shared
from headstart.errors import InputError


@click.command()
@shared.project_argument
@shared.output_options()
@click.option("--keep", is_flag=True, help="Keep this report, to fetch it again by its id.")
@click.option("--id", "report_id", metavar="REPORT_ID", help="Fetch a report that was kept.")
@shared.settings_options()
@shared.filter_options()
def report(project_id: int, keep: bool, report_id: str | None, **options: Any) -> None:
    """Report on a connected project.

    \b
    Example:
      headstart report 7 --iou-perfect 0.8 --html report.html
    """
    from headstart.analysis.selection import parse_filters
    from headstart.cli.output import present, refuse_overwriting
    from headstart.pipeline import reports
    from headstart.pipeline.service import Service

    overrides, filters = shared.given_settings(options), shared.given_filters(options)
    refuse_overwriting(options, [options["config"]])
    service = Service()
    if report_id is None:
        found, selection = reports.project_report(
            service, project_id, overrides, parse_filters(filters)
        )
    elif overrides or filters:
        raise InputError("A kept report does not change. Leave out --id, or the settings.")
    else:
        found, selection = reports.kept_report(service, report_id), None
    assert found.project
    if found.project.id != project_id:
        raise InputError(f"Report {report_id} is of project {found.project.id}.")
    if keep:
        reports.keep(service, found)
        click.echo(f"Kept as {found.report_id}", err=True)
    present(found, selection, options, found.project.title)
