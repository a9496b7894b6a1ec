"""How well the model does on each class, what it confuses, and what to do about it."""

from math import inf, isnan
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from headstart.analysis.confidence.cutoffs import Cutoffs, Suggested
from headstart.analysis.counts import (
    COUNTED,
    CREDIT,
    LABELED,
    OUTCOMES,
    PREDICTED,
    WORK,
    Counts,
    count_fields,
)
from headstart.analysis.interval import Estimate, wilson
from headstart.analysis.outcomes import Outcomes, tally
from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Floats, Ints
from headstart.scoring.matching import Outcome

BATCHES = 40  # the spread between batches of images shows how alike an image's regions fare
MOST_IN_MATRIX = 12
FEWEST_TO_ADVISE = 5  # corrections
MOST_TO_FIX = 3

ClassAdvice = Literal["fix", "cut_off", "switch_off"]


class Rates(Struct, kw_only=True):
    """A prediction is right if the labeler kept its class, even if they moved it."""

    predicted: int
    labeled: int
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None
    score: Estimate | None


class ClassFigures(Rates, kw_only=True):
    label: str = field(name="class")
    outcomes: Counts
    changed_to: int  # regions that the model gave another class
    region_share: float  # of all regions, predicted and final
    work_share: float  # of all correcting; a change of class counts half for each of the two
    mistaken_for: str | None  # the class that takes a quarter or more of those not recalled
    advice: ClassAdvice | None
    cutoff: float | None  # with "cut_off": hide its predictions below this confidence

    @property
    def is_unused(self) -> bool:
        """Whether labelers gave no region this class, and mostly deleted its predictions."""
        return not self.labeled and self.outcomes.deleted >= self.predicted / 2


class Confusion(Struct):
    """Rows are the labelers' classes and columns the model's.

    After `classes`, both have one entry for all other classes and one for no region: the last
    row holds the deleted regions, and the last column the missed ones.
    """

    classes: list[str]
    counts: list[list[int]]


class Classes(Struct):
    rows: list[ClassFigures]  # the most work first
    overall: Rates | None  # None where all four rates are one figure: a classifier's accuracy
    confusion: Confusion

    def rates(self) -> list[str]:
        """The rates worth a column. A classifier's score only repeats its precision."""
        repeats = all(row.score == row.precision for row in self.rows)
        return ["precision", "recall", "f1", *([] if repeats else ["score"])]

    def corrections(self) -> list[str]:
        """The outcomes other than kept that occur."""
        return [name for name in OUTCOMES[1:] if any(getattr(r.outcomes, name) for r in self.rows)]


def class_figures(selection: Selection) -> Classes:
    """Rates each class. A class filter only picks the row: recall needs the other classes too."""
    outcomes = selection.outcomes_of_any_class
    names = [selection.scored.names[key] for key in outcomes.classes.tolist()]
    size, changed = len(names), outcomes.only(outcomes.label != outcomes.final_label)
    batch = np.zeros(len(selection.status), np.int32)  # by the timeline, whatever a file's order
    places = np.flatnonzero(selection.of_any_class[selection.whole.rows])
    batch[selection.whole.rows[places]] = places % BATCHES
    counts = _by_batch(outcomes, batch, outcomes.label, size)
    left, joined = (
        _by_batch(changed, batch, to, size) for to in (changed.label, changed.final_label)
    )
    right = (counts - left) @ (PREDICTED * LABELED)
    labeled = (counts - left + joined) @ LABELED
    terms = right, counts @ PREDICTED, labeled, counts @ CREDIT, counts @ COUNTED

    work = (counts + (joined - left) / 2).sum(axis=0) @ WORK
    shares = (work / (work.sum() or 1)).tolist()
    regions = (terms[1] + labeled).sum(axis=0)
    sizes = (regions / (regions.sum() or 1)).tolist()
    pairs = _pairs(changed, size)
    often = np.maximum((labeled - right).sum(axis=0) / 4, 2)
    mistaken_for = {final: names[other] for final, other, n in pairs[::-1] if n >= often[final]}
    outcome_fields, changed_to = count_fields(counts.sum(axis=0)), joined.sum(axis=(0, 2))
    found = {
        code: ClassFigures(
            **rates,
            label=names[code],
            outcomes=Counts(**outcome_fields[code]),
            changed_to=int(changed_to[code]),
            region_share=sizes[code],
            work_share=shares[code],
            mistaken_for=mistaken_for.get(code),
            advice=None,
            cutoff=None,
        )
        for code, rates in enumerate(_rates(*terms))
        if rates["predicted"] or rates["labeled"]
    }
    order = sorted(found, key=lambda code: (-shares[code], names[code]))
    weak = [c for c in order if work[c] >= FEWEST_TO_ADVISE and shares[c] > sizes[c] - 1e-9]
    for code in weak[:MOST_TO_FIX]:
        found[code].advice = "fix"

    overall = Rates(**_rates(*(term.sum(axis=1, keepdims=True) for term in terms))[0])
    same = len({e and e.value for e in (overall.precision, overall.recall, overall.score)}) == 1
    rows = [found[code] for code in order if selection.filters.label in (None, names[code])]
    confusion = _confusion((counts - left).sum(axis=0), names, pairs, order)
    return Classes(rows, None if same or len(rows) < 2 else overall, confusion)


