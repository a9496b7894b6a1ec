"""Calls a project's challenger beside its champion, so that no labeler depends on it."""

import logging
import threading
import time
from concurrent.futures import Future, wait
from typing import Any

from headstart.gateway import protocol
from headstart.gateway.challenger_options import LONGEST_WAIT
from headstart.gateway.lanes import LANES
from headstart.labelstudio.backend import PREDICT_SECONDS, BackendError, Call, Reply, basic, send
from headstart.store.gateway import Challenger

log = logging.getLogger(__name__)

MOST_OPEN = {"predict": 32, "setup": 4, "webhook": 256, "train": 4}

NO_REPLY = Reply(502, b"")


class ChallengerLink:
    """The calls of one web process to one challenger. Each has a thread of its own."""

    def __init__(self, project: int, challenger: Challenger) -> None:
        self.challenger, self._project = challenger, project
        self.setup_name: Any = None  # the version that its `/setup` last named
        self._open = dict.fromkeys(MOST_OPEN, 0)
        self._lock = threading.Lock()
        self._late = False  # its last prediction came too late, so nobody waits for the next
        self._problems: dict[str, str | None] = {}

    def start(self, call: Call) -> Future[Reply]:
        """Sends a call in the background. If it fails or too many are open, it gets `NO_REPLY`."""
        pending: Future[Reply] = Future()
        most = 1 if call.path == "predict" and self._late else MOST_OPEN[call.path]
        with self._lock:
            has_room = self._open[call.path] < most
            self._open[call.path] += has_room
        if has_room:
            threading.Thread(target=self._send, args=(call, pending), daemon=True).start()
        else:
            self._log_once(call.path, "too many earlier calls are still open")
            pending.set_result(NO_REPLY)
        return pending

    def collect(self, pending: Future[Reply], tasks: int) -> Reply:
        """Returns the challenger's predictions, or `NO_REPLY`. Call it when the champion has
        answered: the challenger gets a little longer, unless it was late the last time."""
        if pending.done() and pending.result() is NO_REPLY:
            return NO_REPLY
        seconds = min(self.challenger.wait * tasks, LONGEST_WAIT)
        deadline = time.monotonic() + seconds
        if not wait([pending], 0 if self._late else seconds).done:
            self._late = True
            self._log_once("predict", "it answers too late")

        def note_time(done: Future[Reply]) -> None:
            if done.result() is not NO_REPLY and time.monotonic() <= deadline:
                self._late = False

        pending.add_done_callback(note_time)
        return pending.result() if pending.done() else NO_REPLY

    def _send(self, call: Call, pending: Future[Reply]) -> None:
        reply, challenger = NO_REPLY, self.challenger
        seconds = min(LANES[call.path].seconds, PREDICT_SECONDS)
        try:
            reply = send(challenger.url, basic(challenger.login), call, seconds)
            self._log_once(call.path, f"it answers {reply.status}" if reply.status >= 400 else None)
            if call.path == "setup" and reply.status == 200:
                self.setup_name = (protocol.read_object(reply.body) or {}).get("model_version")
        except BackendError as error:
            self._log_once(call.path, str(error))
        finally:
            with self._lock:
                self._open[call.path] -= 1
            pending.set_result(reply)

    def _log_once(self, path: str, problem: str | None) -> None:
        if problem and not self._problems.get(path):
            where = {"project": self._project}
            log.warning("The challenger misses a call to /%s: %s", path, problem, extra=where)
        self._problems[path] = problem
