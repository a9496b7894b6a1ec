"""Follows the eval project until the labelers agree, and freezes their labels."""

from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from headstart.core.service import Service
from headstart.errors import InputError, UnavailableError
from headstart.evalset import sets
from headstart.evalset.creating import eval_project_tasks, verify_copy
from headstart.evalset.holding_out import shows
from headstart.evalset.settling import CheckedTask, Resolution, check_task, labels_digest
from headstart.evalset.status import project_link
from headstart.labelstudio import copying, reads
from headstart.labelstudio.attaching import attached_backends
from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.copying import WholeTask
from headstart.labelstudio.tasks import User
from headstart.metrics.artifact import Contents, SetFrame, digest
from headstart.progress import Progress, silent
from headstart.store import evalsets
from headstart.store.eval_records import Labeling, LabelingStatus, Resolved, UnsettledTask
from headstart.store.evalsets import StoredSet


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
    service: Service,
    project_id: int,
    keep: Mapping[int, int | None] | None,
    reviewer: str | None,
    seen_digest: str | None = None,
) -> Resolved:
    """Records a person's decision on each task: which annotation is right, if there are several.

    With no tasks named, the person has reviewed all that have one annotation by someone else.
    With `seen_digest`, labels that have changed since the person saw them are refused.
    """
    with sets.changing(service, project_id):
        stored = unfrozen_set(service, project_id)
        contents = sets.contents_of(service, stored)
        status, tasks = _check_project(service, stored, contents)
        checked = {one.task.id: one for one in tasks}
        reviewer_id = _user_id(service.label_studio.patient, reviewer)
        if keep is None:
            keep = {task: None for task, one in checked.items() if _awaits_review(one, reviewer_id)}
        if stray := keep.keys() - checked.keys():
            raise InputError(f"Task {min(stray)} is not in the eval project's set.")
        if seen_digest and any(labels_digest(checked[t].task) != seen_digest for t in keep):
            raise InputError("The labels have changed in Label Studio. Look at them again.")
        decided = {
            checked[task].frame.source_task: _decide(checked[task].task, annotation, reviewer_id)
            for task, annotation in keep.items()
            if checked[task].can_be_decided
        }
        with service.database.write() as connection:
            evalsets.resolve(connection, stored, decided)
        settled = {task for task in keep if checked[task].can_be_decided}
        waiting = sum(not (checked[task].truth or checked[task].problems) for task in settled)
        status.settled += sum(not checked[task].truth for task in settled)
        status.unlabeled -= waiting
        status.open = [one for one in status.open if one.task not in settled]
        sets.save(service, stored, progress=status)
    return Resolved(len(decided), [one for one in status.open if one.task in keep])


def freeze(service: Service, project_id: int, progress: Progress = silent) -> StoredSet:
    """Freezes the set unless a task is unsettled, and returns it as it then is."""
    with sets.changing(service, project_id):
        stored = unfrozen_set(service, project_id)
        contents, info = sets.contents_of(service, stored), stored.info
        api, (_, checked) = service.label_studio.patient, _check_project(service, stored, contents)
        if attached_backends(api, info.eval_project or 0):
            raise InputError(
                f"The eval project, {info.eval_project}, has an ML backend. Remove it under "
                "Settings, Model: its labels must be made from scratch and never trained on."
            )
        if not checked:
            raise InputError(
                "Every task of the eval set was deleted. Draw a new one with --replace."
            )
        if all(one.truth for one in checked):
            kept = {one.frame.task for one in checked}
            for frame in contents.frames:
                if frame.task not in kept and not copying.is_deleted(api, frame.task):
                    raise UnavailableError(
                        f"Label Studio has task {frame.task}, but left it out. Try again."
                    )
            verify_copy(service, info, [one.frame for one in checked], progress)
            store_frozen(service, stored, replace(contents, frames=list(map(_labeled, checked))))
    return sets.find_set(service, project_id)


