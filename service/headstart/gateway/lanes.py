"""Shares the threads that wait for backends, so that one project cannot take them all."""

from typing import NamedTuple

from headstart.core.pool import ThreadShares


class Lane(NamedTuple):
    """Calls that share threads. Label Studio gives up long before `seconds`, by its own limits."""

    threads: int
    seconds: float


PREDICTING, TRAINING, BRIEF = Lane(320, 600), Lane(240, 120), Lane(240, 30)
_BRIEF_PATHS = ("health", "setup", "validate", "versions", "job_status", "is_training", "metrics")
LANES = {
    "predict": PREDICTING,
    **dict.fromkeys(("webhook", "train"), TRAINING),
    **dict.fromkeys((*_BRIEF_PATHS, "delete", "duplicate_model"), BRIEF),
}
THREADS = sum(lane.threads for lane in set(LANES.values()))
"""The most that wait for backends. The server has this many more than the rest needs."""


def lane_shares() -> dict[Lane, ThreadShares]:
    """Makes each lane's count of the calls that wait for each project's backend."""
    return {
        lane: ThreadShares(lane.threads, "this project's ML backend") for lane in LANES.values()
    }
