"""Presents a report: in the terminal, as JSON, and as files."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

from headstart.analysis.selection import Selection
from headstart.errors import InputError
from headstart.report import spreadsheets
from headstart.report.building import Report, all_inter

_FILES = ("html", "points_csv", "images_csv", "inter_csv")


def refuse_overwriting(options: Mapping[str, Any], inputs: Iterable[Path | None]) -> None:
    sources = [path for path in inputs if path and path.exists()]
    for target in filter(None, (options[name] for name in _FILES)):
        if target.exists() and any(target.samefile(source) for source in sources):
            raise InputError(f"{target} is an input, and would be overwritten. Name another file.")


def present(
    report: Report, selection: Selection | None, options: Mapping[str, Any], title: str
) -> None:
    if path := options.get("html"):
        from headstart.web.page import offline_page

        path.write_text(offline_page(report, title), encoding="utf-8")
    if path := options.get("points_csv"):
        path.write_bytes(spreadsheets.points_csv(report.points))
    if selection and (path := options.get("images_csv")):
        path.write_bytes(spreadsheets.images_csv(selection))
    if selection and (path := options.get("inter_csv")):
        path.write_bytes(spreadsheets.inter_csv(all_inter(report, selection)))

    if options.get("as_json"):
        print_json(report)
    else:
        from headstart.cli.report_output import print_report

        print_report(report, title)
    for path in filter(None, (options.get(name) for name in _FILES)):
        click.echo(f"Wrote {click.format_filename(path)}", err=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()
