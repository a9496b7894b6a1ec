"""Renders the pages. It needs no Flask, since `headstart score` writes the same report page."""

import re
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import msgspec
from markupsafe import Markup, escape

from headstart import settings, text
from headstart.analysis.counts import LEVEL_STARTS, OUTCOMES
from headstart.analysis.examples import NO_NAME
from headstart.analysis.untouched import describe_flag
from headstart.core.links import task_url
from headstart.gateway.findings import describe_comparison
from headstart.metrics import evaluation
from headstart.report import brief, savings, verdict
from headstart.report.building import Report
from headstart.report.comparing.findings import ModelComparison
from headstart.report.corrections.embedded import Gallery
from headstart.routing import next_words


@cache
def assets() -> dict[str, Path]:
    """Finds the styles and scripts, by name."""
    files = (Path(__file__).parent / "static").rglob("*")
    return {path.name: path for path in files if path.suffix in (".css", ".js")}


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("headstart.web"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # folding constants takes longer than all that it saves
    )
    templates.filters.update(
        percent=lambda share: "–" if share is None else text.percent(share),
        duration=lambda seconds: "–" if seconds is None else text.duration(seconds),
        number="{:,}".format,
        amount=text.amount,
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
        STYLE_SHEETS=sorted(
            (name for name in assets() if name.endswith(".css")),
            key=lambda name: (name != "headstart.css", name),  # the others build on it
        ),
        wording=verdict,
        savings=savings,
        next_words=next_words,
        METRIC_NAMES=evaluation.METRIC_NAMES,
        show_metric=evaluation.show,
        describe_flag=describe_flag,
        describe_comparison=describe_comparison,
        task_url=task_url,
        examples=examples_link,
        asset_text=lambda name: Markup(assets()[name].read_text(encoding="utf-8")),
    )
    return templates


def examples_link(count: float, text: str | None = None, **filters: object) -> Markup:
    """Links a count to the explorer, with its filters set. Unless `model="current"` is among
    them, it shows all versions. A count of 0 stays plain."""
    shown = f"{count:,.0f}" if text is None else text
    if not count:
        return escape(shown)
    given = {"model": "all"} | {k: v for k, v in filters.items() if v is not None}
    query = urlencode({name: NO_NAME if value == "" else value for name, value in given.items()})
    return Markup('<a class="count" href="#corrections?{}">{}</a>').format(query, shown)


def _with_code(sentence: str) -> Markup:
    """Escapes a message, and shows its commands, which are in backticks, as code."""
    return Markup(re.sub(r"`([\w-][^`]*)`", r"<code>\1</code>", str(escape(sentence))))


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def offline_page(
    report: Report,
    title: str,
    gallery: Gallery | None = None,
    kept_at: datetime | None = None,
    models: ModelComparison | None = None,
) -> str:
    """Renders one file, with its styles, scripts and examples inside."""
    values = {"embedded": gallery.embedded() if gallery else None, "kept_at": kept_at}
    return render("report.html", report=report, title=title, offline=True, models=models, **values)


def brief_page(report: Report, title: str) -> str:
    """Renders one printed page for a manager."""
    values = {"report": brief.without_names(report), "line": brief.score_line(report)}
    return render("brief.html", **values, title=title, offline=True, brief=True)
