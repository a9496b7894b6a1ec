"""Plans, applies and undoes an accept in a connected project.

Each is a job that is stored before it runs. The command line runs it at once, and the service
takes up one that the API asked for, or that a killed process left.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from headstart.core.backend import route_of
from headstart.core.service import Service
from headstart.core.tabs import Tabs, show_tasks
from headstart.errors import HeadstartError, InputError, NotFoundError
from headstart.gateway.relay import REFRESH_SECONDS
from headstart.progress import Progress, silent
from headstart.routing.accept_plan import RISK, Terms, check_max_error, make_plan
from headstart.routing.applying import Applier, describe_record
from headstart.routing.audit import State
from headstart.routing.holding import Held, ProjectTasks
from headstart.store import audits
from headstart.store.accept_records import (
    DEFAULT_MAX_ERROR,
    AcceptJob,
    AcceptPlan,
    AcceptRecord,
    AcceptStatus,
    Audit,
)

MOST_LABELERS = 20
MOST_CLASSES = 100  # on the page
# Audits that are begun again until one passes share the 5%: this, then half of what is left.
FIRST_RISK = 0.04

T = TypeVar("T")


class JobRequest(NamedTuple):
    job: AcceptJob
    max_error: float | None = None
    restart: bool = False  # plan a new audit, whatever past work suggests
    wait: bool = True  # for a pause in the labelers' drafts
    seed: int | None = None  # of a new audit; random unless it is given


def audit_tasks(service: Service, project_id: int) -> list[int]:
    """Lists the tasks that the running audit last asked for."""
    return [task for audit in audits_of(service, project_id)[-1:] for task in audit.wanted]


def audits_of(service: Service, project_id: int) -> list[Audit]:
    with service.database.read() as connection:
        return audits.every(connection, project_id)


def status_of(service: Service, project_id: int) -> AcceptStatus:
    running, found = project_id in waiting_projects(service), audits_of(service, project_id)
    if not found:
        return AcceptStatus()
    audit = found[-1]
    return AcceptStatus(
        max_error=audit.max_error,
        words=audit.words,
        audit=len(audit.wanted),
        acceptable=audit.acceptable,
        applied=bool(audit.applied_at),
        running=running,
        doing=audit.doing,
        by_class=audit.by_class,
        notices=audit.notices,
    )


def audit_tab(service: Service, project_id: int, labelers: int = 1) -> Tabs:
    if not 1 <= labelers <= MOST_LABELERS:
        raise InputError(f"labelers must be from 1 to {MOST_LABELERS}.")
    wanted, nothing = audit_tasks(service, project_id), "No audit task is open"
    return show_tasks(service, project_id, "Audit", wanted, labelers=labelers, if_empty=nothing)


def plan_of(service: Service, project_id: int) -> AcceptPlan:
    """Returns the newest audit's plan, as of the last look."""
    found = audits_of(service, project_id)[-1:]
    if found and (plan := _part(service, project_id, found[0].number, "plan", AcceptPlan)):
        return plan
    raise NotFoundError(f"Project {project_id} has no plan. Run `headstart accept {project_id}`.")


def records_of(service: Service, project_id: int) -> list[AcceptRecord]:
    numbers = [audit.number for audit in audits_of(service, project_id)]
    found = (_part(service, project_id, number, "record", list[AcceptRecord]) for number in numbers)
    return [record for records in found for record in records or ()]


def ask(service: Service, project_id: int, request: JobRequest) -> None:
    """Stores a job for the service to run."""
    with _turn(service, project_id):
        _store_job(service, project_id, request)


def run_now(
    service: Service, project_id: int, request: JobRequest, progress: Progress = silent
) -> Audit:
    """Stores a job and runs it here. Returns its audit."""
    with _turn(service, project_id):
        audit = _store_job(service, project_id, request)
        _Job(service, project_id, audit, progress).run(request.job)
    return audit


