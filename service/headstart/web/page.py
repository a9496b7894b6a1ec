"""Renders the pages. It needs no Flask, since `headstart score` writes the same report page."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup, escape

from headstart import settings, text
from headstart.analysis.counts import LEVEL_STARTS, OUTCOMES
from headstart.report import verdict
from headstart.report.building import Report


@cache
def assets() -> dict[str, Path]:
    """The styles and scripts by name. Plotly's comes with its package, which is not imported."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    own = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
    return own | {"plotly.min.js": Path(plotly.origin).parent / "package_data" / "plotly.min.js"}


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("headstart.web"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        percent=lambda share: "–" if share is None else text.percent(share),
        duration=lambda seconds: "–" if seconds is None else text.duration(seconds),
        number="{:,}".format,
        counted=text.counted,
        words=lambda name: name.replace("_", " ").capitalize(),
        prose=_with_code,
        plain=msgspec.to_builtins,
        moment=lambda moment: f"{moment:%Y-%m-%d %H:%M} UTC",
    )
    templates.globals.update(
        OUTCOMES=OUTCOMES,
        LEVEL_STARTS=LEVEL_STARTS,
        SETTINGS=settings.schema()["properties"],
        wording=verdict,
        asset_text=lambda name: Markup(assets()[name].read_text(encoding="utf-8")),
    )
    return templates


def _with_code(sentence: str) -> Markup:
    """Messages set commands in backticks, for the terminal."""
    return Markup(re.sub(r"`([\w -]+)`", r"<code>\1</code>", str(escape(sentence))))


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def offline_page(report: Report, title: str) -> str:
    """One file, with its styles and scripts inside."""
    return render("report.html", report=report, title=title, offline=True)
