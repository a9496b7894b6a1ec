"""Finds how many of the surest tasks can be accepted, from a random audit of them.

1. A pilot, drawn from all the tasks, shows how errors go with confidence. That ranks the tasks, and
   chooses how closely to audit them.
2. The ranking is cut into blocks of equal size, and one task of each block is audited.
3. From the top down, each longer stretch is tested in turn, and the first test that fails ends it.

Tests in a fixed sequence need no correction for their number. They are binomial, which is
conservative for one draw from each block (Hoeffding, 1956). They prove `max_error` and no less: the
audit's own errors choose the stretch, so a lower bound from those errors would be unproven.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from headstart.analysis.chance import chances
from headstart.routing.error_model import ErrorModel, fit
from headstart.scoring.arrays import Bools, Floats, Ints

PILOT_SHARE, SMALLEST_PILOT, LARGEST_PILOT = 0.02, 100, 300
BLOCK_SIZES = (3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 33, 50, 75, 110, 170, 250, 400, 1000)
MOST_AUDITED = 3000
SIMULATED = 200
STAY_OPEN = 0.95
DOUBT = 1.2  # the fit's uncertainty is widened by this, since errors need not follow its curve
PAST_DOUBT = 2.0  # more so for past work, which is of other versions and was not drawn at random
EARLY = 0.98  # the first test comes as early as leaves this share of the best result


class State(IntEnum):
    """What is known of a task's prediction."""

    OPEN = 0
    BUSY = 1  # open, but not to be accepted: someone has begun it, say
    RIGHT = 2
    WRONG = 3
    UNVOUCHED = 4  # skipped, deleted or labeled by a flagged labeler; in the audit, an error


class Pool(NamedTuple):
    """The tasks that an audit is about. Only their states may change while it runs."""

    tasks: Ints
    features: Floats
    state: Ints
    # The pilot's errors as first seen. A later edit must not change the design, and so redraw.
    pilot_errors: Sequence[int] | None = None


class AuditForecast(NamedTuple):
    """What simulated audits accepted. A small one tends to accept either most tasks or none."""

    mean: int = 0  # tasks, where an audit that fails counts as 0
    if_passed: int = 0  # the median of those that accepted any


class Design(NamedTuple):
    block: int  # tasks for each one that is audited
    first_test: int  # in blocks, as is the next
    first_round: int
    first_errors: int  # that the first test allows
    outlook: AuditForecast


_NONE = np.zeros(0, np.int64)


class AuditOutcome(NamedTuple):
    """Rows of the pool. While `wanted` has any, nothing is accepted."""

    pilot: Ints
    outlook: AuditForecast | None  # going by the pilot
    wanted: Ints = _NONE
    drawn: Ints = _NONE  # the audit so far, without the pilot
    accepted: Ints = _NONE
    tested: Ints = _NONE  # the audited tasks from among the accepted
    passed_so_far: int = 0  # open tasks, while more are `wanted`


