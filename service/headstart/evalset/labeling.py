"""Follows the eval project until the labelers agree, and freezes their labels."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import combinations
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headstart.core.service import Service
from headstart.errors import InputError, UnavailableError
from headstart.evalset import agreement, sets
from headstart.evalset.creating import eval_project_tasks, still_in_training, verify_copy
from headstart.evalset.status import project_link
from headstart.labelstudio import reads
from headstart.labelstudio.attaching import attached_backends
from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.copying import Submitted, WholeTask
from headstart.labelstudio.tasks import User
from headstart.metrics.artifact import Contents, SetFrame, digest
from headstart.progress import Progress, silent
from headstart.scoring.results import Unreadable
from headstart.store import evalsets
from headstart.store.eval_records import EvalSet, Labeling, LabelingStatus, LabelProblem, OpenTask
from headstart.store.evalsets import StoredSet


class Resolution(Struct):
    annotation: int
    reviewer: int | None
    labels_digest: str  # a later edit opens the task again


class CheckedTask(NamedTuple):
    frame: SetFrame
    task: WholeTask
    problems: list[LabelProblem]
    truth: Submitted | None = None
    reviewer: int | None = None


def refresh(service: Service, project_id: int) -> LabelingStatus:
    """Looks at the eval project now, and stores what it shows."""
    with sets.changing(service, project_id):
        stored = sets.find_set(service, project_id)
        try:
            return _check_project(service, stored, sets.contents_of(service, stored))[0]
        except UnavailableError as error:
            sets.save(service, stored, progress=replace(stored.progress, error=str(error)))
            raise


def resolve(
    service: Service, project_id: int, keep: Mapping[int, int | None] | None, reviewer: str | None
) -> int:
    """Records a person's decision on each task: which annotation is right, if there are several.
    With no tasks named, the person has reviewed all that have one annotation by someone else."""
    with sets.changing(service, project_id):
        stored = _unfrozen(service, project_id)
        contents = sets.contents_of(service, stored)
        checked = {one.task.id: one for one in _check_project(service, stored, contents)[1]}
        reviewer_id = _user_id(service.label_studio, reviewer)
        if keep is None:
            keep = {task: None for task, one in checked.items() if _awaits_review(one, reviewer_id)}
        if stray := keep.keys() - checked.keys():
            raise InputError(f"Task {min(stray)} is not in the eval project's set.")
        decided = {
            checked[task].frame.source_task: _decide(checked[task].task, annotation, reviewer_id)
            for task, annotation in keep.items()
        }
        with service.database.write() as connection:
            evalsets.resolve(connection, stored, decided)
        _check_project(service, stored, contents)
    return len(decided)


def freeze(service: Service, project_id: int, progress: Progress = silent) -> StoredSet:
    """Freezes the set unless a task is unsettled, and returns it as it then is."""
    with sets.changing(service, project_id):
        stored = _unfrozen(service, project_id)
        contents, info = sets.contents_of(service, stored), stored.info
        _, checked = _check_project(service, stored, contents)
        if attached_backends(service.label_studio, info.eval_project or 0):
            raise InputError(
                f"The eval project, {info.eval_project}, has an ML backend. Remove it under "
                "Settings, Model: its labels must be made from scratch and never trained on."
            )
        if not checked:
            raise InputError(
                "Every task of the eval set was deleted. Draw a new one with --replace."
            )
        if all(one.truth for one in checked):
            verify_copy(service, info, [one.frame for one in checked], progress)
            store_frozen(service, stored, replace(contents, frames=list(map(_labeled, checked))))
    return sets.find_set(service, project_id)


def store_frozen(service: Service, stored: StoredSet, contents: Contents) -> None:
    contents, frames = replace(contents, frozen_at=datetime.now(UTC)), contents.frames
    info = replace(
        stored.info,
        state="frozen",
        frozen_at=contents.frozen_at,
        sha256=digest(contents),
        frames=len(frames),
        episodes=stored.info.episodes and len({frame.episode for frame in frames}),
        dropped=stored.info.frames - len(frames),
    )
    progress = LabelingStatus(settled=len(frames))
    sets.save(service, stored, info=info, contents=contents, progress=progress, due_at=0)


def _unfrozen(service: Service, project_id: int) -> StoredSet:
    stored = sets.find_set(service, project_id)
    if stored.info.frozen_at:
        raise InputError(
            f"The eval set of project {project_id} is frozen, and never changes. "
            f"`headstart eval create {project_id} --replace` draws a new one."
        )
    return stored


def _check_project(
    service: Service, stored: StoredSet, contents: Contents
) -> tuple[LabelingStatus, list[CheckedTask]]:
    api, info, frames = service.label_studio, stored.info, contents.frames
    sources = {task.id: task for task in still_in_training(service, stored, frames)}
    tasks = eval_project_tasks(api, info, [frame.task for frame in frames])
    progress = LabelingStatus(
        added=reads.newest_change(api, info.eval_project or 0).total - len(tasks)
    )
    checked: list[CheckedTask] = []
    if info.frozen_at:
        progress.settled = len(frames)
        progress.edited = [f.task for f in frames if _digest(tasks.get(f.task)) != f.labels_digest]
    else:
        with service.database.read() as connection:
            saved = evalsets.resolutions(connection, stored)
        decided = {task: msgspec.json.decode(body, type=Resolution) for task, body in saved.items()}
        checked = [
            _check_task(
                f, tasks[f.task], sources.get(f.source_task), decided.get(f.source_task), info
            )
            for f in frames
            if f.task in tasks
        ]
        link = project_link(service, info.eval_project)
        progress.open = [_open_task(one, link) for one in checked if one.problems]
        progress.settled = sum(one.truth is not None for one in checked)
        progress.unlabeled = len(checked) - progress.settled - len(progress.open)
        progress.deleted = len(frames) - len(checked)
    sets.save(service, stored, progress=progress)
    return progress, checked


def _check_task(
    frame: SetFrame,
    task: WholeTask,
    source: WholeTask | None,
    decided: Resolution | None,
    info: EvalSet,
) -> CheckedTask:
    finished = task.finished
    try:
        if signs := list(agreement.prediction_signs(task, source)):
            return CheckedTask(frame, task, signs)
        # Against itself too, so that a broken region of a lone annotation shows now.
        pairs = list(combinations(finished, 2)) or [(one, one) for one in finished]
        problems = [p for a, b in pairs for p in agreement.differences(a, b, info.min_iou)]
    except (Unreadable, msgspec.ValidationError) as error:
        return CheckedTask(
            frame, task, [LabelProblem("unreadable", f"A region cannot be read: {error}.")]
        )
    if decided and decided.labels_digest == _digest(task):
        kept = next(one for one in finished if one.id == decided.annotation)
        return CheckedTask(frame, task, [], kept, decided.reviewer)
    if problems or len(finished) < info.labelers:
        return CheckedTask(frame, task, problems)
    first = finished[0]
    if any(agreement.are_independent(a, b) for a, b in pairs):
        return CheckedTask(frame, task, [], first)
    if len(finished) == 1 and first.updated_by not in (None, first.completed_by):
        return CheckedTask(frame, task, [], first, first.updated_by)
    text = "Only one person has labeled it from scratch. A second must review it."
    return CheckedTask(frame, task, [LabelProblem("needs_review", text)])


def _awaits_review(checked: CheckedTask, reviewer: int | None) -> bool:
    """Whether the task is unsettled and has one annotation, by someone other than the reviewer."""
    annotations = checked.task.finished
    return not checked.truth and len(annotations) == 1 and annotations[0].completed_by != reviewer


def _decide(task: WholeTask, annotation: int | None, person: int | None) -> bytes:
    finished = task.finished
    fitting = [one for one in finished if annotation in (None, one.id)]
    if len(fitting) != 1:
        ids = ", ".join(str(one.id) for one in finished) or "none yet"
        raise InputError(f"Name one annotation of task {task.id} with --keep. It has: {ids}.")
    if {one.completed_by for one in finished} == {person}:
        raise InputError(
            f"Task {task.id} needs a second person: its labeler cannot review it. Name the "
            "reviewer with --reviewer."
        )
    return msgspec.json.encode(Resolution(fitting[0].id, person, _digest(task)))


def _user_id(api: LabelStudio, named: str | None) -> int | None:
    """Finds a user by e-mail address or id. The default is the owner of the token."""
    if named is None:
        return api.get("api/current-user/whoami", User).id
    for user in api.get("api/users/", list[User]):
        if named.strip().casefold() in (str(user.id), (user.email or "").casefold()):
            return user.id
    raise InputError(f"Label Studio has no user “{named}”. Give an e-mail address or an id.")


def _digest(task: WholeTask | None) -> str:
    return digest(task and [(one.id, one.result) for one in task.finished])


def _open_task(one: CheckedTask, link: str | None) -> OpenTask:
    task = one.task
    annotations = [Labeling(a.id, a.completed_by) for a in task.finished]
    return OpenTask(task.id, link and f"{link}/data?task={task.id}", annotations, one.problems)


def _labeled(one: CheckedTask) -> SetFrame:
    assert one.truth
    return replace(
        one.frame,
        result=one.truth.result or [],
        labelers=sorted({a.completed_by for a in one.task.finished if a.completed_by}),
        reviewer=one.reviewer,
        labels_digest=_digest(one.task),
    )
