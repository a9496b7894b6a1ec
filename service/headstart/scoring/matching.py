"""Pairs regions one to one, and names the outcome of each."""

from enum import IntEnum

import numpy as np

from headstart.scoring.arrays import Bools, Floats, Ints, Table, table
from headstart.scoring.kinds import KINDS
from headstart.scoring.overlaps import REGION, WHOLE_TASK, Overlaps
from headstart.scoring.thresholds import TOLERANCE, Thresholds


class Outcome(IntEnum):
    KEPT = 0
    ADJUSTED = 1
    CLASS_CHANGED = 2
    DELETED = 3
    MISSED = 4
    DROPPED = 5  # below the confidence threshold: counted, but no part of the score
    ANSWER_CHANGED = 6  # a single answer was replaced: a class change that saved no work

    @property
    def reported(self) -> str:
        """The name under which reports count it."""
        return "class_changed" if self is Outcome.ANSWER_CHANGED else self.name.lower()


CLASS_CHANGES = [Outcome.CLASS_CHANGED, Outcome.ANSWER_CHANGED]


# One row for each predicted region, in order, then one for each missed one. This layout is
# stored: a change needs a migration.
OUTCOME = np.dtype(
    [
        ("image", "<i4"),
        ("outcome", "u1"),
        ("kind", "u1"),
        ("label", "<i8"),  # as predicted; for a missed region, as drawn
        ("final_label", "<i8"),  # differs from `label` only where the class was changed
        ("confidence", "<f8"),
        ("area", "<f4"),
    ]
)


def grade(overlaps: Overlaps, thresholds: Thresholds) -> Table:
    """The outcome of every region, ordered by image."""
    predicted, final, _ = overlaps
    dropped = _dropped(predicted, thresholds)
    i, j, paired_as = match(overlaps, thresholds, ~dropped)
    replaced = (paired_as == Outcome.CLASS_CHANGED) & WHOLE_TASK[predicted["kind"][i]]
    paired_as[replaced] = Outcome.ANSWER_CHANGED

    missed = np.ones(len(final), bool)
    missed[j] = False
    regions = np.concatenate([predicted, final.compress(missed)])
    columns = {name: regions[name] for name in REGION.names or ()}
    outcomes = table(OUTCOME, len(regions), **columns, final_label=regions["label"])
    outcomes["outcome"] = Outcome.MISSED
    outcomes["outcome"][: len(predicted)] = np.where(dropped, Outcome.DROPPED, Outcome.DELETED)
    outcomes["outcome"][i] = paired_as
    outcomes["final_label"][i] = final["label"][j]
    return outcomes.take(np.argsort(outcomes["image"], kind="stable"))


def grade_edits(overlaps: Overlaps, edits: Table, thresholds: Thresholds) -> Table:
    """Marks the edits that count: those of paired regions, and of whole-task texts."""
    if not len(edits):
        return edits
    predicted, final, pairs = overlaps
    shown = ~_dropped(predicted, thresholds)
    partner = np.full(len(predicted), -1)
    i, j, _ = match(overlaps, thresholds, shown)
    partner[i] = j
    pairs = pairs[np.searchsorted(pairs["image"], edits["image"]) + edits["pair"]]
    i = _first_rows(predicted)[pairs["image"]] + pairs["predicted"]
    j = _first_rows(final)[pairs["image"]] + pairs["final"]
    edits = edits.copy()
    edits["counted"] = (partner[i] == j) | (shown[i] & WHOLE_TASK[predicted["kind"][i]])
    return edits


def _dropped(predicted: Table, thresholds: Thresholds) -> Bools:
    dropped: Bools = predicted["confidence"] < thresholds.confidence_threshold - TOLERANCE
    return dropped & (thresholds.confidence_threshold > 0)  # 0 is off, also for logits


def match(overlaps: Overlaps, thresholds: Thresholds, shown: Bools) -> tuple[Ints, Ints, Ints]:
    """The rows of the predicted and the final region of each pair, and the pair's outcome."""
    predicted, final, pairs = overlaps
    i = _first_rows(predicted)[pairs["image"]] + pairs["predicted"]
    j = _first_rows(final)[pairs["image"]] + pairs["final"]
    overlap, same_class = pairs["overlap"], pairs["same_class"]
    bounds = np.array([kind.bounds(thresholds) for kind in KINDS]) - TOLERANCE
    kind = predicted["kind"][i]
    perfect = same_class & (overlap >= bounds[:, 1][kind])
    allowed = np.flatnonzero(shown[i] & (perfect | (overlap >= bounds[:, 0][kind])))

    # Most pairs have no rival for either region, and need no ranking.
    alone = _only_once(i[allowed]) & _only_once(j[allowed])
    rivals = allowed[~alone]
    confidence: Floats = np.nan_to_num(predicted["confidence"][i[rivals]], nan=-np.inf)
    most_important_first = (
        ~perfect[rivals],
        -overlap[rivals].round(9),
        ~same_class[rivals],
        -confidence,
        i[rivals],
        j[rivals],
    )
    rivals = rivals[np.lexsort(most_important_first[::-1])]
    taken = np.concatenate([allowed[alone], rivals[_first_come(i[rivals], j[rivals])]])

    changed = np.where(same_class[taken], Outcome.ADJUSTED, Outcome.CLASS_CHANGED)
    kept = perfect[taken] & ~pairs["text_edited"][taken]
    return i[taken], j[taken], np.where(kept, Outcome.KEPT, changed)


def _first_rows(regions: Table) -> Ints:
    """Where each image's regions start."""
    return np.concatenate([[0], np.bincount(regions["image"]).cumsum()])


def _only_once(values: Ints) -> Bools:
    once: Bools = np.bincount(values)[values] == 1
    return once


def _first_come(i: Ints, j: Ints) -> list[int]:
    """Positions of the pairs whose regions are both still free when their turn comes."""
    used_i: set[int] = set()
    used_j: set[int] = set()
    taken = []
    for position, (a, b) in enumerate(zip(i.data, j.data, strict=True)):
        if a not in used_i and b not in used_j:
            used_i.add(a)
            used_j.add(b)
            taken.append(position)
    return taken
