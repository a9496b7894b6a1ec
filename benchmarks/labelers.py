"""The flag on a labeler who submits untouched: false flags, and how soon a true one comes.

Teams are generated. The corrections that their images need are generated too, or with EXPORT come
from a real model's session.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import show
from headstart.analysis.counts import reported
from headstart.report.from_file import report_on_export
from headstart.settings import Settings
from tests.support import teams

IMAGES, LOOK_EVERY = 2000, 50
PER_VERSION = (50, 50, 1, IMAGES)  # also a name for each annotation, and one name for all


def measure(name: str, corrections, runs: int, rng: np.random.Generator) -> None:
    for spread in (0.35, 0.5):
        false = [
            teams.ever_flagged(
                teams.honest_team(rng, corrections(), spread), LOOK_EVERY, rng.choice(PER_VERSION)
            )
            for _ in range(runs)
        ]
        what = f"{name}: honest teams ever flagged, log speeds with SD {spread}"
        show(what, 100 * np.mean(false), "%", most=2)
    delays = []
    for _ in range(runs):
        team = teams.honest_team(rng, corrections())
        taken = (np.arange(len(team[0])) >= rng.integers(1000)) & (rng.random(len(team[0])) < 0.25)
        team = teams.with_careless(rng, team, taken)
        looks = range(taken.argmax(), len(taken), LOOK_EVERY)
        found = next((n for n in looks if teams.CARELESS in teams.flagged(team, n)), None)
        delays.append(taken[:found].sum() if found else np.inf)
    show(f"{name}: careless labelers found", 100 * np.isfinite(delays).mean(), "%")
    show(f"{name}: their images until then, median", np.median(delays), "")


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="*", type=Path, metavar="EXPORT")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    rng = np.random.default_rng(options.seed)
    for path in options.exports:
        needed = reported(report_on_export(path, Settings())[1].counts)[:IMAGES, 1:].sum(axis=1)
        measure(path.name, needed.copy, options.runs, rng)
    if not options.exports:
        measure("Generated", partial(teams.learning_model, rng, IMAGES), options.runs, rng)
        measure(
            "A model that is 98% right", lambda: rng.binomial(1, 0.02, IMAGES), options.runs, rng
        )


if __name__ == "__main__":
    main()
