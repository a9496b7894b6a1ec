"""Keeps work on schedule when the clock is set back. Due times are stored as wall-clock times,
since processes share them, so they would all wait for the clock to catch up."""

import logging
import math
import time

from headstart.core.service import Service
from headstart.store import inbox, projects
from headstart.sync.sweep import longest_sweep_pause

log = logging.getLogger(__name__)

SLACK_SECONDS = 2  # a smaller step back delays nothing that matters
SKEW_SECONDS = 300  # by which another machine's clock may be ahead


class ClockWatch:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._latest = -math.inf

    def check(self) -> None:
        """Makes all work due if the clock has gone back, here or where a due time was stored."""
        now = time.time()
        with self._service.database.read() as connection:
            furthest = projects.latest_sweep_at(connection) - longest_sweep_pause(self._service)
        if now < max(self._latest - SLACK_SECONDS, furthest - SKEW_SECONDS):
            log.warning("The clock has gone back. Every project is reconciled now.")
            make_all_due(self._service)
        self._latest = now


def make_all_due(service: Service) -> None:
    """Ends every wait: for a sweep, a review, and the retry of a project or a task."""
    with service.database.write() as connection:
        projects.sweep_all_now(connection)
        projects.review_all_now(connection)
        inbox.retry_all(connection)
