"""How often the comparison names a false winner, and how soon a true one, on generated splits."""

import argparse

import numpy as np

from benchmarks.timing import show
from tests.support.challenger_study import first_winner, split

EQUAL = {
    "five regions an image": {},
    "a classifier at 95%, share 0.1": {"regions": 1, "level": 0.95, "share": 0.1},
    "two labelers a task": {"labelers": 2},
}


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--tasks", type=int, default=10_000)
    options = parser.parse_args(arguments)
    rng, runs = np.random.default_rng(options.seed), range(options.runs)
    for name, kind in EQUAL.items():
        named = [first_winner(split(rng, options.tasks, 0, **kind))[0] is not None for _ in runs]
        show(f"equal models called different: {name}", 100 * np.mean(named), "%", most=5)
    for gap, most in ((0.1, 400), (0.05, None)):
        winners, tasks = zip(
            *(first_winner(split(rng, options.tasks, gap)) for _ in runs), strict=True
        )
        show(
            f"a gap of {100 * gap:.0f} points: median tasks to find it",
            np.median(tasks),
            "",
            most=most,
        )
        show("  the worse model named", 100 * winners.count("champion") / len(runs), "%")


if __name__ == "__main__":
    main()
