"""The outcomes by kind and by class, and the most corrected images."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct, field

from headstart.analysis.counts import Counts, count_fields
from headstart.analysis.selection import Selection
from headstart.scoring.drawing import Panel
from headstart.scoring.kinds import KINDS
from headstart.scoring.matching import CLASS_CHANGES

MOST_CLASS_CHANGES = 10
MOST_CORRECTED = 6


class KindRow(Counts, kw_only=True):
    kind: str
    plural: str


class ClassRow(Counts, kw_only=True):
    """A class's outcomes. A region counts under its predicted class; a missed one, as drawn."""

    label: str = field(name="class")


class ClassChange(Struct):
    """How often one class was changed to another; to itself, where only an attribute changed."""

    predicted: str
    final: str
    count: int


class CorrectedImage(Counts, kw_only=True):
    task: int
    annotation: int
    model_version: str
    url: str | None
    panels: list[Panel]


def by_kind(selection: Selection) -> list[KindRow]:
    kinds = selection.scored.outcomes.kind
    if len(kinds) and kinds.min() == kinds.max():  # as in most projects: the images' counts do
        counts = np.outer(np.arange(len(KINDS)) == kinds[0], selection.counts.sum(axis=0))
    else:
        counts = selection.outcomes.tally(selection.outcomes.kind, len(KINDS))
    rows = [
        KindRow(**fields, kind=kind.name, plural=kind.plural)
        for kind, fields in zip(KINDS, count_fields(counts), strict=True)
    ]
    return [row for row in rows if row.total]


def by_class(selection: Selection) -> list[ClassRow]:
    """Counts each class's outcomes, the most frequent class first."""
    outcomes, names = selection.outcomes, selection.scored.names
    keys = outcomes.classes
    counts = outcomes.tally(outcomes.label, len(keys))
    rows = [
        ClassRow(**fields, label=names[key])
        for key, fields in zip(keys.tolist(), count_fields(counts), strict=True)
    ]
    return sorted((row for row in rows if row.total), key=lambda row: (-row.total, row.label))


def class_changes(selection: Selection) -> list[ClassChange]:
    outcomes, names = selection.outcomes, selection.scored.names
    keys = outcomes.classes
    changed = np.flatnonzero(np.isin(outcomes.outcome, CLASS_CHANGES, kind="sort"))
    both = outcomes.label[changed].astype(np.int64) * len(keys) + outcomes.final_label[changed]
    pairs, counts = np.unique(both, return_counts=True)
    changes = [
        ClassChange(names[keys[pair // len(keys)]], names[keys[pair % len(keys)]], count)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]
    changes.sort(key=lambda change: (-change.count, change.predicted, change.final))
    return changes[:MOST_CLASS_CHANGES]


def most_corrected(
    selection: Selection,
    draw: Callable[[int], list[Panel]],
    task_url: Callable[[int], str | None],
) -> list[CorrectedImage]:
    """Picks the images that took the most correcting. Ties go to the later in the timeline."""
    credit, total = selection.credit_and_total
    work = total - credit
    bar = np.sort(work)[-MOST_CORRECTED:].min(initial=np.inf)  # ranking all would take longer
    worst = np.flatnonzero(work >= bar)
    worst = worst[np.argsort(work[worst], kind="stable")[::-1][:MOST_CORRECTED]]
    worst = worst[work[worst] > 0]
    images = selection.scored.images
    return [
        CorrectedImage(
            **fields,
            task=int(images["task"][row]),
            annotation=int(images["annotation"][row]),
            model_version=selection.scored.names[images["version"][row]],
            url=task_url(int(images["task"][row])),
            panels=draw(row),
        )
        for row, fields in zip(
            selection.timeline.rows[worst].tolist(),
            count_fields(selection.counts[worst]),
            strict=True,
        )
    ]


_ON_IMAGES = {kind.name for kind in KINDS if kind.on_image}


def noun(kinds: Sequence[KindRow]) -> str:
    """What to call the regions: "boxes" if that is all there is."""
    return kinds[0].plural if len(kinds) == 1 else "regions"


def unit(kinds: Sequence[KindRow]) -> str:
    """What to call one annotation: an "image", unless no region lies on one."""
    return "task" if kinds and _ON_IMAGES.isdisjoint(row.kind for row in kinds) else "image"
