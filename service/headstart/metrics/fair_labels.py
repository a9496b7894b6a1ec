"""Scores true labels that began as prelabels apart from those made from scratch.

Labelers keep what is nearly right, so the first kind favours the model that it began as.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.metrics.evaluation import Difference, Evaluation, Resampled, differences
from headstart.metrics.labels import LabelSet
from headstart.metrics.measures import EvalOptions
from headstart.metrics.scorer import score
from headstart.text import counted

MOST_VERSIONS = 20


class ScoresByOrigin(Struct):
    no_prelabels: Evaluation | None
    prelabels: Evaluation
    versions: list[str]  # of those prelabels, where known


class ScoredFile(NamedTuple):
    scored: Resampled
    version: str | None
    fair: Resampled | None  # on the labels that were made with no prelabels, if there are any
    by_origin: ScoresByOrigin | None = None

    def difference_from(self, old: "ScoredFile") -> dict[str, Difference]:
        """Compares on the fair labels. With none, a change has no interval: it is never clear."""
        if old.fair and self.fair:
            return differences(old.fair, self.fair)
        unfair = differences(old.scored, self.scored)
        return {name: Difference(one.change, None, None) for name, one in unfair.items()}


def score_apart(
    truth: LabelSet, predicted: LabelSet, version: str | None, options: EvalOptions
) -> ScoredFile:
    """Scores on all labels and, if any began as prelabels, on each kind by itself."""
    whole = score(truth, predicted, options)
    began_as = [image.began_as for image in truth.images]
    fair = np.array([version is None for version in began_as])
    if fair.all():
        return ScoredFile(whole, version, whole)
    versions = sorted(set(filter(None, began_as)))[:MOST_VERSIONS]
    whole.evaluation.notices.append(_notice(int((~fair).sum()), len(fair), versions))
    if not fair.any():
        return ScoredFile(whole, version, None, ScoresByOrigin(None, whole.evaluation, versions))
    own, rest = (score(truth.only(part), predicted.only(part), options) for part in (fair, ~fair))
    return ScoredFile(
        whole, version, own, ScoresByOrigin(own.evaluation, rest.evaluation, versions)
    )


def _notice(prelabeled: int, images: int, versions: list[str]) -> str:
    named = ", ".join(f"“{version}”" for version in versions[:3]) + (", …" if versions[3:] else "")
    rest = images - prelabeled
    return (
        f"The true labels of {counted(prelabeled, 'image')} began as prelabels"
        f"{f' of {named}' if named else ''}, and favour the model that made those. "
        + (
            f"Only the other {rest:,} count in a comparison or a gate."
            if rest
            else "They cannot tell which model is better: that takes labels made with no prelabels."
        )
    )
