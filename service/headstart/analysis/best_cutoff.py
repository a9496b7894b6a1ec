"""Finds a model's best confidence cut-off, without judging it on the images that chose it."""

from typing import NamedTuple

import numpy as np

from headstart.scoring.arrays import Floats, Ints

FOLDS = 5
STEPS = 20


class CrossFitted(NamedTuple):
    cutoff: float  # the best on all images, which is the one to use
    cutoffs: Floats  # for each image, the best on the other folds
    credit: Floats  # of each image under its own entry in `cutoffs`
    total: Floats


def cutoffs_to_try(confidence: Floats) -> Floats:
    """Lists even steps from 0, and quantiles for a model whose confidences lie close together."""
    known = confidence[(confidence >= 0) & (confidence <= 1)]
    if not len(known):
        return np.zeros(1)
    steps = np.arange(STEPS) / STEPS
    tried = np.unique([*steps, *np.floor(np.quantile(known, steps) * 1000) / 1000])
    hidden = np.searchsorted(np.sort(known), tried)
    return np.asarray(tried[np.unique(hidden, return_index=True)[1]])  # of equal ones, the lowest


def cross_fit(cutoffs: Floats, credit: Floats, total: Floats, group: Ints) -> CrossFitted:
    """Maximises credit over total. Both have the shape (cutoffs, images).

    Images of one `group`, such as a task's annotations, share a fold.
    """

    def best(among: Ints) -> int:
        score = credit[:, among].sum(axis=1) / np.maximum(total[:, among].sum(axis=1), 1)
        return int(score.argmax())

    images, fold = np.arange(len(group)), np.unique(group, return_inverse=True)[1] % FOLDS
    chosen = np.array([best(images[fold != own]) for own in range(FOLDS)])[fold]
    return CrossFitted(
        float(cutoffs[best(images)]), cutoffs[chosen], credit[chosen, images], total[chosen, images]
    )
