"""Pairs regions one to one, and names the outcome of each."""

from enum import IntEnum

import numpy as np

from headstart.scoring.arrays import Bools, Floats, Ints, Table, table
from headstart.scoring.kinds import KINDS
from headstart.scoring.overlaps import REGION, WHOLE_TASK, Overlaps
from headstart.scoring.thresholds import FARTHEST_KEYPOINT, TOLERANCE, Thresholds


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
_PAIRED_AS = np.array([Outcome.CLASS_CHANGED, Outcome.ADJUSTED, Outcome.KEPT])
_ROUND_APART = 2 * FARTHEST_KEYPOINT  # more than any two overlaps differ by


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
    changed = np.flatnonzero(paired_as == Outcome.CLASS_CHANGED)
    paired_as[changed[WHOLE_TASK[predicted["kind"][i[changed]]]]] = Outcome.ANSWER_CHANGED

    missed = np.ones(len(final), bool)
    missed[j] = False
    drawn = final.compress(missed)
    columns = {name: np.concatenate([predicted[name], drawn[name]]) for name in REGION.names or ()}
    outcome = np.full(len(predicted) + len(drawn), Outcome.DELETED, np.uint8)
    outcome[np.flatnonzero(dropped)] = Outcome.DROPPED
    outcome[len(predicted) :] = Outcome.MISSED
    outcome[i] = paired_as
    final_label = columns["label"].copy()
    final_label[i] = final["label"].take(j)
    outcomes = table(OUTCOME, len(outcome), **columns, outcome=outcome, final_label=final_label)
    return outcomes.take(np.argsort(columns["image"], kind="stable"))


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
    i, j = _rows(predicted, final, pairs)
    edits = edits.copy()
    edits["counted"] = (partner[i] == j) | (shown[i] & WHOLE_TASK[predicted["kind"][i]])
    return edits


def _dropped(predicted: Table, thresholds: Thresholds) -> Bools:
    dropped: Bools = predicted["confidence"] < thresholds.confidence_threshold - TOLERANCE
    return dropped & (thresholds.confidence_threshold > 0)  # 0 is off, also for logits


def match(overlaps: Overlaps, thresholds: Thresholds, shown: Bools) -> tuple[Ints, Ints, Ints]:
    """The rows of the predicted and the final region of each pair, and the pair's outcome."""
    predicted, final, pairs = overlaps
    i, j = _rows(predicted, final, pairs)
    bounds = np.array([kind.bounds(thresholds) for kind in KINDS]).T - TOLERANCE
    pairs_from, kept_from = bounds.take(predicted["kind"].take(i), axis=1)
    overlap, same_class = pairs["overlap"].copy(), pairs["same_class"].copy()
    perfect = same_class & (overlap >= kept_from)
    allowed = shown[i] & (perfect | (overlap >= pairs_from))

    # Most pairs are plainly the best for both their regions, and need no ranking.
    overlap = overlap.round(9)
    merit = np.where(allowed, overlap + _ROUND_APART * perfect, -np.inf)
    best = np.flatnonzero(allowed & _sole_best(i, merit) & _sole_best(j, merit))
    free_i, free_j = np.ones(len(predicted), bool), np.ones(len(final), bool)
    free_i[i[best]] = free_j[j[best]] = False
    rivals = np.flatnonzero(allowed & free_i[i] & free_j[j])
    confidence: Floats = np.nan_to_num(predicted["confidence"][i[rivals]], nan=-np.inf)
    most_important_first = (
        ~perfect[rivals],
        -overlap[rivals],
        ~same_class[rivals],
        -confidence,
        i[rivals],
        j[rivals],
    )
    rivals = rivals[np.lexsort(most_important_first[::-1])]
    taken = np.concatenate([best, rivals[_first_come(i[rivals], j[rivals])]])

    kept = perfect & ~pairs["text_edited"]
    paired_as = _PAIRED_AS.take((same_class.view(np.uint8) + kept)[taken])
    return i[taken], j[taken], paired_as


def _rows(predicted: Table, final: Table, pairs: Table) -> tuple[Ints, Ints]:
    """The rows of each pair's predicted and final region."""
    image = pairs["image"].astype(np.int64)
    first_i, first_j = (np.append(0, np.bincount(t["image"]).cumsum()) for t in (predicted, final))
    return first_i[image] + pairs["predicted"], first_j[image] + pairs["final"]


def _sole_best(region: Ints, merit: Floats) -> Bools:
    """Marks the pairs that have more merit than any other of their region."""
    most = np.full(region.max(initial=0) + 1, -np.inf)
    np.maximum.at(most, region, merit)
    top = merit == most[region]
    sole: Bools = top & (np.bincount(region[top], minlength=len(most)) == 1)[region]
    return sole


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
