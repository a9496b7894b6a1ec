"""Words a comparison of two models, and the quickest way to more evidence."""

import shlex
from typing import NamedTuple

from headstart.analysis.versions import CHALLENGER
from headstart.gateway.two_arms import ENOUGH
from headstart.report.comparing.findings import Evidence
from headstart.text import Advice, counted, listed_ids, points

_WHY_NOT = (
    "Labels favour the model whose prelabels they began as, so corrected labels cannot decide."
)


class Situation(NamedTuple):
    """What the project has that more evidence could come from."""

    project: int
    challenger: str | None  # its name, if the two are the arms of a running split
    promoted: str | None  # the last challenger's name, if it is now the champion
    has_gateway: bool
    frozen_set: bool
    unscored: list[str]  # those of the two that have no score on the eval set
    from_scratch: list[int]  # tasks labeled with no prelabels
    unpredicted: list[str]  # those of the two that lack predictions for some of them
    min_gain: float


def describe(
    pair: tuple[str, str] | None, evidence: list[Evidence], better: str | None, now: Situation
) -> Advice:
    if pair is None:
        why = "Headstart knows of fewer than two model versions in this project."
        return Advice("Nothing to compare yet", why, _quickest(now._replace(unscored=["NEW"])))
    a, b = pair
    if not evidence:
        why = f"Nothing compares “{a}” and “{b}” fairly yet. {_WHY_NOT}"
        return Advice("No fair evidence, so no winner", why, _quickest(now))
    facts = " ".join(_finding(one, a, b) for one in evidence)
    if better:
        return Advice(f"“{better}” is better", facts, _act(evidence, better, now))
    if any(one.better for one in evidence):
        action = "Go by the source whose tasks are most like those to come, and see the examples."
        return Advice("The evidence disagrees, so no winner", facts, action)
    if any(_is_tie(one, now.min_gain) for one in evidence):
        return Advice("The two are about equal", facts, "Keep the one that costs less to run.")
    return Advice("No winner yet", facts, _quickest(now, evidence))


def _finding(one: Evidence, a: str, b: str) -> str:
    if one.difference is None:
        return f"{one.title}: too little to tell."
    value, low, high = one.difference.value, one.difference.low, one.difference.high
    if value < 0:
        a, b, value, low, high = b, a, -value, -high, -low
    return (
        f"{one.title}: “{b}” is {value * 100:.1f} points ahead of “{a}” (95% interval "
        f"{points(low)} to {points(high)}){'' if one.better else ', which does not settle it'}."
    )


def _is_tie(one: Evidence, min_gain: float) -> bool:
    if one.difference is None or min(one.a.images, one.b.images) < ENOUGH:
        return False
    return max(-one.difference.low, one.difference.high) <= min_gain


def _act(evidence: list[Evidence], better: str, now: Situation) -> str:
    won = next(one for one in evidence if one.better)
    cutoff = (won.a if won.better == "a" else won.b).cutoff
    action = f"Use “{better}”."
    if now.promoted == better:
        action = "Its backend has been promoted already."
    elif now.challenger == better:
        action = f"`headstart promote {now.project}` gives it all tasks."
    elif now.challenger:
        action = f"`headstart connect {now.project} --no-challenger` ends the split."
    if cutoff:
        source = f"`headstart cutoff {now.project}`" if now.has_gateway else "the report"
        action += (
            f" It was judged with its regions below {cutoff:g} hidden. Once labelers get it, "
            f"{source} suggests its cut-offs from their corrections."
        )
    return action


def _quickest(now: Situation, evidence: list[Evidence] | None = None) -> str:
    """Prefers what needs no more labeling."""
    id_, more = now.project, {one.source: one.more_tasks for one in evidence or ()}
    if now.frozen_set and now.unscored:
        quoted = [shlex.quote(name.removeprefix(CHALLENGER)) for name in now.unscored]
        commands = [
            f"`headstart eval score {id_} --backend URL --model-version {n}`" for n in quoted
        ]
        return (
            f"Score {'both' if quoted[1:] else 'the other'} on the eval set: "
            f"{' and '.join(commands)}, or with `--predictions FILE` in place of the backend."
        )
    if len(now.from_scratch) >= ENOUGH and now.unpredicted:
        names = " and ".join(f"“{name.removeprefix(CHALLENGER)}”" for name in now.unpredicted)
        return (
            f"Import predictions of {names} into Label Studio for the "
            f"{counted(len(now.from_scratch), 'task')} labeled with no prelabels "
            f"({listed_ids(sorted(now.from_scratch), 5)}), unless a model was trained on those."
        )
    if now.challenger:
        tasks = int(float(f"{more.get('challenger_split') or 2 * ENOUGH:.2g}"))
        return f"Keep labeling: the split needs about {counted(tasks, 'more task')}."
    if now.has_gateway:
        return (
            f"`headstart connect {id_} --challenger URL` gives the other model half of the tasks, "
            "so ordinary labeling decides."
        )
    needed = max(ENOUGH - len(now.from_scratch), 0)
    return (
        f"Label {f'at least {needed} ' if needed else ''}more tasks with prelabeling off, and "
        "import both models' predictions for them. With two backends, `headstart connect "
        f"{id_} --ml-backend URL --challenger URL` lets ordinary labeling decide."
    )
