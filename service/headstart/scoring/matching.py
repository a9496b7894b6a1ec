"""Pairs regions one to one, and names the outcome of each."""

from enum import IntEnum
from typing import NamedTuple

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
# What a predicted region adds to the more confident ones is an outcome, or else this: it is kept
# where one of them would have been corrected, and so is a deletion but saves that correction.
REFINED = len(Outcome)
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
        ("effect", "u1"),  # what a cut-off that just hides it takes away; see `REFINED`
    ]
)


def grade(overlaps: Overlaps, thresholds: Thresholds) -> Table:
    """The outcome of every region, ordered by image."""
    predicted, final, _ = overlaps
    dropped = _dropped(predicted, thresholds)
    possible = _possible_pairs(overlaps, thresholds, ~dropped)
    taken = _take(possible, predicted, len(final))
    i, j, paired_as = possible.at(taken)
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
    columns["effect"] = _effects(outcome, possible, taken, predicted, len(final))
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
    possible = _possible_pairs(overlaps, thresholds, shown)
    return possible.at(_take(possible, overlaps.predicted, len(overlaps.final)))


class _Pairs(NamedTuple):
    """An entry for each row of the pairs table."""

    i: Ints  # the row of the predicted region
    j: Ints  # and of the final one
    merit: Floats  # higher in the first round, then by overlap; -inf if the two may not pair
    same_class: Bools
    outcome: Ints  # if they do

    def at(self, positions: Ints) -> tuple[Ints, Ints, Ints]:
        return self.i[positions], self.j[positions], self.outcome[positions]


def _possible_pairs(overlaps: Overlaps, thresholds: Thresholds, shown: Bools) -> _Pairs:
    predicted, final, pairs = overlaps
    i, j = _rows(predicted, final, pairs)
    bounds = np.array([kind.bounds(thresholds) for kind in KINDS]).T - TOLERANCE
    pairs_from, kept_from = bounds.take(predicted["kind"].take(i), axis=1)
    overlap, same_class = pairs["overlap"].copy(), pairs["same_class"].copy()
    perfect = same_class & (overlap >= kept_from)
    allowed = shown[i] & (perfect | (overlap >= pairs_from))
    merit = np.where(allowed, overlap.round(9) + _ROUND_APART * perfect, -np.inf)
    outcome = _PAIRED_AS.take(same_class.view(np.uint8) + (perfect & ~pairs["text_edited"]))
    return _Pairs(i, j, merit, same_class, outcome)


def _take(possible: _Pairs, predicted: Table, finals: int) -> Ints:
    """Gives the positions of the pairs that are made, each region in one at most."""
    i, j, merit, same_class, _ = possible
    allowed = merit > -np.inf
    # Most pairs are plainly the best for both their regions, and need no ranking.
    best = np.flatnonzero(allowed & _sole_best(i, merit) & _sole_best(j, merit))
    free_i, free_j = np.ones(len(predicted), bool), np.ones(finals, bool)
    free_i[i[best]] = free_j[j[best]] = False
    rivals = np.flatnonzero(allowed & free_i[i] & free_j[j])
    confidence: Floats = np.nan_to_num(predicted["confidence"][i[rivals]], nan=-np.inf)
    most_important_first = -merit[rivals], ~same_class[rivals], -confidence, i[rivals], j[rivals]
    rivals = rivals[np.lexsort(most_important_first[::-1])]
    return np.concatenate([best, rivals[_first_come(i[rivals], j[rivals])]])


def _effects(outcome: Table, possible: _Pairs, taken: Ints, predicted: Table, finals: int) -> Table:
    """Gives what each region adds to the more confident ones, which is mostly its outcome.

    But a detector draws some objects twice. Where the more confident of the two was deleted, it
    stands in for the other once a cut-off hides that, and the object is not missed. They must be
    of one class, since each class can have its own cut-off.
    """
    i, j = possible.i, possible.j
    spare = np.flatnonzero((outcome[i] == Outcome.DELETED) & (possible.merit > -np.inf))
    partner = np.zeros(finals, np.int64)  # a region with a spare one has a partner
    partner[j[taken]] = i[taken]
    own, other = predicted.take(i[spare]), predicted.take(partner[j[spare]])
    surer = (own["confidence"] > other["confidence"]) & (own["label"] == other["label"])
    spare = spare[surer][np.lexsort((-possible.merit[spare][surer], -own["confidence"][surer]))]

    effect, first = outcome.copy(), spare[_first_come(i[spare], j[spare])]
    effect[i[first]], effect[partner[j[first]]] = outcome[partner[j[first]]], Outcome.DELETED
    # Where the stand-in is the less exact, the surest region that can be kept refines it.
    rough = first[(effect[i[first]] == Outcome.KEPT) & (possible.outcome[first] != Outcome.KEPT)]
    effect[i[rough]] = Outcome.ADJUSTED
    exact = spare[(possible.outcome[spare] == Outcome.KEPT) & (effect[i[spare]] == Outcome.DELETED)]
    exact = exact[_first_come(i[exact], j[exact])]
    partner[j[exact]] = i[exact]
    effect[partner[j[rough]]] = REFINED
    return effect


def shown_first(overlaps: Overlaps, thresholds: Thresholds, shown: Bools) -> None:
    """Takes from the other predicted regions any overlap with the partner of a shown one."""
    i, j = _rows(*overlaps)
    _, paired, _ = match(overlaps, thresholds, shown)
    overlaps.pairs["overlap"][~shown[i] & np.isin(j, paired)] = -np.inf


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
