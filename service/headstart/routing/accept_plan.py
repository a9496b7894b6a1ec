"""Turns an audit's outcome into a plan, with its words."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from headstart.errors import InputError
from headstart.labelstudio.tasks import Prediction
from headstart.routing.audit import AuditForecast, AuditOutcome, Pool, State, forecast, run_audit
from headstart.routing.error_model import ErrorModel, confidence_of
from headstart.scoring.arrays import Bools
from headstart.scoring.kinds.base import Labels
from headstart.scoring.regions import (
    ANSWER_TYPES,
    KIND_OF_REGION,
    class_name,
    labels_of,
    regions_of,
)
from headstart.scoring.results import Result
from headstart.store.accept_records import AcceptedClass, AcceptPlan
from headstart.text import Advice, counted, duration

RISK = 0.05
LOWEST_MAX_ERROR, HIGHEST_MAX_ERROR = 0.002, 0.5
FEWEST_WORTHWHILE = 20  # tasks that past work must promise
FEWEST_TO_SPEAK = 30  # audited tasks of a class

_LABELED = {type_ for type_ in (*KIND_OF_REGION, "labels") if type_.endswith("labels")}


class Terms(NamedTuple):
    max_error: float
    seed: int
    risk: float
    anyway: bool = False


def check_max_error(max_error: object) -> None:
    if not isinstance(max_error, float) or not LOWEST_MAX_ERROR <= max_error <= HIGHEST_MAX_ERROR:
        raise InputError(
            f"max_error must be a share from {LOWEST_MAX_ERROR} to {HIGHEST_MAX_ERROR}, such as "
            f"0.05, not {max_error!r}."
        )


def require_confidences(stated: Bools) -> None:
    if not len(stated):
        raise InputError(
            "No open task has a prediction, so there is nothing to accept. Import predictions, or "
            "use Retrieve Predictions in Label Studio. An export needs its open tasks' "
            "predictions."
        )
    if not stated.any():
        raise InputError(
            "The predictions have no confidences, so the sure ones cannot be told from the rest. "
            "Have the model give each prediction, or each region, a `score`."
        )


def classes_of(prediction: Prediction) -> tuple[str, ...]:
    """Names the classes in a prediction. The two usual forms need no grouping into regions."""
    results = prediction.result or ()
    if len(results) == 1 and (one := results[0]).type in ANSWER_TYPES:
        return _classes_of_answer(one.type, one.from_name, one.value)
    own = {r.id: getattr(r.value, r.type) or r.value.labels for r in results if r.type in _LABELED}
    return _names(frozenset(own.values())) if len(own) == len(results) else _classes(results)


@lru_cache(maxsize=4096)
def _classes_of_answer(type_: str, control: str | None, value: Hashable) -> tuple[str, ...]:
    return _classes([Result(type_, from_name=control, value=value)])


def _classes(results: Sequence[Result]) -> tuple[str, ...]:
    return _names(frozenset(labels_of(regions_of(results)[0])))


@lru_cache(maxsize=4096)
def _names(labels: frozenset[Labels]) -> tuple[str, ...]:
    return tuple(sorted(set(map(class_name, labels))))


def make_plan(
    pool: Pool,
    past: ErrorModel | None,
    terms: Terms,
    versions: Sequence[str],
    classes: Sequence[Sequence[str]],
    seconds_each: float | None,
) -> tuple[AcceptPlan, AuditOutcome]:
    """Runs the audit as far as it is labeled. Each row has a version and classes."""
    found = run_audit(pool, past, terms.max_error, terms.seed, terms.risk)
    open_rows = pool.state <= State.BUSY
    outlook = found.outlook
    if outlook is None and past:
        outlook = forecast(past, pool.features[open_rows], terms.max_error, terms.risk)
        if outlook.mean < FEWEST_WORTHWHILE and not terms.anyway:
            found, outlook = found._replace(wanted=found.wanted[:0]), AuditForecast()
    expected = None if outlook is None else max(outlook.if_passed, found.passed_so_far)
    wrong = found.tested[pool.state[found.tested] != State.RIGHT]
    plan = AcceptPlan(
        state="audit" if len(found.wanted) else "ready" if len(found.accepted) else "nothing",
        words=Advice("", "", ""),
        max_error=terms.max_error,
        confidence=1 - RISK,
        seed=terms.seed,
        open_tasks=int(open_rows.sum()),
        expected=expected,
        audit=pool.tasks[found.wanted].tolist(),
        accept=np.sort(pool.tasks[found.accepted]).tolist(),
        audited=np.sort(pool.tasks[found.tested]).tolist(),
        errors=np.sort(pool.tasks[wrong]).tolist(),
        bound=terms.max_error if len(found.accepted) else None,
    )
    if seconds_each is not None:
        plan.saved_seconds = seconds_each * (len(plan.accept) if not plan.audit else expected or 0)
    if plan.accept:
        counts = [
            Counter(chain.from_iterable(classes[row] for row in rows.tolist()))
            for rows in (found.accepted, found.tested, wrong)
        ]
        plan.versions = sorted({versions[row] for row in found.accepted.tolist()})
        plan.threshold = float(confidence_of(pool.features[found.accepted]).min())
        plan.by_class = [
            AcceptedClass(name, count, counts[1][name], counts[2][name])
            for name, count in counts[0].most_common()
        ]
    unvouched = int((pool.state[np.append(found.pilot, found.drawn)] == State.UNVOUCHED).sum())
    plan.notices = _notices(plan, unvouched)
    plan.words = _words(plan, found, outlook)
    return plan, found


def describe_bound(plan: AcceptPlan, bound: float) -> str:
    return (
        f"With 95% confidence, a labeler would have changed at most {exact_percent(bound)} of "
        f"them. Of the {len(plan.audited):,} audited from among them, {len(plan.errors):,} counted "
        "as wrong."
    )


def exact_percent(share: float) -> str:
    return f"{share * 100:g}%"


def _words(plan: AcceptPlan, found: AuditOutcome, outlook: AuditForecast | None) -> Advice:
    share = exact_percent(plan.max_error)
    total = counted(plan.open_tasks, "prelabeled open task")
    saving = f" That saves about {duration(plan.saved_seconds)}." if plan.saved_seconds else ""
    if plan.accept:
        return Advice(
            f"{len(plan.accept):,} of {total} can be accepted",
            f"{describe_bound(plan, plan.max_error)}{saving}",
            "Accept them.",
        )
    source = "past work" if found.outlook is None else "the first sample"
    if plan.audit:
        stage = "a first sample, which sizes the audit" if found.outlook is None else "the audit"
        if found.passed_so_far:
            ahead = (
                f"So far it has passed for {found.passed_so_far:,} of {total}, with at most "
                f"{share} wrong. This round may add to them."
            )
        elif outlook and outlook.if_passed:
            ahead = (
                f"If the audit passes, {source} suggests that about {outlook.if_passed:,} of "
                f"{total} can be accepted with at most {share} wrong.{saving} The audit may also "
                "fail, and then none can."
            )
        elif outlook:
            ahead = f"Going by {source}, hardly any can then be accepted."
        else:
            ahead = "How many can then be accepted is not known yet."
        return Advice(
            f"Label {counted(len(plan.audit), 'audit task')} first",
            f"They are {stage}. {ahead}",
            "Have people label them with their usual care, and ask again.",
        )
    action = "Keep labeling and retraining, or allow more errors with --max-error and --restart."
    if not len(found.pilot):
        why = f"With {total}, an audit would leave hardly any to accept."
        action = "If more tasks are open, import their predictions or use Retrieve Predictions."
    elif len(found.drawn):
        why = "The audit found too many errors even among the surest tasks."
    else:
        why = f"Going by {source}, too few of the {total} are sure enough to pay for an audit."
    return Advice(f"No task can be accepted with at most {share} wrong", why, action)


def _notices(plan: AcceptPlan, unvouched: int) -> list[str]:
    notices = []
    if unvouched:
        notices.append(
            f"Counted as errors: {counted(unvouched, 'audit task')} that nobody can vouch for: "
            "skipped, deleted, no longer predicted as before, or labeled by a flagged labeler. "
            "Another labeler's annotation counts."
        )
    if plan.accept:
        rare = sum(row.audited < FEWEST_TO_SPEAK for row in plan.by_class)
        few = f", and {counted(rare, 'class has', 'classes have')} under {FEWEST_TO_SPEAK} audited"
        notices.append(
            "The bound does not cover a mistake that labelers wave through too. It holds for the "
            f"tasks together, not for each class{few if rare else ''}."
        )
    return notices
