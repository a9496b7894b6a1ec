"""Labeling on many projects under random faults and kills, on real Redis and PostgreSQL.

Exits with 1 if a report ends up wrong, an alert is lost, or a sound project's prediction fails.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import show
from tests.support.soak import Soak


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--projects", type=int, default=20)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="an empty folder in which to leave the logs")
    options = parser.parse_args(arguments)
    with (
        tempfile.TemporaryDirectory() as folder,
        Soak(options.keep or Path(folder), options.projects, options.seed) as soak,
    ):
        outcome = soak.run(options.faults, note=lambda n, name: print(n + 1, name, flush=True))
    print(", ".join(f"{name}: {times}" for name, times in outcome.faults.most_common()))
    wrong = {
        f"reports of {options.projects} that differ from a fresh scoring": outcome.wrong_reports,
        f"alerts of {outcome.alerts} that were lost": outcome.lost_alerts,
        "predictions of the sound project that failed": outcome.failed_predictions,
    }
    for what, found in wrong.items():
        show(what, len(found), "", most=0)
    median, p99 = np.percentile(outcome.predict_seconds, [50, 99]) * 1000
    show(f"its {len(outcome.predict_seconds):,} predictions: median", median, "ms")
    show("their p99", p99, "ms", most=100)
    if any(wrong.values()):
        raise SystemExit(str(wrong))


if __name__ == "__main__":
    main()
