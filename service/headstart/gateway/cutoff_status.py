"""What the cut-offs in force have done, which ones the current model calls for, and whether the
two have drifted apart."""

from datetime import UTC, datetime
from math import inf, sqrt
from typing import Literal

import numpy as np
from msgspec import Struct

from headstart.analysis.classes import CLEAR, suggest_cutoffs
from headstart.analysis.counts import credit_and_total
from headstart.analysis.outcomes import Outcomes, tally
from headstart.analysis.points import Summary, summarize
from headstart.analysis.selection import Selection
from headstart.gateway.findings import describe_cutoffs
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.matching import Outcome
from headstart.scoring.names import Names
from headstart.scoring.thresholds import TOLERANCE
from headstart.store.gateway_records import Cutoffs
from headstart.text import counted, percent

FEWEST_IMAGES = 50  # behind a suggestion
IMAGES_BEFORE = 200
STALE_GAIN = 0.02


class Suggested(Struct):
    """Both scores are what-ifs on the current model's recent images."""

    overall: float
    classes: dict[str, float | Literal["off"]]
    images: int
    score: float
    score_as_it_is: float  # under the cut-offs in force, if any

    @property
    def cutoffs(self) -> Cutoffs:
        return Cutoffs(self.overall, self.classes)


class Applied(Struct):
    overall: float
    classes: dict[str, float | Literal["off"]]
    since: datetime
    before: Summary  # the last images that were predicted before
    after: Summary  # the recent images that were predicted under them
    score_with_hidden: float | None  # of those same images, had nothing been hidden
    hidden: int  # regions, on those images
    hidden_labeled: int  # those of them that labelers then drew, in any class
    stale: bool  # the suggested ones would score clearly higher

    @property
    def cutoffs(self) -> Cutoffs:
        return Cutoffs(self.overall, self.classes)


class CutoffStatus(Struct):
    applied: Applied | None
    suggested: Suggested | None  # None until there are enough images


def cutoff_status(
    cutoffs: Cutoffs | None,
    under_them: Bools,
    past: Selection,
    recent: Selection,
    whole: Selection,
    t1: float | None,
) -> CutoffStatus:
    """Judges the cut-offs. `under_them` marks the images that were predicted under them. `whole`
    is `recent` with its hidden regions, and `t1` the best overall cut-off on that."""
    suggested, stale = _suggest(whole, cutoffs or Cutoffs(), t1)
    if not cutoffs:
        return CutoffStatus(None, suggested)

    since = cutoffs.id / 1000
    earlier = (past.sample & ~under_them)[past.timeline.rows] & (
        past.column("predicted_at") < since
    )
    before = np.flatnonzero(earlier)
    before = before[np.argsort(past.column("predicted_at")[before])[-IMAGES_BEFORE:]]
    under = under_them[recent.timeline.rows]
    served, unhidden = recent.counts[under], whole.counts[under]
    more = unhidden.sum(axis=0) - served.sum(axis=0)
    applied = Applied(
        cutoffs.overall,
        cutoffs.classes,
        datetime.fromtimestamp(since, UTC),
        before=summarize(past.counts[before]),
        after=summarize(served),
        score_with_hidden=summarize(unhidden).score,
        hidden=int(more.sum() - more[Outcome.MISSED]),
        hidden_labeled=max(-int(more[Outcome.MISSED]), 0),
        stale=stale,
    )
    return CutoffStatus(applied, suggested)


def describe_effect(applied: Applied, unit: str) -> str:
    before, after = applied.before, applied.after
    if after.score is None or applied.score_with_hidden is None:
        return f"No {unit} that was predicted under them has been scored yet."
    was = (
        ""
        if before.score is None
        else f"{percent(before.score)} on the {counted(before.images, unit)} before, and "
    )
    return (
        f"The score is {was}{percent(after.score)} on {counted(after.images, unit)} since. With "
        f"nothing hidden those would have scored {percent(applied.score_with_hidden)}: labelers "
        f"drew {applied.hidden_labeled:,} of the {counted(applied.hidden, 'hidden region')}."
    )


def describe_suggested(suggested: Suggested, unit: str) -> str:
    if abs(suggested.score - suggested.score_as_it_is) < 0.005:
        return (
            f"Hiding {describe_cutoffs(suggested.cutoffs)} would have scored about the same as "
            f"things are, {percent(suggested.score)} on the last {counted(suggested.images, unit)}."
        )
    return (
        f"Hiding {describe_cutoffs(suggested.cutoffs)} would have scored "
        f"{percent(suggested.score)} on the last {counted(suggested.images, unit)}, against "
        f"{percent(suggested.score_as_it_is)} as things are."
    )


def _suggest(
    whole: Selection, in_force: Cutoffs, t1: float | None
) -> tuple[Suggested | None, bool]:
    """Returns the suggestion, and whether it is clearly better than the cut-offs in force."""
    images, outcomes, names = len(whole.counts), whole.outcomes, whole.scored.names
    if images < FEWEST_IMAGES or whole.filters.label is not None:
        return None, False
    overall = t1 or 0.0
    under_overall = _hiding(outcomes, names, Cutoffs(overall))

    # A class has its own where it clearly calls for a higher one, or is clearly harmed by this.
    own = suggest_cutoffs(outcomes._replace(outcome=under_overall.astype(np.uint8)))
    by_itself = suggest_cutoffs(outcomes)
    own |= {code: by_itself.get(code, 0.0) for code in _harmed(outcomes, under_overall)}
    classes: dict[str, float | Literal["off"]] = {
        names[int(outcomes.classes[code])]: "off" if cutoff == inf else cutoff
        for code, cutoff in own.items()
    }

    def scored_under(cutoffs: Cutoffs) -> tuple[float, Floats]:
        """Returns the score, and each image's influence on it."""
        counts = tally(outcomes.image, _hiding(outcomes, names, cutoffs), len(whole.status))
        credit, total = credit_and_total(counts[whole.timeline.rows])
        score = float(credit.sum() / (total.sum() or 1))
        return score, (credit - score * total) / (total.sum() or 1)

    new, new_influence = scored_under(Cutoffs(overall, classes))
    old, old_influence = scored_under(in_force)
    error = sqrt(((new_influence - old_influence) ** 2).sum())
    suggested = Suggested(overall, dict(sorted(classes.items())), images, new, old)
    return suggested, new - old > max(STALE_GAIN, CLEAR * error)


def _hiding(outcomes: Outcomes, names: Names, cutoffs: Cutoffs) -> Ints:
    """Returns each region's outcome under the cut-offs: a hidden one's partner is missed."""
    level = np.array([cutoffs.of(names[key]) for key in outcomes.classes.tolist()])[outcomes.label]
    hidden = (level == inf) | ((level > 0) & (outcomes.confidence < level - TOLERANCE))
    gone = np.where(outcomes.outcome == Outcome.DELETED, Outcome.DROPPED, Outcome.MISSED)
    return np.where(hidden, gone, outcomes.outcome)


def _harmed(outcomes: Outcomes, hidden_outcome: Ints) -> list[int]:
    """Lists the classes for which hiding clearly makes more work than it saves."""
    credit, counted_ = credit_and_total(np.eye(len(Outcome), dtype=np.int64))
    work = counted_ - credit
    added = work[hidden_outcome] - work[outcomes.outcome]
    total, squares = (np.bincount(outcomes.label, x) for x in (added, added**2))
    harmed: list[int] = np.flatnonzero(total > CLEAR * np.sqrt(squares)).tolist()
    return harmed
