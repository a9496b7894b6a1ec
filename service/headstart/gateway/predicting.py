"""Answers a request for prelabels: who predicts each task, and what its labeler gets to see."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from headstart.gateway import protocol
from headstart.gateway.challenger_link import ChallengerLink
from headstart.gateway.hiding import shown_results
from headstart.gateway.journal import AnsweredTask, ServedPrediction
from headstart.gateway.probing import Traffic
from headstart.gateway.protocol import AskedTask, PredictRequest
from headstart.gateway.rules import Rules
from headstart.labelstudio.backend import Call, Reply
from headstart.store.gateway import Handling
from headstart.store.gateway_records import Side
from headstart.text import Json

Forward = Callable[[bytes], Reply]

# To one result for several tasks, Label Studio asks again task by task.
_ONE_BY_ONE = Reply(200, b'{"results":[[]]}')


class Backends(NamedTuple):
    champion: Forward
    challenger: ChallengerLink | None


def predict(
    project: int,
    rules: Rules,
    call: Call,
    asked: PredictRequest,
    backends: Backends,
    traffic: Traffic,
) -> tuple[Reply, list[AnsweredTask]]:
    """Returns the reply for Label Studio, and what is to be recorded.

    A blind task goes to the model like any other, so both arms meet the same waits and failures.
    For the same reason the champion is asked about the challenger's tasks too. An eval task goes
    to neither, since the request carries its labels.
    """
    tasks, link = asked.tasks, backends.challenger
    sent = [at for at, task in enumerate(tasks) if task.id not in rules.held_out]
    slots: list[Any] = [[] for _ in tasks]
    if tasks and not sent:
        return Reply(200, protocol.encode({"results": slots})), []
    whole = len(sent) == len(tasks)
    challenged = [at for at in sent if link and rules.is_challenged(tasks[at])]
    pending = (
        link.start(call._replace(body=asked.only(challenged))) if link and challenged else None
    )
    reply = backends.champion(call.body if whole else asked.only(sent))

    champion = protocol.read_predicted(reply, len(sent), traffic.setup_name)
    if champion.left_some_out:
        return _ONE_BY_ONE, []
    if champion.slots is None:  # nobody can tell whose these are
        hides = rules.route.cutoffs or rules.on_hold or any(map(rules.is_blind, tasks))
        harmless = reply.status >= 400 or (whole and not hides)
        return reply if harmless else Reply(reply.status, b'{"results":[]}'), []
    challenger, its_position = None, {at: position for position, at in enumerate(challenged)}
    if link and pending:
        its_reply = link.collect(pending, len(challenged))
        challenger = protocol.read_predicted(its_reply, len(challenged), link.setup_name)
        if challenger.left_some_out:
            return _ONE_BY_ONE, []

    notes, traffic.request = [], asked.body | {"tasks": []}
    for position, at in enumerate(sent):
        slot, made = champion.slots[position], champion.versioned(position)
        if made[-1]["result"]:
            traffic.tasks.append(asked.body["tasks"][at])
        handling = _handling(rules, Side.FALLBACK if at in its_position else Side.CHAMPION)
        if (
            challenger
            and challenger.slots
            and at in its_position
            and challenger.is_sound(its_position[at])
        ):
            own = challenger.versioned(its_position[at])
            handling = replace(handling, side=Side.CHALLENGER, version=_name(own[-1]))
            slot = _named_like(slot, challenger.slots[its_position[at]])
            made = [one | {"model_version": made[-1]["model_version"]} for one in own]
        slots[at], note = _serve(project, rules, tasks[at], slot, made, handling)
        notes.append(note)
    return Reply(reply.status, protocol.encode(champion.body | {"results": slots})), notes


def _handling(rules: Rules, side: Side) -> Handling:
    cutoffs, challenger = rules.route.cutoffs, rules.route.challenger
    number = rules.route.backend_number
    handling = Handling(cutoffs.id if cutoffs else 0, rules.on_hold, backend_number=number)
    if not challenger:
        return handling
    return replace(handling, challenger=challenger.id, side=side, share=challenger.share)


def _name(prediction: Json) -> str:
    return "" if prediction["model_version"] is None else str(prediction["model_version"])


def _named_like(champions: Any, slot: Any) -> Any:
    """Gives the challenger's slot the form and the name of the champion's, or like it no name."""
    model = next(iter(protocol.predictions_in(champions)), {})
    name = {key: model[key] for key in ("model_version",) if key in model}
    named = [
        {"result": one["result"], "score": one.get("score")} | name
        for one in protocol.predictions_in(slot)
    ]
    return named[0] if len(named) == 1 and not isinstance(champions, list) else named


def _serve(
    project: int, rules: Rules, task: AskedTask, slot: Any, made: list[Json], handling: Handling
) -> tuple[Any, AnsweredTask]:
    """Returns a task's slot as Label Studio gets it, and the note of that. The predictions in
    `slot` and in `made` share their lists of results, which are changed in place."""
    # While all prelabels are on hold there is no other arm, and so no experiment.
    blind = rules.is_blind(task) and not rules.on_hold
    share = 0 if rules.on_hold else rules.route.blind_share
    note = AnsweredTask(project, task, blind, share, [], time.time(), handling)
    for prediction in made:
        if not note.withheld:
            protocol.give_ids(prediction)
        results, uncut = prediction["result"], None
        if rules.route.cutoffs and isinstance(results, list):
            shown = shown_results(prediction, rules.route.cutoffs)
            if shown != results:
                uncut, results[:] = list(results), shown
        note.made.append(ServedPrediction(prediction, uncut))
    return [] if note.withheld else slot, note
