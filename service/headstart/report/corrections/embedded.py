"""The examples that an offline page carries, with their pictures inside it."""

import base64
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from headstart.analysis import breakdowns
from headstart.analysis.counts import OUTCOMES
from headstart.analysis.examples import NO_NAME, ExampleQuery, rank
from headstart.analysis.outlook import outlook_of
from headstart.analysis.selection import Selection
from headstart.labelstudio.objects import DataObject
from headstart.report.building import Report
from headstart.report.corrections.contents import add_found, find_objects
from headstart.report.corrections.listing import (
    Example,
    FilterChoices,
    Found,
    examples_of,
    filter_choices,
)
from headstart.report.corrections.source import Files, TaskSource
from headstart.scoring.drawing import Panel

WORST = 16
MOST_EMBEDDED = 32
MOST_PANELS = 4
LONGEST_SIDE = 560


class Embedded(Struct):
    examples: list[Example]
    current: list[bool]  # whether each is one of the current model's
    choices: FilterChoices


@dataclass(frozen=True)
class Gallery:
    """The chosen examples. Their files are read only when a page is written."""

    chosen: Embedded
    objects: list[list[DataObject]] | None  # None leaves out all task content
    files: Files

    def embedded(self) -> Embedded:
        examples = self.chosen.examples
        if self.objects is not None:
            add_found(examples, self.objects, self.files, self._data_uri)
        return self.chosen

    def _data_uri(self, example: Example, _panel: Panel, address: str) -> str:
        picture = self.files.thumbnail(address, example.task, LONGEST_SIDE)
        return f"data:image/webp;base64,{base64.b64encode(picture).decode()}"


def choose_gallery(
    report: Report, selection: Selection, tasks: TaskSource, *, content: bool = True
) -> Gallery:
    recent = outlook_of(selection, report.settings).recent
    rows = _choose(selection, recent)
    found = Found(selection, np.array(rows), {}, tasks, report.settings, report.project)
    examples = examples_of(found, rows)
    for example in examples:
        example.panels = [p if content else _without_text(p) for p in example.panels[:MOST_PANELS]]
    among = np.isin(np.arange(len(selection.status)), rows)
    chosen = Embedded(examples, recent.selected[rows].tolist(), filter_choices(selection, among))
    return Gallery(chosen, find_objects(examples, rows, tasks) if content else None, tasks.files)


def _choose(selection: Selection, recent: Selection) -> list[int]:
    """The current model's worst images, then its worst of each confusion, class and outcome, so
    that most counts have an example. Earlier versions make up for too few."""
    worst = ExampleQuery(outcome="corrected", label=selection.filters.label)
    rows = dict.fromkeys(rank(recent, worst).rows[:WORST].tolist())
    narrower = [replace(worst, sort="confident")]
    narrower += [
        replace(worst, label=change.predicted or NO_NAME, became=change.final or NO_NAME)
        for change in breakdowns.class_changes(recent)[:5]
    ]
    narrower += [
        replace(worst, label=row.label or NO_NAME, outcome=outcome)
        for row in breakdowns.by_class(recent)[:5]
        for outcome in OUTCOMES[1:]
    ]
    for query in narrower:
        rows |= dict.fromkeys(rank(recent, query).rows[:1].tolist())
    if len(rows) < WORST:
        rows |= dict.fromkeys(rank(selection, replace(worst, outcome=None)).rows[:WORST].tolist())
    return list(rows)[:MOST_EMBEDDED]


def _without_text(panel: Panel) -> Panel:
    shapes = [replace(shape, text=None, edits=[], attributes=[]) for shape in panel.shapes]
    return replace(panel, shapes=shapes)
