"""Generated labeling teams: honest people of any speed and strictness, and a careless one."""

import numpy as np

from headstart.analysis.scored import IMAGE, Scored
from headstart.analysis.timeline import Timeline
from headstart.analysis.untouched import flag_labelers
from headstart.scoring.matching import Outcome
from headstart.scoring.names import Names

CARELESS = 99


def learning_model(rng, images):
    """The corrections that each image needs, under a model that improves."""
    end, regions = rng.uniform(0.5, 0.97), rng.choice([1, 2, 6])
    right = end - (end - rng.uniform(0.1, end)) * np.exp(-(np.arange(images) // 50 * 50) / 400)
    return rng.binomial(regions, 1 - right)


def honest_team(rng, needed, speed_spread=0.35):
    """Each image's labeler, corrections and seconds. The quick also do more of the work.

    The most lenient let 40% of the mistakes pass; the strictest touch up 30% of the sound images.
    """
    people, images = rng.integers(2, 9), len(needed)
    pace, strictness = rng.lognormal(0, speed_spread, people), rng.uniform(-0.4, 0.3, people)
    shift = rng.choice([1, 1, 20, 150])  # images in a row by one person
    turns = rng.choice(people, images // shift + 1, p=1 / pace / (1 / pace).sum())
    labeler = np.repeat(turns, shift)[:images]
    made = rng.binomial(needed, 1 + strictness[labeler].clip(max=0))
    made += rng.random(images) < strictness[labeler]
    seconds = pace[labeler] * (6 + rng.uniform(2, 8) * made) * rng.lognormal(0, 0.4, images)
    return labeler, made, seconds


def with_careless(rng, team, taken):
    """The images marked `taken` are submitted untouched, in under 2 s."""
    labeler, made, seconds = team
    quick = rng.uniform(0.8, 2, len(taken))
    return np.where(taken, CARELESS, labeler), made * ~taken, np.where(taken, quick, seconds)


def flagged(team, images=None, per_version=50):
    """The labelers who have a flag after the first `images`."""
    labeler, made, seconds = (column[:images] for column in team)
    table, counts = np.zeros(len(made), IMAGE), np.zeros((len(made), len(Outcome)), np.int64)
    table["labeler"], table["lead_time"], table["as_opened"] = labeler, seconds, True
    counts[:, Outcome.KEPT], counts[:, Outcome.ADJUSTED] = 1, made
    rows = np.arange(len(made))
    timeline = Timeline(rows, np.ones_like(rows), rows // per_version)
    return [f.labeler for f in flag_labelers(Scored(table, counts, None, None, Names()), timeline)]


def ever_flagged(team, every, per_version):
    return any(flagged(team, n, per_version) for n in range(every, len(team[0]) + 1, every))