def run_stored(service: Service, project_id: int) -> None:
    """Runs the project's stored job, unless another process does. Its audit tells of a failure."""
    with service.database.lock(_lock(project_id)) as ours:
        with service.database.read() as connection:
            number, job = audits.jobs(connection).get(project_id, (0, None))
        if ours and job:
            audit = next(one for one in audits_of(service, project_id) if one.number == number)
            with suppress(HeadstartError):
                _Job(service, project_id, audit, silent).run(job)


@contextmanager
def _turn(service: Service, project_id: int) -> Iterator[None]:
    """Holds the project's lock. With no job stored, another process can have it only briefly."""
    service.project(project_id)
    no_job = project_id not in waiting_projects(service)
    with service.database.lock(_lock(project_id), wait=no_job) as ours:
        if not ours:
            raise InputError(f"An accept is running in project {project_id}. Wait for it to end.")
        yield


def _store_job(service: Service, project_id: int, request: JobRequest) -> Audit:
    """Finds or begins the audit that a job is for, and stores the two."""
    job, max_error, restart = request.job, request.max_error, request.restart
    if restart and job != "plan":
        raise InputError("A new audit can only be planned. Ask for that first.")
    found = audits_of(service, project_id)
    last, fresh = found[-1] if found else None, dict[str, None]()
    if job == "undo":
        audit = next((audit for audit in reversed(found) if audit.applied_at), None)
    elif job == "plan" and (restart or not (last and last.asked)):
        if last and last.applied_at and last.acceptable:
            raise InputError("The last accept is not finished. Apply it again, or undo it.")
        if last and not last.asked:  # it cost nothing, so today's predictions take its place
            max_error, found = last.max_error if max_error is None else max_error, found[:-1]
        audit = _new_audit(found, max_error, request.seed, anyway=restart)
        fresh = {"held": None, "plan": None}
    else:
        audit = last
    if audit is None:
        lacks = "nothing to undo" if job == "undo" else "no audit yet"
        raise InputError(f"Project {project_id} has {lacks}. Run `headstart accept {project_id}`.")
    if max_error not in (None, audit.max_error):
        raise InputError(
            f"The audit is for a max_error of {audit.max_error:g}. --restart begins another."
        )
    audit.doing, audit.wait = "Waiting to start.", request.wait
    with service.database.write() as connection:
        for other in found:  # a job that a killed process left must not run after this one
            audits.save(connection, project_id, other, job=None)
        audits.save(connection, project_id, audit, job=job, **fresh)
    return audit


def waiting_projects(service: Service) -> list[int]:
    with service.database.read() as connection:
        return list(audits.jobs(connection))


