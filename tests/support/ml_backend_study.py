"""Generated labeling with a known saving and a known rate of waved-through mistakes."""

import numpy as np

from headstart.gateway.blind_sample import compare_arms, lay_out


def study(rng, tasks, share, saving, waved=0.0, *, labelers=1, spread=0.5):
    """The arguments of `analysed`, a row for each annotation. Labelers get twice as quick, the
    model gets better, a task is hard or easy for all its labelers, and some tabs are left open.
    `share` may differ from task to task."""
    task = np.repeat(np.arange(tasks), labelers)
    share = np.broadcast_to(share, tasks)
    blind = (rng.random(tasks) < share)[task]
    progress = task / tasks
    work = 20 * rng.lognormal(0, spread, tasks)[task] * rng.lognormal(0, 0.2, len(task))
    lead_time = 10 + work * (2 - progress) - saving * ~blind
    lead_time[rng.random(len(task)) < 0.01] = 5000
    predicted = (1 + rng.poisson(5, tasks))[task]
    wrong = rng.binomial(predicted[::labelers], rng.beta(2, 5 + 4 * progress[::labelers]))[task]
    caught = np.where(blind, wrong, rng.binomial(wrong, 1 - waved))
    return task, blind, share[task], progress, lead_time, predicted, predicted - caught


def analysed(task, blind, share, annotated_at, lead_time, predicted, agreed):
    design = lay_out(task, blind, share, annotated_at)
    return compare_arms(design, lead_time, predicted, agreed, None)
