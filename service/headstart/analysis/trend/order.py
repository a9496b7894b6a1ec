"""Finds stretches in which the images do not come in a usable order.

The score of such a stretch follows the order, and not what the model has learned.
"""

from typing import Literal, NamedTuple

import numpy as np

from headstart.analysis.outcomes import Outcomes
from headstart.analysis.trend.blocks import NEARBY, Members, latch, trailing
from headstart.scoring.arrays import Bools, Floats, Ints, owners, ranges
from headstart.scoring.kinds import KINDS
from headstart.scoring.matching import Outcome

OrderReason = Literal["hardest_first", "easiest_first", "changing_classes"]

LAGS = (4, 8, 16)  # images apart: past the jostling of a team, and too close for learning
FEWEST_PAIRS = 50  # as many ties are imagined, so that a few pairs prove nothing
SORTED_BEGINS, SORTED_ENDS = 0.35, 0.2  # the share of rising pairs less that of falling ones
NEWEST_SHARES = (1 / 8, 1 / 4, 1 / 2)  # of the session; each is compared with all before it
MIX_BEGINS, MIX_ENDS = 0.5, 0.3  # the share of the labels that changed class, beyond chance
MOST_CLASSES = 256  # further ones share these columns
_WHOLE_TASK = [kind.code for kind in KINDS if kind.whole_task]


class Labeled(NamedTuple):
    """What was labeled, and when."""

    outcomes: Outcomes
    rows: Ints  # of the images table, for each position in the session
    annotated_at: Floats  # a column of that table


def find_disorder(members: Members, version: Ints, labeled: Labeled) -> dict[OrderReason, Bools]:
    """Marks the blocks for which each reason holds. `version` has one entry for each member."""
    outcomes, rows = labeled.outcomes, labeled.rows[members.position].astype(np.int32)
    by_row, edges = np.argsort(rows), np.empty((len(rows), 2), np.int64)  # in order, it is quick
    edges[by_row] = np.searchsorted(outcomes.image, np.column_stack([rows, rows + 1])[by_row])
    first, stop = edges.T
    regions, member = ranges(first, stop - first), owners(stop - first)

    rated = ~np.isnan(outcomes.confidence[regions])
    count = np.bincount(member[rated], minlength=len(rows))
    confidence = np.bincount(member[rated], outcomes.confidence[regions[rated]], len(rows))
    order = np.lexsort((labeled.annotated_at[rows], version))
    order = order[count[order] > 0]
    rising = _rising(members, order, confidence[order] / count[order], version[order])

    final = ~np.isin(outcomes.outcome[regions], (Outcome.DELETED, Outcome.DROPPED))
    regions, member = regions[final], member[final]
    classes = np.zeros((len(members.ends), min(len(outcomes.classes), MOST_CLASSES)))
    cells = members.block[member], outcomes.final_label[regions] % MOST_CLASSES
    np.add.at(classes, cells, 1 / np.bincount(member)[member])  # each image counts once
    change = _change_of_mix(classes, members.ends)
    if np.isin(outcomes.kind[regions], _WHOLE_TASK).all() and version[-1] > version[0]:
        mistakes = members.block[member[outcomes.outcome[regions] != Outcome.KEPT]]
        change[_one_answer(classes, np.bincount(mistakes, minlength=len(classes)))] = 1
    return {
        "hardest_first": latch(rising > SORTED_BEGINS, rising < SORTED_ENDS),
        "easiest_first": latch(-rising > SORTED_BEGINS, -rising < SORTED_ENDS),
        "changing_classes": latch(change > MIX_BEGINS, change < MIX_ENDS),
    }


def _rising(members: Members, order: Ints, confidence: Floats, version: Ints) -> Floats:
    """How steadily one version's confidence rises in the order of labeling, from -1 to 1."""
    net, pairs = np.zeros((2, len(members.block)))
    for lag in LAGS:
        sign = np.sign(confidence[lag:] - confidence[:-lag]) * (version[lag:] == version[:-lag])
        net[order[lag:]] += sign
        pairs[order[lag:]] += np.abs(sign)
    net, pairs = (trailing(members.sum(values), NEARBY) for values in (net, pairs))
    return net / (pairs + FEWEST_PAIRS)


def _change_of_mix(classes: Floats, ends: Ints) -> Floats:
    """The total variation distance between newer and older classes, less that of chance."""
    running = classes.cumsum(axis=0)
    cut = np.searchsorted(ends, ends - np.outer(NEWEST_SHARES, ends), "right") - 1
    older = running[np.maximum(cut, 0)]
    parts = np.stack([older, running - older])  # (2, cuts, blocks, classes)
    images = np.maximum(parts.sum(axis=-1, keepdims=True), 1)
    distance = np.abs(np.diff(parts / images, axis=0)[0]).sum(axis=-1) / 2
    share = running / np.maximum(running.sum(axis=-1, keepdims=True), 1)
    chance = np.sqrt(share * (1 - share) * (1 / images).sum(axis=0) / (2 * np.pi)).sum(axis=-1)
    enough = images.min(axis=0)[..., 0] >= FEWEST_PAIRS / 2
    beyond: Floats = (enough * (distance - chance) / np.maximum(1 - chance, 0.5)).max(axis=0)
    return beyond


def _one_answer(classes: Floats, mistakes: Ints) -> Bools:
    """Marks the start of a file sorted by class: a classifier has seen one answer, and gives it.

    The mark stays until other classes are enough of the session to show as a change of mix.
    """
    index = np.arange(len(classes))
    earlier = index * 7 // 8
    single = np.count_nonzero(classes.cumsum(axis=0), axis=1)[earlier] == 1
    made = mistakes.cumsum()
    marked: Bools = single & (made[earlier] == made[index // 2]) & (index > NEARBY)
    return marked
