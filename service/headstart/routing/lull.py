"""Finds the moments in which writing to Label Studio cannot get in a labeler's way.

On SQLite, Label Studio does not wait for another's write when it saves or removes a draft, but
answers 500. The editor saves a draft of every changed task, and its submit removes that.
"""

import time
from collections.abc import Callable

from headstart.labelstudio.annotating import last_draft_time
from headstart.labelstudio.client import LabelStudio
from headstart.routing.open_tasks import tasks_with_drafts

IDLE_SECONDS = 60.0  # without a draft saved or submitted, after which people are taken to have left
GAP_SECONDS = 3.5  # after a submit; the editor saves the next draft 5 s after a change
LOOK_SECONDS = 0.5


class Lull:
    def __init__(self, api: LabelStudio, project_id: int) -> None:
        self._api, self._id = api, project_id
        self._looked_at = self._submitted_at = 0.0
        self._in_use: dict[int, tuple[float, float]] = {}  # by task: Label Studio's time, and ours
        self._drafts: set[int] = set()  # the tasks that had one at the last look

    def holds(self) -> bool:
        """Tells whether no draft is in use, and none is about to be saved."""
        if not 0 <= time.time() - self._looked_at < LOOK_SECONDS:
            self._look()
        since = time.time() - self._submitted_at
        return not self._in_use and not GAP_SECONDS < since < IDLE_SECONDS

    def wait(self, waiting: Callable[[], None]) -> None:
        while not self.holds():
            waiting()
            time.sleep(LOOK_SECONDS)

    def _look(self) -> None:
        now, drafts = time.time(), tasks_with_drafts(self._api, self._id)
        if self._drafts - drafts:
            self._submitted_at = self._looked_at
        in_use = {}
        for task in drafts - self._drafts.difference(self._in_use):
            stamp = last_draft_time(self._api, task)
            known, saved_at = self._in_use.get(task, (None, 0.0))
            if stamp != known:  # the two clocks are compared only for drafts from before we looked
                saved_at = now if self._looked_at else min(stamp, now)
            if now - saved_at < IDLE_SECONDS:
                in_use[task] = stamp, saved_at
        self._in_use, self._drafts, self._looked_at = in_use, drafts, time.time()
