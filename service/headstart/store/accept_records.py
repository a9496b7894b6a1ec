"""What is stored of an audit as JSON. It needs no SQL, so a plan for a file can import it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from headstart.text import Advice

DEFAULT_MAX_ERROR = 0.05

AcceptJob = Literal["plan", "apply", "undo"]


class AcceptedClass(Struct):
    """Tasks whose prediction has the class. The bound is on all of them together, not on these."""

    label: str = field(name="class")
    accepted: int
    audited: int
    errors: int


class AcceptPlan(Struct, kw_only=True):
    state: Literal["audit", "ready", "nothing"]
    words: Advice
    max_error: float
    confidence: float
    seed: int
    open_tasks: int  # with a prediction
    expected: int | None  # tasks to accept if the audit passes, where that can be told
    audit: list[int]  # the tasks that people must label first
    accept: list[int]
    # Of the tasks in `accept`, and of the audit among them:
    versions: list[str] = []
    threshold: float | None = None  # their lowest confidence
    audited: list[int] = []
    errors: list[int] = []
    bound: float | None = None  # on the share that a labeler would have changed: `max_error`
    by_class: list[AcceptedClass] = []
    saved_seconds: float | None = None
    notices: list[str] = []


class AcceptRecord(Struct, kw_only=True):
    """One apply, for a reviewer."""

    project: int
    applied_at: datetime
    plan: AcceptPlan
    finished: bool = False
    tasks: list[int] = []  # that got an annotation
    bound: float | None = None  # for those: the plan's, or higher if some were left alone
    undone_at: datetime | None = None
    kept_at_undo: list[int] = []  # edited since, and so not removed


class AcceptStatus(Struct):
    """Where the newest audit stands."""

    max_error: float = DEFAULT_MAX_ERROR
    words: Advice | None = None  # None before the first plan
    audit: int = 0  # tasks that people must label
    acceptable: int = 0
    applied: bool = False
    running: bool = False
    doing: str | None = None  # how far a job has come, or why it stopped
    by_class: list[AcceptedClass] = []
    notices: list[str] = []


class Audit(Struct, kw_only=True):
    """The small part of an audit, which every report reads."""

    number: int
    max_error: float
    risk: float
    seed: int
    anyway: bool = False  # audit although past work says that it will not pay
    wait: bool = True  # the job writes only while no labeler has a draft in use
    asked: bool = False  # for any label at all
    wanted: list[int] = []
    pilot_errors: list[int] | None = None
    drawn: list[int] = []  # by confidence, and so no sample of the project
    applied_at: float | None = None
    words: Advice | None = None
    acceptable: int = 0
    by_class: list[AcceptedClass] = []
    notices: list[str] = []
    doing: str | None = None  # how far a job has come, or why it stopped
