"""The examples that an offline page carries, with their pictures inside it."""

import base64
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from headstart.analysis.examples import ExampleQuery, rank
from headstart.analysis.recent import latest
from headstart.analysis.selection import Selection
from headstart.labelstudio.objects import DataObject
from headstart.report.building import Report
from headstart.report.corrections.contents import add_found, find_objects
from headstart.report.corrections.listing import (
    Example,
    FilterChoices,
    FoundExamples,
    examples_of,
    filter_choices,
)
from headstart.report.corrections.source import Files, TaskSource
from headstart.scoring.drawing import Panel
from headstart.scoring.matching import Outcome

WORST = 15
MOST_EMBEDDED = 24
MOST_SEARCHED = 500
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
            add_found(examples, self.objects, self.files, partial(data_uri, self.files))
        return self.chosen


def data_uri(files: Files, example: Example, _panel: Panel, address: str) -> str:
    picture = files.thumbnail(address, example.task, LONGEST_SIDE)
    return f"data:image/webp;base64,{base64.b64encode(picture).decode()}"


def choose_gallery(
    report: Report, selection: Selection, tasks: TaskSource, *, content: bool = True
) -> Gallery:
    recent = latest(selection, report.newest_session, report.recent.images if report.recent else 0)
    rows = _choose(selection, recent)
    found = FoundExamples(selection, np.array(rows), {}, tasks, report.settings, report.project)
    examples = examples_of(found, rows)
    for example in examples:
        example.panels = [p if content else _without_text(p) for p in example.panels[:MOST_PANELS]]
    among = np.isin(np.arange(len(selection.status)), rows)
    chosen = Embedded(examples, recent.selected[rows].tolist(), filter_choices(selection, among))
    return Gallery(chosen, find_objects(examples, rows, tasks) if content else None, tasks.files)


def _choose(selection: Selection, recent: Selection) -> list[int]:
    """Picks the current model's worst images, then one for each common mistake that those
    lack. Earlier versions make up for too few."""
    query = ExampleQuery(outcome="corrected", label=selection.filters.label)
    ranked = rank(recent, query).rows
    rows = dict.fromkeys(ranked[:WORST].tolist())
    wrong = recent.outcomes.only(recent.outcomes.outcome != Outcome.KEPT)
    wrong = wrong.only(np.isin(wrong.image, ranked[:MOST_SEARCHED]))
    images_with: dict[tuple[int, ...], list[int]] = {}
    for image, *mistake in np.c_[
        wrong.image, wrong.outcome, wrong.label, wrong.final_label
    ].tolist():
        images_with.setdefault(tuple(mistake), []).append(image)
    for images in sorted(images_with.values(), key=len, reverse=True):
        if len(rows) < MOST_EMBEDDED and rows.keys().isdisjoint(images):
            rows[images[-1]] = None
    if len(rows) < WORST:
        rows |= dict.fromkeys(rank(selection, replace(query, outcome=None)).rows[:WORST].tolist())
    return list(rows)[:MOST_EMBEDDED]


def _without_text(panel: Panel) -> Panel:
    shapes = [replace(shape, text=None, edits=[], attributes=[]) for shape in panel.shapes]
    return replace(panel, shapes=shapes)
