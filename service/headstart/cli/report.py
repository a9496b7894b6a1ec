from typing import Any

import click

from headstart.cli.options import (
    existing_service,
    filter_options,
    given_filters,
    given_settings,
    output_options,
    project_argument,
    settings_options,
)
from headstart.cli.terminal import progress_bar
from headstart.errors import InputError

_OF_EVERY_IMAGE = ("images_csv", "inter_csv", "corrections")


@click.command()
@project_argument
@output_options()
@click.option("--keep", is_flag=True, help="Keep this report, to fetch it again by its id.")
@click.option("--id", "report_id", metavar="REPORT_ID", help="Fetch a report that was kept.")
@click.option(
    "--review-tab",
    "to_review",
    type=int,
    metavar="LABELER_ID",
    help="Show the tasks that this labeler submitted untouched as a tab in Label Studio.",
)
@click.option(
    "--model-version",
    metavar="V",
    help="Compare every annotation with this version's prediction, opened or not.",
)
@settings_options()
@filter_options()
def report(
    project_id: int,
    keep: bool,
    report_id: str | None,
    to_review: int | None,
    model_version: str | None,
    **options: Any,
) -> None:
    """Report on a connected project.

    \b
    Example:
      headstart report 7 --iou-perfect 0.8 --html report.html
    """
    from headstart.analysis.examples import ExampleQuery
    from headstart.analysis.selection import Filters, Selection, parse_filters
    from headstart.cli.output import present, refuse_overwriting
    from headstart.report import from_store
    from headstart.report.corrections.stored import StoredTasks, find_in_project, make_tab
    from headstart.report.fixed_model import fixed_model_report

    overrides, filters = given_settings(options), given_filters(options)
    refuse_overwriting(options, [options["config"]])
    service = existing_service()
    source: StoredTasks | None = None
    selection: Selection | None
    kept_at = None
    if report_id is None and model_version is not None:
        with progress_bar() as progress:
            found, selection, source = fixed_model_report(
                service, project_id, model_version, overrides, parse_filters(filters), progress
            )
    elif report_id is None:
        found, selection = from_store.project_report(
            service, project_id, overrides, parse_filters(filters)
        )
        source = StoredTasks(service, service.project(project_id), selection.scored.images)
    elif overrides or filters or model_version or any(map(options.get, _OF_EVERY_IMAGE)):
        raise InputError(
            "With --id only --json, --html, --brief and --points-csv apply: it is kept as it was."
        )
    else:
        found, selection = from_store.kept_report(service, report_id), None
        kept_at = dict(from_store.kept_reports(service, project_id)).get(report_id)
    assert found.project
    if found.project.id != project_id:
        raise InputError(f"Report {report_id} is of project {found.project.id}.")
    if keep:
        from_store.keep(service, found)
        click.echo(f"Kept as {found.report_id}", err=True)
    if to_review is not None:
        query = ExampleQuery(model="all", untouched=True, sort="newest")
        work = find_in_project(service, project_id, {}, Filters(labeler=to_review), query)
        click.echo(make_tab(service, project_id, work, query).describe(), err=True)
    present(found, selection, options, found.project.title, source, kept_at)
