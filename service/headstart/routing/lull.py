"""Finds the moments in which writing to Label Studio cannot get in a labeler's way.

On SQLite, Label Studio does not wait for another's write when it saves or removes a draft, but
answers 500. The editor saves a draft of every changed task, and its submit removes that.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from headstart.labelstudio.annotating import last_draft_time
from headstart.labelstudio.client import LabelStudio
from headstart.routing.open_tasks import tasks_with_drafts

IDLE_SECONDS = 60.0  # without a draft saved or submitted, after which people are taken to have left
GAP_SECONDS = 3.5  # after a submit; the editor saves the next draft 5 s after a change
WATCH_SECONDS = 900.0  # for which an idle draft is looked at again, since its labeler may be back
LOOK_SECONDS = 0.5


class _LastSave(NamedTuple):
    stamp: float  # by Label Studio's clock
    at: float  # by ours


class Lull:
    def __init__(self, api: LabelStudio, project_id: int) -> None:
        self._api, self._id = api, project_id
        self._looked_at = self._submitted_at = 0.0
        self._drafts: dict[int, _LastSave] = {}  # by task, as of the last look

    def holds(self) -> bool:
        """Tells whether no draft is in use, and none is about to be saved."""
        if not 0 <= time.time() - self._looked_at < LOOK_SECONDS:
            self._look()
        now = time.time()
        in_use = any(now - save.at < IDLE_SECONDS for save in self._drafts.values())
        return not in_use and not GAP_SECONDS < now - self._submitted_at < IDLE_SECONDS

    def wait(self, waiting: Callable[[], None]) -> None:
        while not self.holds():
            waiting()
            time.sleep(LOOK_SECONDS)

    def _look(self) -> None:
        tasks = tasks_with_drafts(self._api, self._id)
        if self._drafts.keys() - tasks:
            self._submitted_at = self._looked_at
        self._drafts = {task: self._last_save(task) for task in tasks}
        self._looked_at = time.time()

    def _last_save(self, task: int) -> _LastSave:
        known, now = self._drafts.get(task), time.time()
        if known and now - known.at > WATCH_SECONDS:
            return known
        stamp = last_draft_time(self._api, task)
        if known and known.stamp == stamp:
            return known
        # The two clocks are compared only for drafts from before the first look.
        return _LastSave(stamp, now if self._looked_at else min(stamp, now))
