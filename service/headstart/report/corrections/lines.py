"""Writes a selection as JSON Lines, for training or for review elsewhere."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from headstart.analysis.counts import OUTCOMES, count_fields
from headstart.analysis.examples import ExampleQuery, rank
from headstart.analysis.scored import Status
from headstart.analysis.selection import Selection
from headstart.report.building import Report
from headstart.report.corrections.listing import FoundExamples
from headstart.report.corrections.source import TaskSource, Work
from headstart.scoring.pairs import RegionPair, pair_regions
from headstart.scoring.regions import class_name, labels_of
from headstart.scoring.results import Result
from headstart.text import Json

AT_ONCE = 200


class RegionOutcome(Struct):
    """The ids are those of the results in `prelabel` and in `final`."""

    outcome: str
    predicted_id: str | int | None
    final_id: str | int | None
    predicted_class: str | None
    final_class: str | None
    confidence: float | None


class CorrectionLine(Struct, kw_only=True):
    task: int
    annotation: int
    status: str
    auto_accepted: bool
    model_version: str | None
    labeler: int
    data: Json
    prelabel: list[Any] | None
    final: list[Any]
    outcomes: dict[str, int] | None  # None where nothing was compared
    regions: list[RegionOutcome] = field(default_factory=list)


def all_prelabeled(report: Report, selection: Selection, tasks: TaskSource) -> FoundExamples:
    """Selects the images that a report compares, and with them those that were auto-accepted."""
    query = ExampleQuery(status="prelabeled", label=selection.filters.label)
    return FoundExamples(selection, *rank(selection, query), tasks, report.settings, report.project)


def correction_lines(found: FoundExamples) -> Iterator[bytes]:
    """Yields the lines in chunks, one line for each annotation. Eval tasks are left out."""
    ids = found.selection.scored.images["task"][found.rows]
    rows = found.rows[np.isin(ids, list(found.tasks.held_out()), invert=True)].tolist()
    for start in range(0, len(rows), AT_ONCE):
        yield msgspec.json.Encoder().encode_lines(_lines(found, rows[start : start + AT_ONCE]))


def _lines(found: FoundExamples, rows: list[int]) -> list[CorrectionLine]:
    scored, tasks = found.selection.scored, found.tasks
    every = zip(rows, tasks.work(rows), tasks.whole_tasks(rows), strict=True)
    present = [(row, work, task) for row, work, task in every if work and task]
    compared = {row: w for row, w, _ in present if found.selection.status[row] == Status.COMPARED}
    regions = dict(zip(compared, _region_outcomes(found, list(compared.values())), strict=True))
    lines = []
    for row, (annotation, prediction), task in present:
        image, status = scored.images[row], Status(found.selection.status[row])
        (counts,) = count_fields(scored.counts[[row]])
        saved = _saved_results(task)
        lines.append(
            CorrectionLine(
                task=int(image["task"]),
                annotation=int(image["annotation"]),
                status=status.name.lower(),
                auto_accepted=status == Status.AUTO_ACCEPTED,
                model_version=prediction.version if prediction else None,
                labeler=int(image["labeler"]),
                data=task.get("data") or {},
                prelabel=_as_saved(prediction.result or (), saved) if prediction else None,
                final=_as_saved(annotation.result or (), saved),
                outcomes={name: counts[name] for name in OUTCOMES} if row in compared else None,
                regions=regions.get(row, []),
            )
        )
    return lines


def _region_outcomes(found: FoundExamples, works: list[Work]) -> list[list[RegionOutcome]]:
    comparisons = [work.comparison(found.tasks.reading) for work in works]
    paired = pair_regions(comparisons, found.settings.thresholds)
    return [list(map(_region_outcome, pairs)) for pairs in paired]


def _region_outcome(pair: RegionPair) -> RegionOutcome:
    sides = pair.predicted, pair.final
    ids = [region.id if region else None for region in sides]
    names = [class_name(labels_of([region])[0]) if region else None for region in sides]
    return RegionOutcome(pair.outcome, ids[0], ids[1], names[0], names[1], pair.confidence)


def _saved_results(task: Json) -> list[Any]:
    """Lists the `result` of each of a task's annotations and predictions."""
    parts = [task.get(side) for side in ("annotations", "predictions")]
    entries = [one for part in parts if isinstance(part, list) for one in part]
    entries += [one.get("prediction") for one in entries if isinstance(one, dict)]
    return [one["result"] for one in entries if isinstance(one, dict) and one.get("result")]


def _as_saved(scored: Sequence[Result], saved: list[Any]) -> list[Any]:
    """Finds the scored results among the saved ones, which have every key. If Label Studio has
    since changed or deleted them, it returns those that were scored."""
    for results in saved:
        try:
            if msgspec.convert(results, tuple[Result, ...], strict=False) == scored:
                return list(results)
        except msgspec.ValidationError:
            continue
    return list(msgspec.to_builtins(scored))