def run_audit(
    pool: Pool, past: ErrorModel | None, max_error: float, seed: int, risk: float
) -> AuditOutcome:
    """Says what people must label next, or else what can be accepted. It stores nothing."""
    if len(pool.tasks) < 2 * SMALLEST_PILOT:
        return AuditOutcome(_NONE, AuditForecast())
    waiting = pool.state <= State.BUSY
    pilot, rest = np.split(np.argsort(chances(pool.tasks, 2 * seed)), [_pilot_size(pool.features)])
    if pool.pilot_errors is None and waiting[pilot].any():
        return AuditOutcome(pilot, None, wanted=pilot[waiting[pilot]])

    wrong = pool.state[pilot] != State.RIGHT
    if pool.pilot_errors is not None:
        wrong = np.isin(pool.tasks[pilot], pool.pilot_errors)
    model = fit(pool.features[pilot], wrong, past and _doubted(past))
    rest = rest[np.argsort(pool.tasks[rest])]  # ties must not go by the draw
    ranked = rest[np.argsort(model.chance(pool.features[rest]), kind="stable")]
    design = best_design(model, pool.features[ranked], max_error, risk)
    if not design.outlook.mean:
        return AuditOutcome(pilot, AuditForecast())

    count = min(len(ranked) // design.block, MOST_AUDITED)
    blocks = ranked[: count * design.block].reshape(count, design.block)
    audit = blocks[np.arange(count), chances(pool.tasks[blocks], 2 * seed + 1).argmin(axis=1)]
    known = _first(waiting[audit])
    counts = _Counts.of(pool.state[blocks[:known]], pool.state[audit[:known]])
    failed, first_test = counts.test(design, max_error, risk)
    end, asked = _first(failed), design.first_round
    while asked <= end and asked < count:  # every test so far has passed: there is another round
        asked += asked // 2 + 1
    found = AuditOutcome(pilot, design.outlook, drawn=audit[:asked])
    passed = end if end >= first_test else 0
    top = blocks[:passed].ravel()
    accepted = top[pool.state[top] == State.OPEN]
    if end == known < count:
        return found._replace(wanted=found.drawn[waiting[found.drawn]], passed_so_far=len(accepted))
    return found._replace(accepted=accepted, tested=audit[:passed])


def forecast(past: ErrorModel, features: Floats, max_error: float, risk: float) -> AuditForecast:
    """Estimates from past work alone how many of these tasks an audit would let one accept."""
    ranked = features[np.argsort(past.chance(features), kind="stable")]
    mean, if_passed = best_design(_doubted(past), ranked, max_error, risk).outlook
    left = max(1 - _pilot_size(features) / len(features), 0)
    return AuditForecast(int(mean * left), int(if_passed * left))


def _pilot_size(features: Floats) -> int:
    return int(np.clip(PILOT_SHARE * len(features), SMALLEST_PILOT, LARGEST_PILOT))


def _doubted(past: ErrorModel) -> ErrorModel:
    return past._replace(covariance=past.covariance * PAST_DOUBT**2)


def _first(marks: Bools) -> int:
    """Finds the first mark, or the length if there is none."""
    return int(np.append(marks, True).argmax())


class _Counts(NamedTuple):
    """The tasks in the first block, in the first two, and so on."""

    audited: Ints
    audited_wrong: Ints
    tasks: Ints
    open: Ints
    known_wrong: Ints

    @classmethod
    def of(cls, blocks: Ints, audit: Ints) -> "_Counts":
        audited = np.arange(1, len(audit) + 1)
        wrong = (blocks == State.WRONG).sum(axis=1) + (audit == State.UNVOUCHED)
        return cls(
            audited=audited,
            audited_wrong=(audit != State.RIGHT).cumsum(),
            tasks=audited * blocks.shape[1],
            open=(blocks == State.OPEN).sum(axis=1).cumsum(),
            known_wrong=wrong.cumsum(),
        )

    def chance_if_over(self, share: float) -> Floats:
        """The chance of so few audited errors, if over `share` of the open tasks were wrong."""
        wrong = self.known_wrong + np.floor(share * self.open + 1e-9) + 1
        return binomial_cdf(self.audited_wrong, self.audited, wrong / self.tasks)

    def test(self, design: Design, max_error: float, risk: float) -> tuple[Bools, int]:
        """Marks the stretches that end the audit, and finds the shortest that may be accepted.

        Tasks that are no longer open make a test harder. So the first one waits for a stretch that
        allows the errors which it was designed for. That does not depend on the audit's errors.
        """
        first, errors = design.first_test - 1, np.full_like(self.audited, design.first_errors)
        others = self.known_wrong - self.audited_wrong
        designed = self._replace(audited_wrong=errors, known_wrong=others + errors)
        start = first + _first(designed.chance_if_over(max_error)[first:] <= risk)
        failed = self.chance_if_over(max_error) > risk
        failed[:start] = self.audited_wrong[:start] > design.first_errors
        failed[:first] = False
        return failed, start + 1


def binomial_cdf(most: Ints, trials: Ints, chance: Floats) -> Floats:
    """Sums the chances of 0 to `most` successes, for each row."""
    k = np.arange(most.max(initial=0) + 1)
    n, p = trials[:, None], chance[:, None].clip(1e-12, 1 - 1e-12)
    log_factorial = np.append(
        0, np.log(np.arange(1, max(trials.max(initial=0), len(k)) + 1)).cumsum()
    )
    ways = log_factorial[n] - log_factorial[k] - log_factorial[np.maximum(n - k, 0)]
    terms = np.exp(
        ways + k * np.log(p) + (n - k) * np.log1p(-p),
        where=k <= most[:, None],
        out=np.zeros(ways.shape),
    )
    return np.asarray(terms.sum(axis=1))


def best_design(model: ErrorModel, ranked: Floats, max_error: float, risk: float) -> Design:
    """Simulates audits of ranked tasks, and picks the one that leaves the most to accept."""
    best, longest = (
        Design(0, 0, 0, 0, AuditForecast()),
        min(len(ranked) // BLOCK_SIZES[0], MOST_AUDITED),
    )
    luck = np.random.default_rng(0).logistic(size=(SIMULATED, longest))
    for block in reversed(BLOCK_SIZES):
        n = np.arange(1, min(len(ranked) // block, MOST_AUDITED) + 1, dtype=np.int32)
        if len(n) * (block - 1) <= best.outlook.mean:
            continue
        allowed = _errors_allowed(len(n), block, max_error, risk)
        log_odds = model.plausible_log_odds(ranked[n * block - 1 - block // 2], SIMULATED, DOUBT)
        failed = (luck[:, : len(n)] < log_odds).cumsum(axis=1, dtype=np.int32) > allowed
        # For a first test at each block: the blocks before the next test that fails.
        ends = np.minimum.accumulate(np.where(failed, n - 1, len(n))[:, ::-1], axis=1)[:, ::-1]
        ends[failed] = 0
        means = ends.mean(axis=0)
        first = int((means >= EARLY * means.max()).argmax())
        if (mean := int(means[first] * (block - 1))) > best.outlook.mean:
            asked = max(int(np.quantile(ends[:, first], 0.8)), first) + 1
            passed = ends[ends[:, first] > 0, first] * (block - 1)
            outlook = AuditForecast(mean, int(np.median(passed)))
            best = Design(block, first + 1, asked, int(allowed[first]), outlook)
    return best


def _errors_allowed(blocks: int, block: int, max_error: float, risk: float) -> Ints:
    """Finds the most errors with which each test passes, or -1, if a few tasks are not open."""
    errors = np.arange(int(blocks * max_error) + 1)
    # For each number of errors, a bisection finds the shortest stretch that passes.
    fails, passes = errors, np.full_like(errors, blocks + 1)
    while (passes - fails > 1).any():
        audited = (fails + passes + 1) // 2
        open_tasks = (audited * (block - 1) * STAY_OPEN).astype(np.int64)
        counts = _Counts(audited, errors, audited * block, open_tasks, errors)
        passed = counts.chance_if_over(max_error) <= risk
        fails, passes = np.where(passed, fails, audited), np.where(passed, audited, passes)
    return np.searchsorted(np.maximum.accumulate(passes), np.arange(blocks) + 1, "right") - 1
