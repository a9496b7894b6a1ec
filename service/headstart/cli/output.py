"""Presents a report: in the terminal, as JSON, and as files."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

from headstart.analysis.selection import Selection
from headstart.errors import InputError
from headstart.files.outputs import PAGE, check_outputs, csv_format
from headstart.report import spreadsheets
from headstart.report.building import Report, all_inter

_FILES = {
    "html": PAGE,
    "points_csv": csv_format("a table of points", "session,first_iteration,last_iteration,"),
    "images_csv": csv_format("a table of images", "task,annotation,labeler,labeler_name,"),
    "inter_csv": csv_format("a table of Inter images", "task,annotation,confidence,url"),
}


def refuse_overwriting(options: Mapping[str, Any], inputs: Iterable[Path | None] = ()) -> None:
    """Checks the paths that `present` will write."""
    if options.get("brief") and options.get("as_json"):
        raise InputError("--brief has no JSON form. The full report's JSON has its `decisions`.")
    check_outputs([(options.get(name), format_) for name, format_ in _FILES.items()], inputs)


def present(
    report: Report, selection: Selection | None, options: Mapping[str, Any], title: str
) -> None:
    if path := options.get("html"):
        from headstart.web.page import brief_page, offline_page

        page = brief_page if options.get("brief") else offline_page
        path.write_text(page(report, title), encoding="utf-8")
    if path := options.get("points_csv"):
        path.write_bytes(spreadsheets.points_csv(report.points))
    if selection and (path := options.get("images_csv")):
        path.write_bytes(spreadsheets.images_csv(selection))
    if selection and (path := options.get("inter_csv")):
        path.write_bytes(spreadsheets.inter_csv(all_inter(report, selection)))

    if options.get("as_json"):
        print_json(report)
    else:
        from headstart.cli.report_output import print_brief, print_report

        (print_brief if options.get("brief") else print_report)(report, title)
    for path in filter(None, (options.get(name) for name in _FILES)):
        click.echo(f"Wrote {click.format_filename(path)}", err=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()
