"""Presents a report: in the terminal, as JSON, and as files."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from headstart.analysis.selection import Selection
from headstart.cli.terminal import print_json
from headstart.errors import InputError
from headstart.files.outputs import PAGE, Format, check_outputs, csv_format
from headstart.report.building import Report, all_inter

if TYPE_CHECKING:
    from headstart.report.comparing.findings import ModelComparison
    from headstart.report.corrections.source import TaskSource

_FILES = {
    "html": PAGE,
    "points_csv": csv_format("a table of points", "session,first_iteration,last_iteration,"),
    "images_csv": csv_format("a table of images", "task,annotation,labeler,labeler_name,"),
    "inter_csv": csv_format("a table of Inter images", "task,annotation,confidence,url"),
    "corrections": Format("a file of corrections", rb'\{"task":\d+,"annotation":\d+,"status":'),
}


def refuse_overwriting(options: Mapping[str, Any], inputs: Iterable[Path | None] = ()) -> None:
    """Checks the paths that `present` will write."""
    if options.get("brief") and options.get("as_json"):
        raise InputError("--brief has no JSON form. The full report's JSON has its `decisions`.")
    if options.get("no_media") and (options.get("corrections") or options.get("media")):
        other = "--corrections" if options.get("corrections") else "--media"
        raise InputError(f"--no-media leaves out all task content, so {other} cannot go with it.")
    check_outputs([(options.get(name), format_) for name, format_ in _FILES.items()], inputs)


def present(
    report: Report,
    selection: Selection | None,
    options: Mapping[str, Any],
    title: str,
    tasks: "TaskSource | None" = None,
    kept_at: datetime | None = None,
    models: "ModelComparison | None" = None,
) -> None:
    """Writes and prints all that the options ask for. `tasks` is where the examples come from. A
    kept report has neither it nor a selection."""
    if path := options.get("html"):
        from headstart.report.corrections.embedded import choose_gallery
        from headstart.web.page import brief_page, offline_page

        if options.get("brief"):
            page = brief_page(report, title)
        elif selection and tasks:
            gallery = choose_gallery(report, selection, tasks, content=not options.get("no_media"))
            page = offline_page(report, title, gallery, models=models)
        else:
            page = offline_page(report, title, kept_at=kept_at)
        path.write_text(page, encoding="utf-8")
    if selection and tasks and (path := options.get("corrections")):
        from headstart.report.corrections.lines import all_prelabeled, correction_lines

        write_whole(path, correction_lines(all_prelabeled(report, selection, tasks)))
    if any(options.get(name) for name in _FILES if name.endswith("_csv")):
        _write_csv(report, selection, options)

    if options.get("as_json"):
        print_json(report)
    else:
        from headstart.cli.report_output import print_brief, print_report

        (print_brief if options.get("brief") else print_report)(report, title)
    for path in filter(None, (options.get(name) for name in _FILES)):
        click.echo(f"Wrote {click.format_filename(path)}", err=True)


def _write_csv(report: Report, selection: Selection | None, options: Mapping[str, Any]) -> None:
    from headstart.report import spreadsheets

    if path := options.get("points_csv"):
        path.write_bytes(spreadsheets.points_csv(report.points))
    if selection and (path := options.get("images_csv")):
        path.write_bytes(spreadsheets.images_csv(selection))
    if selection and (path := options.get("inter_csv")):
        path.write_bytes(spreadsheets.inter_csv(all_inter(report, selection)))


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Leaves an earlier file as it is if making the chunks fails."""
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    with TemporaryFile() as whole:
        whole.writelines(chunks)
        whole.seek(0)
        with path.open("wb") as file:
            copyfileobj(whole, file)
