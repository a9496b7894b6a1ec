"""Splits a fixed model's images by what their labels began as.

Labelers keep what is nearly right, so labels favour the model whose prelabels they began as.
"""

from msgspec import Struct

from headstart.analysis.points import Summary, summarize
from headstart.analysis.scored import Topic
from headstart.analysis.selection import Selection

MOST_VERSIONS = 20


class LabelOrigins(Struct):
    """`fair` is the first two groups together. The level and the verdict rest on it."""

    no_prelabels: Summary
    own_prelabels: Summary
    other_prelabels: Summary  # or ones that are not known
    fair: Summary
    other_versions: list[str]


def label_origins(selection: Selection) -> LabelOrigins:
    scored, counts, rows = selection.scored, selection.counts, selection.timeline.rows
    own, other = (scored.noted(t)[rows] for t in (Topic.OWN_PRELABELS, Topic.OTHER_PRELABELS))
    versions = {text for _, text in scored.texts(Topic.OTHER_PRELABELS, selection.selected)}
    return LabelOrigins(
        no_prelabels=summarize(counts[~own & ~other]),
        own_prelabels=summarize(counts[own]),
        other_prelabels=summarize(counts[other]),
        fair=summarize(counts[~other]),
        other_versions=sorted(versions - {""})[:MOST_VERSIONS],
    )
