"""Estimates the chance that a labeler would change a prediction, by logistic regression.

A region's confidence says nothing of the regions that are missing. So the fit also sees how many
there are, and learns what an empty or a crowded prediction is worth. It only ranks tasks and sizes
the audit: the guarantee does not rest on it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headstart.labelstudio.tasks import Prediction
from headstart.scoring.arrays import Bools, Floats, floats

# The weights of `features_of` before any evidence, and how far they may stray from that.
PRIOR = np.array([0.0, -0.5, -0.5, 0.0, 0.0])
PRIOR_SD = np.array([3.0, 0.5, 0.5, 0.5, 1.0])
SUREST = 0.99995  # confidences are often rounded to four digits


class ErrorModel(NamedTuple):
    weights: Floats
    covariance: Floats

    def chance(self, features: Floats) -> Floats:
        return _sigmoid(features @ self.weights)

    def plausible_log_odds(self, features: Floats, count: int, spread: float) -> Floats:
        """Draws (count, tasks) log-odds from the fit's uncertainty, made `spread` times as wide."""
        noise = np.random.default_rng(0).standard_normal((count, len(self.weights)))
        weights = self.weights + spread * noise @ np.linalg.cholesky(self.covariance).T
        return np.asarray(weights @ features.T)


def features_of(predictions: Sequence[Prediction]) -> tuple[Floats, Bools]:
    """Describes predictions for the fit, and marks those that state any confidence."""
    whole = floats([prediction.score for prediction in predictions])
    results = [prediction.result or () for prediction in predictions]
    counts = np.array(list(map(len, results)), np.int64)
    lowest = np.full(len(counts), np.nan)
    scores = floats([result.score for own in results for result in own])
    np.fmin.at(lowest, np.repeat(np.arange(len(counts)), counts), scores)
    # Backends give an empty prediction a score of 0, as the mean of no regions.
    whole[(counts == 0) & (whole == 0)] = np.nan
    both = np.column_stack([whole, lowest])
    both = np.where(np.isnan(both), both[:, ::-1], both)
    stated = ~np.isnan(both[:, 0])
    both = np.nan_to_num(both, nan=0.5)
    both = (np.where(both > 1, both / 100, both)).clip(1 - SUREST, SUREST)  # some are percentages
    columns = np.ones(len(counts)), np.log(both / (1 - both)), np.log1p(counts), counts == 0
    return np.column_stack(columns), stated


def fit(features: Floats, wrong: Bools, prior: ErrorModel | None = None) -> ErrorModel:
    """Finds the most probable weights by Newton's method."""
    prior = prior or ErrorModel(PRIOR, np.diag(PRIOR_SD**2))
    stiffness, weights = np.linalg.inv(prior.covariance), np.zeros(len(PRIOR))
    for _ in range(25):
        chance = _sigmoid(features @ weights)
        curvature = (features.T * (chance * (1 - chance))) @ features + stiffness
        slope = features.T @ (wrong - chance) - stiffness @ (weights - prior.weights)
        weights = weights + np.linalg.solve(curvature, slope)
    return ErrorModel(weights, np.linalg.inv(curvature))


def _sigmoid(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def confidence_of(features: Floats) -> Floats:
    """Gives back each prediction's confidence: its own, or its least sure region's if lower."""
    return _sigmoid(features[:, 1:3].min(axis=1)).round(4)
