"""What is stored of an eval set as JSON. It needs no SQL, so a report on a file can import it."""

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

Reason = Literal[
    "needs_review",
    "skipped",
    "prediction",
    "unreadable",
    "missing_region",
    "other_class",
    "low_overlap",
    "keypoint_apart",
    "boundary_apart",
    "other_value",
]


class EvalSet(Struct, kw_only=True):
    number: int  # counts a project's sets from 1
    state: Literal["labeling", "frozen", "archived"] = "labeling"
    frames: int
    episodes: int | None = None
    episode_field: str | None = None
    seed: int
    labelers: int = 2
    min_iou: float = 0.7
    model_had_run: bool = False  # before the sample was drawn
    dropped: int = 0  # frames that were deleted from the eval project before the freeze
    eval_project: int | None = None
    eval_project_identity: str | None = None  # when Label Studio created it; ids can be reused
    created_at: datetime
    frozen_at: datetime | None = None
    archived_at: datetime | None = None
    sha256: str | None = None


class LabelProblem(Struct):
    reason: Reason
    text: str


class Labeling(Struct):
    annotation: int
    labeler: int | None
    name: str | None = None


class UnsettledTask(Struct):
    """A task of the eval project that stands in the way of the freeze."""

    task: int
    url: str | None
    annotations: list[Labeling]
    problems: list[LabelProblem]

    @property
    def can_be_decided(self) -> bool:
        return can_be_decided(self.problems)


def can_be_decided(problems: list[LabelProblem]) -> bool:
    """Tells whether choosing an annotation settles these, or the task must be labeled anew."""
    return not any(one.reason in ("prediction", "unreadable") for one in problems)


class Resolved(Struct):
    decided: int
    open: list[UnsettledTask]  # those of the tasks in question that no decision can settle


class LabelingStatus(Struct, kw_only=True):
    """The eval project as last seen."""

    settled: int = 0
    unlabeled: int = 0
    open: list[UnsettledTask] = []
    deleted: int = 0
    added: int = 0
    edited: list[int] = []  # tasks whose labels changed after the freeze
    error: str | None = None


Origin = Literal["backend", "file"]


# Whether the project's own backend made a score, or another in its place. It is unknown for older
# scores. None where only the version's name can tell, as for a file.
BackendOwner = Literal["own", "other", "unknown"] | None


class StoredScore(NamedTuple):
    """A row of the scores, without the scores themselves."""

    id: int
    version: str
    source: Origin
    backend: BackendOwner
    scored_at: float
