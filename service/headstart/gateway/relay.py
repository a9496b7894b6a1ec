"""Answers Label Studio's calls. Nothing on their way touches the database or the queue."""

import logging
import time
from collections import defaultdict
from functools import partial

from headstart.core.service import Service
from headstart.environment import Environment
from headstart.gateway import protocol
from headstart.gateway.challenger_link import ChallengerLink
from headstart.gateway.journal import Journal
from headstart.gateway.lanes import BRIEF, LANES, PREDICTING, TRAINING, lane_shares
from headstart.gateway.predicting import Backends, predict
from headstart.gateway.probing import Traffic, probe
from headstart.gateway.rules import Rules, load_copy, read_rules, save_copy
from headstart.labelstudio.backend import BackendError, Call, Reply, basic, send
from headstart.store.database import Database
from headstart.store.gateway import Challenger

log = logging.getLogger(__name__)

REFRESH_SECONDS = 0.5  # between looks at the database


class Relay:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._copy = environment.data_dir / "gateway" / "rules.json"
        self.rules = self._saved = load_copy(self._copy)
        self.journal = Journal(environment)
        self.calls = lane_shares()
        self.traffic: defaultdict[int, Traffic] = defaultdict(Traffic)
        self._challengers: dict[int, ChallengerLink] = {}

    def refresh(self, database: Database) -> None:
        with database.read() as connection:
            self.rules = rules = read_rules(connection)
        if rules != self._saved:
            save_copy(self._copy, rules)
            self._saved = rules

    def probes_due(self) -> list[int]:
        return [p for p in self.rules if self.traffic[p].probe_is_due and self.idle(p)]

    def probe(self, service: Service, project: int) -> None:
        """Asks a project's backend about its fixed tasks."""
        traffic = self.traffic[project]
        try:
            if rules := self.rules.get(project):
                probe(service, project, rules, traffic, partial(self.idle, project))
        except BackendError as error:
            log.warning("The backend's version is not known: %s", error, extra={"project": project})
        finally:
            traffic.next_round = time.monotonic() + service.environment.probe_seconds

    def idle(self, project: int) -> bool:
        """Tells whether no labeler is waiting here for the project's backend."""
        return not any(self.calls[lane].held[project] for lane in (PREDICTING, BRIEF))

    def answer(self, project: int, rules: Rules, call: Call, *, by_hook: bool = False) -> Reply:
        route, lane, traffic = rules.route, LANES[call.path], self.traffic[project]
        authorization = (by_hook and route.hook_authorization) or basic(route.login)
        challenger = self._challenger(project, route.challenger)

        def forward(body: bytes) -> Reply:
            return send(route.url, authorization, call._replace(body=body), lane.seconds)

        if lane is TRAINING:
            may_hide = rules.held_out or b'"last_action"' in call.body
            event = protocol.without_tasks(call.body, rules.held_out) if may_hide else call.body
            if event is None or self._is_for_nothing(traffic, rules, event):
                return Reply(200, b"{}")
            call = call._replace(body=event)
            traffic.trainings += 1
        if challenger and (lane is TRAINING or call.path == "setup"):
            challenger.start(call)
        traffic.active |= lane is not BRIEF

        with self.calls[lane].one_more(project):
            if lane is PREDICTING:
                return self._predict(project, rules, call, Backends(forward, challenger))
            reply = forward(call.body)
        if call.path == "setup" and reply.status == 200:
            traffic.setup_name = (protocol.read_object(reply.body) or {}).get("model_version")
        return reply

    def _predict(self, project: int, rules: Rules, call: Call, backends: Backends) -> Reply:
        asked = protocol.read_asked(call.body)
        if not asked.interactive:
            reply, notes = predict(project, rules, call, asked, backends, self.traffic[project])
            self.journal.write(notes)
            return reply
        # A smart tool is the labeler's own, like the brush: it works in every arm.
        tasks = [task.id for task in asked.tasks]
        if rules.held_out.intersection(tasks):
            return Reply(200, protocol.encode({"results": [[] for _ in tasks]}))
        self.journal.write_smart_tool(project, tasks)
        return backends.champion(call.body)

    @staticmethod
    def _is_for_nothing(traffic: Traffic, rules: Rules, event: bytes) -> bool:
        """Tells the events that a running apply or undo sets off, which do not say whose they are.
        After a person's annotation, the next call to train goes through."""
        if rules.accept_job != "apply":
            traffic.unlearned = False
            undoing = rules.accept_job == "undo"
            return undoing and protocol.automatic_action(event) == "ANNOTATIONS_DELETED"
        action = protocol.automatic_action(event)
        if action == "START_TRAINING":
            wanted, traffic.unlearned = traffic.unlearned, False
            return not wanted
        traffic.unlearned |= action == "ANNOTATION_CREATED"
        return False

    def _challenger(self, project: int, challenger: Challenger | None) -> ChallengerLink | None:
        link = self._challengers.get(project)
        if challenger and not (link and link.challenger == challenger):
            link = self._challengers[project] = ChallengerLink(project, challenger)
        return link if challenger else None