def store_frozen(service: Service, stored: StoredSet, contents: Contents) -> None:
    """Stores the frozen labels. Frames that were deleted from the set may be trained on again."""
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
    with service.database.write() as connection:
        evalsets.update(
            connection, stored, info=info, contents=contents, progress=progress, due_at=0
        )
        held = evalsets.held_out_tasks(connection, stored.project_id)
        evalsets.left_training(connection, stored, held - {frame.source_task for frame in frames})


def unfrozen_set(service: Service, project_id: int) -> StoredSet:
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
    api, info, frames = service.label_studio.patient, stored.info, contents.frames
    tasks = eval_project_tasks(api, info, [frame.task for frame in frames])
    progress = LabelingStatus(
        added=reads.newest_change(api, info.eval_project or 0).total - len(tasks)
    )
    checked: list[CheckedTask] = []
    if info.frozen_at:
        progress.settled = len(frames)
        progress.edited = [
            f.task for f in frames if labels_digest(tasks.get(f.task)) != f.labels_digest
        ]
    else:
        with service.database.read() as connection:
            saved = evalsets.resolutions(connection, stored)
            held = evalsets.held_out_tasks(connection, stored.project_id)
        drawn = {frame.source_task: frame for frame in frames}
        found = copying.whole_tasks(api, stored.project_id, held).items()
        sources = {id_: task for id_, task in found if shows(task, drawn.get(id_))}
        decided = {task: msgspec.json.decode(body, type=Resolution) for task, body in saved.items()}
        checked = [
            check_task(
                f, tasks[f.task], sources.get(f.source_task), decided.get(f.source_task), info
            )
            for f in frames
            if f.task in tasks
        ]
        link = project_link(service, info.eval_project)
        unsettled = [one for one in checked if one.problems]
        names = (unsettled and reads.people(api)) or {}
        progress.open = [_open_task(one, link, names) for one in unsettled]
        progress.settled = sum(one.truth is not None for one in checked)
        progress.unlabeled = len(checked) - progress.settled - len(progress.open)
        progress.deleted = len(frames) - len(checked)
    sets.save(service, stored, progress=progress)
    return progress, checked


def _awaits_review(checked: CheckedTask, reviewer: int | None) -> bool:
    """Tells whether the task is unsettled and has one annotation, by someone other than the
    reviewer."""
    annotations = checked.task.finished
    return not checked.truth and len(annotations) == 1 and annotations[0].author != reviewer


def _decide(task: WholeTask, annotation: int | None, person: int | None) -> bytes:
    finished = task.finished
    fitting = [one for one in finished if annotation in (None, one.id)]
    if len(fitting) != 1:
        ids = ", ".join(str(one.id) for one in finished) or "none yet"
        raise InputError(f"Name one annotation of task {task.id} with --keep. It has: {ids}.")
    if {one.author for one in finished} == {person}:
        raise InputError(
            f"Task {task.id} needs a second person: its labeler cannot review it. Name the "
            "reviewer with --reviewer."
        )
    return msgspec.json.encode(Resolution(fitting[0].id, person, labels_digest(task)))


def _user_id(api: LabelStudio, named: str | None) -> int | None:
    """Finds a user by e-mail address or id. The default is the owner of the token."""
    if named is None:
        return api.get("api/current-user/whoami", User).id
    for user in api.get("api/users/", list[User]):
        if named.strip().casefold() in (str(user.id), (user.email or "").casefold()):
            return user.id
    raise InputError(f"Label Studio has no user “{named}”. Give an e-mail address or an id.")


def _open_task(one: CheckedTask, link: str | None, names: dict[int, str]) -> UnsettledTask:
    task = one.task
    annotations = [Labeling(a.id, a.author, names.get(a.author or 0)) for a in task.finished]
    return UnsettledTask(task.id, link and f"{link}/data?task={task.id}", annotations, one.problems)


def _labeled(one: CheckedTask) -> SetFrame:
    assert one.truth
    return replace(
        one.frame,
        result=one.truth.result or [],
        labelers=sorted({a.author for a in one.task.finished if a.author}),
        reviewer=one.reviewer,
        labels_digest=labels_digest(one.task),
    )
