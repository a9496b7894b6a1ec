"""Scores true labels that began as prelabels apart from those made from scratch.

Labelers keep what is nearly right, so the first kind favours the model that it began as.
"""

import numpy as np
from msgspec import Struct

from headstart.metrics.evaluation import Evaluation, Resampled
from headstart.metrics.labels import LabelSet
from headstart.metrics.measures import Options
from headstart.metrics.scorer import score
from headstart.text import counted

MOST_VERSIONS = 20


class ScoresByOrigin(Struct):
    no_prelabels: Evaluation | None
    prelabels: Evaluation
    versions: list[str]  # of those prelabels, where known


def score_apart(
    truth: LabelSet, predicted: LabelSet, options: Options, whole: Resampled
) -> tuple[Resampled | None, ScoresByOrigin | None]:
    """Returns the scores that a verdict may rest on, and both groups' if any label is unfair."""
    began_as = [image.began_as for image in truth.images]
    fair = np.array([version is None for version in began_as])
    if fair.all():
        return whole, None
    versions = sorted(set(filter(None, began_as)))[:MOST_VERSIONS]
    whole.evaluation.notices.append(_notice(int((~fair).sum()), len(fair), versions))
    if not fair.any():
        return None, ScoresByOrigin(None, whole.evaluation, versions)
    own, rest = (score(truth.only(part), predicted.only(part), options) for part in (fair, ~fair))
    return own, ScoresByOrigin(own.evaluation, rest.evaluation, versions)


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
