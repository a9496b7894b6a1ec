"""Decides whether a task of the eval project is settled, and which annotation is its truth."""

from itertools import combinations
from typing import NamedTuple

import msgspec
from msgspec import Struct

from headstart.errors import Unreadable
from headstart.evalset import agreement
from headstart.labelstudio.copying import Submitted, WholeTask
from headstart.metrics.artifact import SetFrame, digest
from headstart.store.eval_records import EvalSet, LabelProblem, can_be_decided


class Resolution(Struct):
    """A person's decision on a task."""

    annotation: int
    reviewer: int | None
    labels_digest: str  # a later edit opens the task again


class CheckedTask(NamedTuple):
    """With neither a problem nor a truth, it waits for labelers."""

    frame: SetFrame
    task: WholeTask
    problems: list[LabelProblem]
    truth: Submitted | None = None
    reviewer: int | None = None

    @property
    def can_be_decided(self) -> bool:
        return can_be_decided(self.problems)


def check_task(
    frame: SetFrame,
    task: WholeTask,
    source: WholeTask | None,
    decided: Resolution | None,
    info: EvalSet,
) -> CheckedTask:
    """Judges a task's labels. `source` is the same task in the training project, if it is still
    there."""
    standing = [one for one in task.finished if not one.rejected]
    try:
        if signs := list(agreement.prediction_signs(task, source)):
            return CheckedTask(frame, task, signs)
        # Against itself too, so that a broken region of a lone annotation shows now.
        pairs = list(combinations(standing, 2)) or [(one, one) for one in standing]
        problems = [p for a, b in pairs for p in agreement.differences(a, b, info.min_iou)]
    except (Unreadable, msgspec.ValidationError) as error:
        problem = LabelProblem("unreadable", f"A region cannot be read: {error}.")
        return CheckedTask(frame, task, [problem])
    if decided and decided.labels_digest == labels_digest(task):
        kept = next(one for one in task.finished if one.id == decided.annotation)
        return CheckedTask(frame, task, [], kept, decided.reviewer)
    reviewed = [one for one in standing if one.reviewer]
    if len(task.finished) < info.labelers:
        return CheckedTask(frame, task, _skips(task))
    if reviewed and (len(reviewed) == 1 or not problems):
        return CheckedTask(frame, task, [], reviewed[0], reviewed[0].reviewer)
    if problems:
        return CheckedTask(frame, task, problems)
    if any(agreement.are_independent(a, b) for a, b in pairs):
        return CheckedTask(frame, task, [], standing[0])
    if len(standing) == 1 and standing[0].updated_by not in (None, standing[0].author):
        return CheckedTask(frame, task, [], standing[0], standing[0].updated_by)
    text = "Only one person has labeled it from scratch. A second must review it."
    if not standing:
        text = "A reviewer rejected every annotation. Delete them, and label the task anew."
    return CheckedTask(frame, task, [LabelProblem("needs_review", text)])


def labels_digest(task: WholeTask | None) -> str:
    return digest(task and [(one.id, one.result) for one in task.finished])


def _skips(task: WholeTask) -> list[LabelProblem]:
    """Lists the skips, which block a task. Label Studio never offers a task again to someone who
    skipped it."""
    return [
        LabelProblem(
            "skipped",
            f"A labeler skipped it, and will not be offered it again. Delete the skip (annotation "
            f"{one.id}), have someone else label it, or delete the task.",
        )
        for one in task.annotations
        if one.was_cancelled
    ]
