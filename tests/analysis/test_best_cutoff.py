import numpy as np

from headstart.analysis.best_cutoff import cross_fit, cutoffs_to_try


def test_luck_in_choosing_the_cutoff_does_not_raise_the_score():
    rng, cutoffs, total = np.random.default_rng(0), np.arange(20) / 20, np.ones((20, 40))
    trials = [rng.integers(0, 2, total.shape).astype(float) for _ in range(200)]
    judged = [cross_fit(cutoffs, credit, total, np.arange(40)).credit.mean() for credit in trials]
    assert np.mean([credit.mean(axis=1).max() for credit in trials]) > 0.62
    assert abs(np.mean(judged) - 0.5) < 0.02


def test_confidences_that_lie_close_together_or_are_missing():
    assert len(cutoffs_to_try(np.linspace(0.96, 0.999, 100))) > 15
    assert cutoffs_to_try(np.array([np.nan, 7.0])).tolist() == [0]
