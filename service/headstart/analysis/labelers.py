"""Each labeler's work, and how well two labelers agree on one task."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from headstart.analysis.counts import Counts, count_fields
from headstart.analysis.labeling_time import working_times
from headstart.analysis.outcomes import tally
from headstart.analysis.scored import NO_LABELER
from headstart.analysis.selection import Selection
from headstart.analysis.untouched import order_by_labeler, untouched
from headstart.errors import Unreadable
from headstart.scoring.arrays import run_starts, take_rows
from headstart.scoring.matching import Outcome, grade
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, measure
from headstart.scoring.thresholds import Thresholds

MOST_SHARED_TASKS = 200  # their regions are read and paired for each report

MatchCounts = tuple[int, int]  # of two annotations' regions: those that the other has too, and all
MatchRows = Callable[[list[tuple[int, int]]], list[MatchCounts]]  # by rows of the images table


class LabelerRow(Counts, kw_only=True):
    labeler: int
    name: str
    images: int
    seconds_per_image: float | None
    untouched: int | None = None  # images that were opened with their prelabels and not corrected
    untouched_share: float | None = None
    flagged: bool = False


class PairAgreement(Struct):
    labelers: tuple[int, int]
    names: tuple[str, str]
    tasks: int
    differing_tasks: list[int]
    agreement: float | None  # the share of their regions that the other has too, in that class


class Agreement(Struct):
    shared_tasks: int  # labeled by two people or more
    tasks: int  # the newest of those, which the figures are from
    agreement: float | None
    pairs: list[PairAgreement]  # the most tasks first


def by_labeler(selection: Selection) -> list[LabelerRow]:
    """Sums up each labeler's work, the busiest first."""
    labelers = selection.column("labeler")
    if not len(labelers):
        return []
    order = order_by_labeler(labelers)
    starts = run_starts(labelers[order])
    counts = count_fields(
        np.add.reduceat(take_rows(selection.counts, order), starts, dtype=selection.counts.dtype)
    )
    opened = selection.column("as_opened")
    as_is = opened & untouched(selection.scored.counts)[selection.timeline.rows]
    columns = (
        np.split(x[order], starts[1:]) for x in (selection.column("lead_time"), opened, as_is)
    )
    flagged = {flag.labeler for flag in selection.flags}
    rows = []
    for labeler, fields, times, seen, left in zip(
        labelers[order[starts]].tolist(), counts, *columns, strict=True
    ):
        time = working_times(times).mean()
        rows.append(
            LabelerRow(
                **fields,
                labeler=labeler,
                name=selection.scored.name_of(labeler),
                images=len(times),
                seconds_per_image=time.seconds if time.images else None,
                untouched=int(left.sum()),
                untouched_share=float(left.sum() / seen.sum()) if seen.any() else None,
                flagged=labeler in flagged,
            )
        )
    return sorted(rows, key=lambda row: -row.images)


def agreement(selection: Selection, match_rows: MatchRows) -> Agreement | None:
    """Compares the labelers of the newest shared tasks. None if no task has two."""
    images, name_of = selection.scored.images, selection.scored.name_of
    if (images["task"][1:] > images["task"][:-1]).all():
        return None
    rows = np.flatnonzero(selection.of_any_class & (images["labeler"] != NO_LABELER))
    rows = rows[np.argsort(images["task"][rows], kind="stable")]
    task, labeler = images["task"][rows], images["labeler"][rows]
    # A task with no id has 0. With three labelers or more, each is compared with the next.
    first = np.flatnonzero((task[1:] == task[:-1]) & (labeler[1:] != labeler[:-1]) & (task[1:] > 0))
    if not len(first):
        return None
    shared = len(run_starts(task[first]))
    first = first[np.argsort(images["annotated_at"][rows[first + 1]], kind="stable")]
    first = first[-MOST_SHARED_TASKS:]
    matches = match_rows(list(zip(rows[first].tolist(), rows[first + 1].tolist(), strict=True)))
    by_pair = defaultdict(list)
    for place, found in zip(first.tolist(), matches, strict=True):
        one, other = sorted(labeler[place : place + 2].tolist())
        by_pair[one, other].append((int(task[place]), found))
    pairs = [
        PairAgreement(
            (one, other),
            (name_of(one), name_of(other)),
            len(own),
            [number for number, (agreed, regions) in own if agreed < regions],
            _share([found for _, found in own]),
        )
        for (one, other), own in sorted(by_pair.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
    return Agreement(shared, len(set(task[first].tolist())), _share(matches), pairs)


def match_labels(
    pairs: Sequence[tuple[Comparison, Comparison]], thresholds: Thresholds
) -> list[MatchCounts]:
    """Pairs the final regions of two annotations, as it would a prediction and an annotation."""
    try:
        overlaps = measure([Comparison(a.final, b.final) for a, b in pairs], Names())
    except Unreadable:  # two annotations together can pass a limit that neither did
        return [(0, 0)] if len(pairs) == 1 else [match_labels([p], thresholds)[0] for p in pairs]
    outcomes = grade(overlaps, replace(thresholds, confidence_threshold=0.0))
    counts = tally(outcomes["image"], outcomes["outcome"], len(pairs))
    agreed = 2 * (counts[:, Outcome.KEPT] + counts[:, Outcome.ADJUSTED])
    sides = np.concatenate([overlaps.predicted["image"], overlaps.final["image"]])
    regions = np.bincount(sides, minlength=len(pairs))
    return list(zip(agreed.tolist(), regions.tolist(), strict=True))


def _share(matches: list[MatchCounts]) -> float | None:
    agreed, regions = map(sum, zip(*matches, strict=True))
    return agreed / regions if regions else None
