"""Generated challenger splits, looked at again and again."""

import numpy as np

from headstart.gateway.challenger_result import Split, winner


def split(rng, tasks, gap, *, share=0.5, regions=5, level=0.6, labelers=1):
    """Both models get better, a task is hard or easy for all its regions and labelers, and the
    challenger's share of right regions is higher by `gap`."""
    side = (rng.random(tasks) < share).astype(np.int64)
    mean = level + np.linspace(-0.04, 0.04, tasks) + gap * side
    total = np.full(tasks, 1) if regions == 1 else 1 + rng.poisson(regions - 1, tasks)
    right = rng.binomial(total, rng.beta(5 * mean, 5 * (1 - mean)))
    seconds = (3 + 6 * (total - right)) * rng.lognormal(0, 0.4, tasks)
    columns = np.arange(tasks), side, np.full(tasks, share), right * 1.0, total * 1.0, seconds
    return Split(*(np.repeat(column, labelers) for column in columns))


def first_winner(whole, step=0.02):
    """The first winner that is named and the annotations by then, or None and infinity. There is
    a look whenever they have grown by `step`."""
    seen = 40
    while seen <= len(whole.task):
        part = Split(*(column[:seen] for column in whole))
        if better := winner(part.contrast(part.credit, part.total)):
            return better, seen
        seen += max(1, int(seen * step))
    return None, np.inf
