"""Lists the examples that fit the explorer's filters, a page at a time."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from headstart.analysis import breakdowns
from headstart.analysis.counts import Counts, count_fields
from headstart.analysis.examples import NO_NAME
from headstart.analysis.recent import recent_of
from headstart.analysis.scored import Status
from headstart.analysis.selection import Selection
from headstart.core.links import Project, task_url
from headstart.errors import Unreadable
from headstart.labelstudio.objects import Content
from headstart.report.corrections.source import TaskSource
from headstart.scoring.arrays import Bools, Ints, run_starts
from headstart.scoring.drawing import Panel, draw_labels, draw_pairs
from headstart.scoring.kinds.base import SIZE_UNKNOWN
from headstart.scoring.overlaps import Comparison
from headstart.scoring.pairs import RegionPair, pair_regions
from headstart.settings import Settings

MOST_CHOICES = 1000


class Example(Counts, kw_only=True):
    """One annotation. The counts are of all its regions, whatever the filters."""

    task: int
    annotation: int
    status: str
    url: str | None
    model_version: str | None
    session: int | None
    iteration: int | None
    labeler: int
    labeler_name: str
    annotated_at: datetime | None
    seconds: float | None
    panels: list[Panel]
    contents: list[Content] = field(default_factory=list)  # for each panel, where asked for


class FilterChoices(Struct):
    """What the explorer's filters can be set to."""

    classes: list[str]
    pairs: list[breakdowns.ClassChange]  # the most frequent among the selected images
    versions: list[str]  # the newest first
    labelers: list[tuple[int, str]]


class ExamplePage(Struct):
    total: int
    totals: dict[str, int]  # the regions of each outcome that fit every filter but the outcome
    scope: str | None  # which images the current model's are
    examples: list[Example]
    choices: FilterChoices


class FoundExamples(NamedTuple):
    """Every image that fits, in order."""

    selection: Selection
    rows: Ints
    totals: dict[str, int]
    tasks: TaskSource
    settings: Settings
    project: Project | None


def example_page(found: FoundExamples, rows: Sequence[int], *, current: bool) -> ExamplePage:
    selection = found.selection
    recent = recent_of(selection) if current else None
    scope = recent.describe(breakdowns.unit(breakdowns.by_kind(selection))) if recent else None
    return ExamplePage(
        total=len(found.rows),
        totals=found.totals,
        scope=scope,
        examples=examples_of(found, rows),
        choices=filter_choices(selection),
    )


def examples_of(found: FoundExamples, rows: Sequence[int]) -> list[Example]:
    selection, scored = found.selection, found.selection.scored
    line = selection.whole.only(np.isin(selection.whole.rows, rows))
    places = dict(
        zip(line.rows.tolist(), np.c_[line.session, line.iteration].tolist(), strict=True)
    )
    counts = count_fields(scored.counts[list(rows)])
    examples = []
    for row, fields, panels in zip(rows, counts, _panels(found, rows), strict=True):
        image, status = scored.images[row], Status(selection.status[row])
        compared = status == Status.COMPARED
        session, iteration = places.get(row, (None, None))
        moment, seconds = float(image["annotated_at"]), float(image["lead_time"])
        examples.append(
            Example(
                **(fields if compared else dict.fromkeys(fields, 0) | {"score": None}),
                task=int(image["task"]),
                annotation=int(image["annotation"]),
                status=status.name.lower(),
                url=task_url(found.project, int(image["task"])),
                model_version=scored.names[image["version"]] if compared else None,
                session=session,
                iteration=iteration,
                labeler=int(image["labeler"]),
                labeler_name=scored.name_of(int(image["labeler"])),
                annotated_at=datetime.fromtimestamp(moment, UTC) if moment else None,
                seconds=None if np.isnan(seconds) else seconds,
                panels=panels or [Panel(SIZE_UNKNOWN, SIZE_UNKNOWN, [])],
            )
        )
    return examples


def filter_choices(selection: Selection, among: Bools | None = None) -> FilterChoices:
    """Lists the classes, versions and labelers of all images, or of those `among`."""
    scored = selection.scored
    classes = scored.outcomes.classes
    if among is None:
        among = np.ones(len(selection.status), bool)
    else:
        selection, regions = selection.only(among), scored.outcomes.of_images(among)
        classes = classes[np.union1d(regions.label, regions.final_label)]
    versions = scored.images["version"][selection.whole.rows[among[selection.whole.rows]]]
    newest_first = dict.fromkeys(versions[run_starts(versions)][::-1].tolist())
    labelers = np.unique(scored.images["labeler"][among]).tolist()
    return FilterChoices(
        sorted(scored.names[key] or NO_NAME for key in classes)[:MOST_CHOICES],
        breakdowns.class_changes(selection),
        [scored.names[key] or NO_NAME for key in list(newest_first)[:MOST_CHOICES]],
        [(labeler, scored.name_of(labeler)) for labeler in labelers[:MOST_CHOICES]],
    )


def _panels(found: FoundExamples, rows: Sequence[int]) -> list[list[Panel]]:
    def drawn(row: int, comparison: Comparison, pairs: list[RegionPair]) -> list[Panel]:
        try:
            if found.selection.status[row] == Status.COMPARED:
                return draw_pairs(comparison, pairs, detailed=True)
            return draw_labels(comparison.final)
        except Unreadable:
            return []

    reading = found.tasks.reading
    both = [work.comparison(reading) if work else Comparison() for work in found.tasks.work(rows)]
    return list(map(drawn, rows, both, pair_regions(both, found.settings.thresholds)))