def advise_hiding(classes: Classes, suggested: Suggested, in_force: Cutoffs) -> None:
    """Marks the classes on which the suggested cut-offs save work. One that is off needs no fix,
    and no training helps one that labelers only ever delete."""
    helped = set(suggested.saves_work_on)
    for row in classes.rows:
        cutoff = suggested.cutoffs.of(row.label)
        if cutoff == in_force.of(row.label) == inf:
            row.advice = None
        elif row.is_unused and (row.advice or row.label in helped):
            row.advice = "switch_off"
        elif row.label in helped:
            row.advice, row.cutoff = ("switch_off", None) if cutoff == inf else ("cut_off", cutoff)


def _by_batch(
    outcomes: Outcomes, batch: NDArray[np.int32], label: NDArray[np.int32], classes: int
) -> Ints:
    """Counts of shape (batches, classes, outcomes). `batch` has an entry for every image."""
    group = batch.take(outcomes.image) * classes + label
    return tally(group, outcomes.outcome, BATCHES * classes).reshape(BATCHES, classes, len(Outcome))


def _rates(
    right: Floats, predicted: Floats, labeled: Floats, credit: Floats, counted: Floats
) -> list[dict[str, Any]]:
    """The fields of `Rates` for each class. Each argument has the shape (batches, classes)."""
    overlap = _shares(
        right, predicted + labeled - right
    )  # F1 rises with it, so its ends carry over
    columns = {
        "predicted": predicted.sum(axis=0).astype(int).tolist(),
        "labeled": labeled.sum(axis=0).astype(int).tolist(),
        "precision": _estimates(_shares(right, predicted)),
        "recall": _estimates(_shares(right, labeled)),
        "f1": _estimates(2 * overlap / (1 + overlap)),
        "score": _estimates(_shares(credit, counted)),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _shares(part: Floats, whole: Floats) -> Floats:
    """The low end, the high end and the value of each class's share; NaN where it has no whole.

    Regions on one image fare alike, so the sample counts only as much as the batches' spread shows.
    """
    size = whole.sum(axis=0)
    share = part.sum(axis=0) / np.maximum(size, 1)
    spread = ((part - share * whole) ** 2).sum(axis=0)
    design_effect = np.maximum(spread / np.maximum(size * share * (1 - share), 1e-9), 1)
    return np.where(size > 0, [*wilson(share, size / design_effect), share], np.nan)


def _estimates(shares: Floats) -> list[Estimate | None]:
    return [None if isnan(row[0]) else Estimate(*row) for row in shares.T.tolist()]


def _pairs(changed: Outcomes, classes: int) -> list[tuple[int, int, int]]:
    """Each final class, predicted class and count of changes, the most frequent first."""
    both = changed.final_label.astype(np.int64) * classes + changed.label
    pairs, counts = np.unique(both, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return [
        (*divmod(p, classes), n)
        for p, n in zip(pairs[order].tolist(), counts[order].tolist(), strict=True)
    ]


def _confusion(
    unchanged: Ints, names: list[str], pairs: list[tuple[int, int, int]], by_work: list[int]
) -> Confusion:
    """Of many classes it shows those that are confused most, each beside its partner.
    `unchanged` counts each class's outcomes, less those in `pairs`."""
    confused = [code for final, predicted, _ in pairs for code in (final, predicted)]
    shown = list(dict.fromkeys(confused + by_work))[:MOST_IN_MATRIX]
    other, nothing = len(shown), len(shown) + 1
    place = np.full(len(names), other)
    place[shown] = np.arange(len(shown))
    counts = np.zeros((nothing + 1, nothing + 1))
    np.add.at(counts, (place, place), unchanged @ (PREDICTED * LABELED))
    np.add.at(counts[nothing], place, unchanged[:, Outcome.DELETED])
    np.add.at(counts[:, nothing], place, unchanged[:, Outcome.MISSED])
    final, predicted, changes = np.array(pairs, np.int64).reshape(-1, 3).T
    np.add.at(counts, (place[final], place[predicted]), changes)
    return Confusion([names[code] for code in shown], counts.astype(int).tolist())
