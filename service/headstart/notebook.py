"""Headstart from Python: what `headstart score` does, for a script or a notebook."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from headstart.analysis.selection import parse_filters
from headstart.errors import InputError
from headstart.files.outputs import PAGE, check_outputs
from headstart.labelstudio.config import read_controls
from headstart.labelstudio.export import Export
from headstart.labelstudio.reading import Reading
from headstart.report.building import Report
from headstart.report.corrections.embedded import choose_gallery
from headstart.report.corrections.exported import ExportedTasks, FolderFiles
from headstart.report.from_file import Tasks, read_export
from headstart.settings import resolve
from headstart.store.accept_records import AcceptPlan

__all__ = ["AcceptPlan", "InputError", "Page", "Report", "accept", "page", "score"]

File = str | PathLike[str]
Given = File | Mapping[str, Any] | Iterable[Mapping[str, Any]]


def score(
    tasks: Given,
    *,
    model_version: str | None = None,
    by_hand: Given | None = None,
    label_config: File | None = None,
    filters: Mapping[str, Any] | None = None,
    media: File | Literal[False] | None = None,
    **settings: Any,
) -> Report:
    """The report on an export's path, or on a list of tasks as dicts.

    The arguments are the flags of `headstart score`: `score("export.json", iou_min=0.4)`.
    `media` is the folder of the tasks' files, for `page`; False leaves out all task content.
    Raises `InputError`, whose message has the cause and the way out, or `OSError` for a file
    that cannot be opened.
    """
    config = Path(label_config).expanduser() if label_config else None
    controls = read_controls(config) if config else None
    files = FolderFiles(Path(media).expanduser() if media else None, config)
    scored = read_export(
        _tasks(tasks),
        resolve(settings),
        filters=parse_filters(filters or {}),
        reading=Reading(None if model_version is None else str(model_version), controls),
        by_hand=None if by_hand is None else _tasks(by_hand),
    )
    report, examples = scored.report, ExportedTasks(scored, files)
    gallery = choose_gallery(report, scored.selection, examples, content=media is not False)
    vars(report)["gallery"] = gallery
    return report


def accept(
    tasks: Given,
    max_error: float = 0.05,
    seed: int = 0,
    *,
    model_version: str | None = None,
    anyway: bool = False,
    **settings: Any,
) -> AcceptPlan:
    """Plans which open tasks can do without a labeler. It changes nothing.

    Label the tasks in `audit` and call it again, with the same seed, until that list is empty.
    With 95% confidence, a labeler would then have changed at most `max_error` of those in `accept`.
    `anyway` asks for an audit even if past work says that it will not pay.
    """
    from headstart.routing.accept_file import plan_for_export
    from headstart.routing.accept_plan import RISK, Terms

    thresholds = resolve(settings | {"confidence_threshold": 0}).thresholds
    terms = Terms(max_error, seed, RISK, anyway)
    return plan_for_export(Export(_tasks(tasks)), terms, model_version, Reading(), thresholds)


@dataclass(frozen=True)
class Page:
    """A notebook shows it when it is the last value of a cell."""

    html: str = field(repr=False)

    def save(self, path: File) -> None:
        """Writes the page. Raises `InputError` if a file other than an earlier page is there."""
        target = Path(path).expanduser()
        check_outputs([(target, PAGE)])
        target.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the page and the notebook cannot restyle or script each other.
        return (
            f'<iframe title="Headstart report" srcdoc="{escape(self.html)}"'
            ' sandbox="allow-scripts allow-popups allow-popups-to-escape-sandbox"'
            ' style="width: 100%; height: 900px; border: 0"></iframe>'
        )


def page(report: Report, title: str = "Report") -> Page:
    """The report as one page that needs no server."""
    from headstart.web.page import offline_page

    return Page(offline_page(report, title, vars(report).get("gallery")))


def _tasks(given: Given) -> Tasks:
    if isinstance(given, str | PathLike):
        return Path(given).expanduser()
    return given.get("tasks", [given]) if isinstance(given, Mapping) else given