class _Job:
    def __init__(self, service: Service, project_id: int, audit: Audit, shown: Progress) -> None:
        self._service, self._id, self._audit, self._shown = service, project_id, audit, shown
        self._noted_at = 0.0
        self._tasks = ProjectTasks(service, project_id, self._progress)

    def save(self, **columns: object) -> None:
        with self._service.database.write() as connection:
            audits.save(connection, self._id, self._audit, **columns)

    def run(self, job: AcceptJob) -> None:
        try:
            {"plan": self.plan, "apply": self.apply, "undo": self.undo}[job]()
            self._audit.doing = None
        except BaseException as error:
            self._audit.doing = f"It stopped. {error if isinstance(error, HeadstartError) else ''}"
            raise
        finally:
            self.save(job=None)

    def plan(self) -> None:
        if not self._audit.applied_at:
            self._replan(self._held(), every_task=False)

    def apply(self) -> None:
        held, audit, records = self._held(), self._audit, self._records()
        if not audit.applied_at:
            plan = self._replan(held, every_task=True)
            if not plan.accept:
                raise InputError(f"Nothing was accepted. {plan.words.title}.")
            now = datetime.now(UTC)
            records.append(AcceptRecord(project=self._id, applied_at=now, plan=plan))
            audit.applied_at = now.timestamp()
            self._save_records(records)
        if not records[-1].finished:
            try:
                self._applier(records[-1], held).apply(self._tasks)
                audit.acceptable = 0
            finally:
                self._save_records(records)

    def undo(self) -> None:
        records = self._records()
        self._applier(records[-1], self._held()).undo()
        self._audit.applied_at, self._audit.acceptable = None, 0
        self._save_records(records)

    def _applier(self, record: AcceptRecord, held: Held) -> Applier:
        if route_of(self._service, self._id):
            time.sleep(3 * REFRESH_SECONDS)  # until the gateway knows of the job
        return Applier(self._service, record, held, self._progress, wait=self._audit.wait)

    def _replan(self, held: Held, *, every_task: bool) -> AcceptPlan:
        audit = self._audit
        pool = self._tasks.pool(held, audit.pilot_errors)
        terms = Terms(audit.max_error, audit.seed, audit.risk, audit.anyway)
        looked = pool.state != State.OPEN
        versions, classes = [t.version for t in held.tasks], [t.classes for t in held.tasks]
        while True:  # until Label Studio has been asked about every task that the plan rests on
            plan, found = make_plan(
                pool, held.past_model, terms, versions, classes, self._tasks.seconds_each
            )
            rows = np.append(found.wanted, found.accepted if every_task else found.accepted[:0])
            if not len(rows := rows[~looked[rows]]):
                break
            looked[rows] = True
            if plan.audit:
                self._tasks.look(held, pool, rows.tolist())
            else:
                free = {one.task for one in self._tasks.free([held.tasks[row] for row in rows])}
                pool.state[rows[~np.isin(pool.tasks[rows], list(free))]] = State.BUSY
        if audit.pilot_errors is None and found.outlook is not None:
            wrong = found.pilot[pool.state[found.pilot] != State.RIGHT]
            audit.pilot_errors = pool.tasks[wrong].tolist()
        audit.asked |= bool(plan.audit or plan.accept)
        audit.wanted, audit.drawn = plan.audit, pool.tasks[found.drawn].tolist()
        audit.words, audit.acceptable = plan.words, len(plan.accept)
        audit.by_class, audit.notices = plan.by_class[:MOST_CLASSES], plan.notices
        self.save(plan=msgspec.json.encode(plan))
        return plan

    def _held(self) -> Held:
        if not (held := self._stored("held", Held)):
            held = self._tasks.hold()
            self.save(held=msgspec.json.encode(held))
        return held

    def _records(self) -> list[AcceptRecord]:
        return self._stored("record", list[AcceptRecord]) or []

    def _save_records(self, records: list[AcceptRecord]) -> None:
        self._audit.words = describe_record(records[-1])
        self.save(record=msgspec.json.encode(records))

    def _stored(self, name: audits.AuditPart, type_: type[T]) -> T | None:
        return _part(self._service, self._id, self._audit.number, name, type_)

    def _progress(self, step: str, done: int, total: int | None) -> None:
        self._shown(step, done, total)
        if time.monotonic() > self._noted_at + 2:
            self._audit.doing = f"{step}: {done:,} of {total or done:,}."
            self._noted_at = time.monotonic()
            self.save()


def _new_audit(
    earlier: list[Audit], max_error: float | None, seed: int | None = None, *, anyway: bool
) -> Audit:
    if max_error is None:
        max_error = earlier[-1].max_error if earlier else DEFAULT_MAX_ERROR
    check_max_error(max_error)
    tries = 0
    for audit in earlier:
        tries = 0 if audit.applied_at else tries + bool(audit.drawn)
    risk = (RISK - FIRST_RISK) / 2**tries if tries else FIRST_RISK
    number, seed = len(earlier) + 1, secrets.randbits(31) if seed is None else seed
    return Audit(number=number, max_error=max_error, risk=risk, seed=seed, anyway=anyway)


def _part(
    service: Service, project_id: int, number: int, name: audits.AuditPart, type_: type[T]
) -> T | None:
    with service.database.read() as connection:
        body = audits.part(connection, project_id, number, name)
    return msgspec.json.decode(body, type=type_) if body else None


def _lock(project_id: int) -> str:
    return f"accept-{project_id}"
