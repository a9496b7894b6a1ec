"""What the cut-offs in force have done."""

from datetime import UTC, datetime

import numpy as np
from msgspec import Struct

from headstart.analysis.confidence.cutoffs import ClassCutoffs, Cutoffs, Suggested
from headstart.analysis.counts import PREDICTED
from headstart.analysis.points import Summary, summarize
from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Ints
from headstart.scoring.matching import Outcome
from headstart.text import counted, percent

IMAGES_BEFORE = 200


class Applied(Struct):
    overall: float
    classes: ClassCutoffs
    since: datetime
    before: Summary  # the last images under the cut-offs before, or under none
    after: Summary  # the recent images that were predicted under them
    score_with_hidden: float | None  # of those same images, had nothing been hidden
    hidden: int  # regions, on those images
    hidden_labeled: int  # those of them that labelers then drew, in any class
    stale: bool = False  # the suggested ones would score clearly higher

    @property
    def cutoffs(self) -> Cutoffs:
        return Cutoffs(self.overall, self.classes)

    def describe(self, unit: str) -> str:
        before, after = self.before, self.after
        if after.score is None or self.score_with_hidden is None:
            return f"No {unit} that was predicted under them has been scored yet."
        was = ""
        if before.score is not None:
            was = f"{percent(before.score)} on the {counted(before.images, unit)} before, and "
        return (
            f"The score is {was}{percent(after.score)} on {counted(after.images, unit)} since. "
            f"With nothing hidden those would have scored {percent(self.score_with_hidden)}: "
            f"labelers drew {self.hidden_labeled:,} of the {counted(self.hidden, 'hidden region')}."
        )


class CutoffStatus(Struct):
    suggested: Suggested | None = None  # None until something is scored
    gateway: bool = False  # without one they cannot be applied
    applied: Applied | None = None
    hidden: int = 0  # regions of the recent images, by these cut-offs or earlier ones
    too_new: bool = False  # they or the backend have just changed, and the effect is not known

    def describe(self, unit: str) -> list[str]:
        lines = []
        if applied := self.applied:
            lines.append(
                f"The gateway hides {applied.cutoffs.describe()}. {applied.describe(unit)}"
            )
        elif self.gateway:
            lines.append("The gateway hides nothing.")
        return [*lines, self.suggested.describe(unit)] if self.suggested else lines


def count_hidden(recent: Selection, whole: Selection) -> int:
    """Counts the regions that only `whole` has."""
    return int((whole.counts.sum(axis=0) - recent.counts.sum(axis=0)) @ PREDICTED)


def judge_cutoffs(
    cutoffs: Cutoffs, served_under: Ints, past: Selection, recent: Selection, whole: Selection
) -> Applied:
    """Compares the work before and since. `served_under` has the id of each image's cut-offs, or 0,
    and `whole` is `recent` with its hidden regions."""
    under_them = served_under == cutoffs.id
    since, predicted_at = cutoffs.id / 1000, past.column("predicted_at")
    earlier = (past.sample & ~under_them)[past.timeline.rows] & (predicted_at < since)
    # What another model scored says nothing of the cut-offs.
    before = np.flatnonzero(earlier & np.isin(past.timeline.session, recent.timeline.session[-1:]))
    before = before[np.argsort(predicted_at[before])[-IMAGES_BEFORE:]]
    ids = served_under[past.timeline.rows[before]]
    before = before[ids == ids[-1:]]
    under = under_them[recent.timeline.rows]
    served, unhidden = recent.counts[under], whole.counts[under]
    more = unhidden.sum(axis=0) - served.sum(axis=0)
    return Applied(
        cutoffs.overall,
        cutoffs.classes,
        datetime.fromtimestamp(since, UTC),
        before=summarize(past.counts[before]),
        after=summarize(served),
        score_with_hidden=summarize(unhidden).score,
        hidden=int(more @ PREDICTED),
        hidden_labeled=max(-int(more[Outcome.MISSED]), 0),
    )
