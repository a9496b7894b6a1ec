"""Draws an eval set, copies it to a project of its own, and takes it out of training."""

import hashlib
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from headstart.core.service import Service
from headstart.errors import InputError, UnavailableError
from headstart.evalset import sets
from headstart.evalset.lookalikes import shown_thumbnail
from headstart.evalset.sampling import draw
from headstart.evalset.status import refuse_eval_project
from headstart.files.images import UnreadableImage
from headstart.files.paths import file_name
from headstart.labelstudio import copying, reads
from headstart.labelstudio.client import LabelStudio, LabelStudioError
from headstart.labelstudio.copying import ProjectSetup, TaskData, WholeTask
from headstart.labelstudio.media import Media
from headstart.metrics.artifact import Contents, SetFile, SetFrame
from headstart.progress import Progress, silent
from headstart.store import evalsets
from headstart.store.eval_records import EvalSet
from headstart.store.evalsets import StoredSet

LARGEST_SET = 5000
TITLE_LENGTH = 50  # Label Studio's limit
INSTRUCTION = (
    "<p>This is an eval set. Label each task from scratch, with <b>Label All Tasks</b>. Do not "
    "open tasks from the table: that shows the other labeler's work.</p>"
)


class SetOptions(NamedTuple):
    size: int = 100
    seed: int = 0
    episode_field: str | None = None
    labelers: int = 2
    min_iou: float = 0.7
    replace: bool = False


class HeldOut(msgspec.Struct):
    removed: int
    left: list[int]  # someone has worked on these


def create(
    service: Service, project_id: int, options: SetOptions, progress: Progress = silent
) -> StoredSet:
    """Draws and copies a set. It leaves the training project alone, and no trace if it fails."""
    api = service.label_studio
    refuse_eval_project(service, reads.project_info(api, project_id))
    service.project(project_id)
    with sets.changing(service, project_id):
        with service.database.read() as connection:
            earlier = evalsets.every(connection, project_id)
        if earlier and not options.replace:
            raise InputError(
                f"Project {project_id} has an eval set, and a set is never extended. With "
                "--replace, it is archived and a new one is drawn."
            )
        setup, tasks = copying.project_setup(api, project_id), []
        for task, total in copying.entries(api, project_id):
            tasks.append(task)
            progress("Listing tasks", len(tasks), total)
        sample = draw(tasks, options.size, options.seed, options.episode_field)
        if len(sample) > LARGEST_SET:
            raise InputError(
                f"The sample has {len(sample):,} tasks, and a set holds at most {LARGEST_SET:,}. "
                "Lower --size, or name a field with shorter episodes."
            )
        episodes = {task.episode(options.episode_field) for task in sample}
        info = EvalSet(
            number=len(earlier) + 1,
            frames=len(sample),
            episodes=len(episodes) if options.episode_field else None,
            episode_field=options.episode_field,
            seed=options.seed,
            labelers=options.labelers,
            min_iou=options.min_iou,
            model_had_run=bool(setup.model_version) or any(t.total_predictions for t in tasks),
            created_at=datetime.now(UTC),
        )
        copy = _new_project(api, setup, info)
        info.eval_project, info.eval_project_identity = copy.id, copy.created_at
        try:
            frames = _copy(service, setup, copy.id, sample, options.episode_field, progress)
            verify_copy(service, info, frames, progress)
            store_set(service, project_id, info, setup.label_config, frames)
        except BaseException:
            with suppress(LabelStudioError):
                copying.delete_project(api, copy.id)
            raise
        finally:
            _drop_stray_files(service, project_id)
    return sets.find_set(service, project_id)


def store_set(
    service: Service, project_id: int, info: EvalSet, config: str, frames: list[SetFrame]
) -> None:
    """Stores a new set, and archives the one before it."""
    contents = Contents(
        project=project_id,
        number=info.number,
        seed=info.seed,
        episode_field=info.episode_field,
        model_had_run=info.model_had_run,
        label_config=config,
        created_at=info.created_at,
        frames=frames,
    )
    body, tasks = msgspec.json.encode(contents), [frame.source_task for frame in frames]
    with service.database.write() as connection:
        for old in evalsets.every(connection, project_id)[-1:]:
            archived = replace(old.info, state="archived", archived_at=info.created_at)
            evalsets.update(connection, old, info=archived, current=False)
        evalsets.add(connection, project_id, info, secrets.token_hex(16), body, tasks)


def hold_out(service: Service, project_id: int, progress: Progress = silent) -> HeldOut:
    """Deletes the set's tasks from the training project, but never anyone's work."""
    api = service.label_studio
    with sets.changing(service, project_id):
        stored = sets.find_set(service, project_id)
        frames = sets.contents_of(service, stored).frames
        if not stored.info.frozen_at:  # a frozen set needs nothing but the store
            verify_copy(service, stored.info, frames, progress)
        present = still_in_training(service, stored, frames)
        copying.delete_tasks(api, project_id, [task.id for task in present if not task.finished])
        remaining = still_in_training(service, stored, frames)
    return HeldOut(len(present) - len(remaining), [task.id for task in remaining])


def still_in_training(
    service: Service, stored: StoredSet, frames: list[SetFrame]
) -> list[WholeTask]:
    """Asks Label Studio, and notes those that are gone. On SQLite, an id may be used again."""
    with service.database.read() as connection:
        held = evalsets.held_out_tasks(connection, stored.project_id)
    found = copying.whole_tasks(service.label_studio, stored.project_id, held)
    drawn = {frame.source_task: frame for frame in frames}
    present = [task for task in found.values() if _is_the_same(task, drawn.get(task.id))]
    if gone := held - {task.id for task in present}:
        with service.database.write() as connection:
            evalsets.left_training(connection, stored, gone)
    return present


def eval_project_tasks(api: LabelStudio, info: EvalSet, ids: list[int]) -> dict[int, WholeTask]:
    project = info.eval_project or 0
    try:
        same = reads.project_info(api, project).created_at == info.eval_project_identity
    except LabelStudioError as error:
        if error.status != 404:
            raise
        same = False
    if not same:
        raise UnavailableError(f"The eval project, {project}, was deleted from Label Studio.")
    return copying.whole_tasks(api, project, ids)


def verify_copy(
    service: Service, info: EvalSet, frames: list[SetFrame], progress: Progress
) -> None:
    """Checks that every task is in the eval project, and shows the files that were drawn."""
    api = service.label_studio
    found = eval_project_tasks(api, info, [frame.task for frame in frames])
    with Media(api) as media:
        for done, frame in enumerate(frames, 1):
            task = found.get(frame.task)
            shown = (
                {address for _, address in copying.addresses(task.data, task.data)} if task else ()
            )
            if not task or not all(
                file.copy in shown and _sha256(media.fetch(file.copy, task.id)) == file.sha256
                for file in frame.files
            ):
                raise UnavailableError(
                    f"Task {frame.task} of the eval project is gone, or does not show the file "
                    f"of task {frame.source_task} as it was drawn. Draw a new set with --replace."
                )
            progress("Checking the copy", done, len(frames))


def _drop_stray_files(service: Service, project_id: int) -> None:
    """Deletes the files of a copy that failed, now or in a process that was killed."""
    with service.database.read() as connection:
        every = evalsets.every(connection, project_id)
    frames = (frame for stored in every for frame in sets.contents_of(service, stored).frames)
    wanted = {file.sha256 for frame in frames for file in frame.files}
    with service.database.write() as connection:
        evalsets.keep_only_files(connection, project_id, wanted)


def _is_the_same(task: WholeTask, frame: SetFrame | None) -> bool:
    if frame is None or not frame.files:  # one that was dropped at the freeze is free again
        return frame is not None and task.data == frame.data
    shown = {address for _, address in copying.addresses(task.data, task.data)}
    return all(file.address in shown for file in frame.files)


def _new_project(api: LabelStudio, setup: ProjectSetup, info: EvalSet) -> ProjectSetup:
    return copying.create_project(
        api,
        title=f"Eval set {info.number}: {setup.title or setup.id}"[:TITLE_LENGTH].strip(),
        description=f"The eval set of project {setup.id}. Never train on it or connect a model.",
        label_config=setup.label_config,
        expert_instruction=INSTRUCTION + (setup.expert_instruction or ""),
        show_instruction=True,
        maximum_annotations=info.labelers,
        show_collab_predictions=False,
    )


def _copy(
    service: Service,
    setup: ProjectSetup,
    target: int,
    sample: list[TaskData],
    episode_field: str | None,
    progress: Progress,
) -> list[SetFrame]:
    fields, frames = setup.media_fields, []
    with Media(service.label_studio) as media:
        for task in sample:
            files = [
                _copy_file(service, media, setup.id, target, task.id, address, fields[field])
                for field, address in copying.addresses(task.data, fields)
            ]
            episode = task.episode(episode_field)
            frames.append(
                SetFrame(task=0, source_task=task.id, episode=episode, data=task.data, files=files)
            )
            progress("Copying", len(frames), len(sample))
    data = [
        copying.with_addresses(frame.data, {file.address: file.copy for file in frame.files})
        for frame in frames
    ]
    ids = copying.import_tasks(service.label_studio, target, data)
    return [replace(frame, task=id_) for frame, id_ in zip(frames, ids, strict=True)]


def _copy_file(
    service: Service, media: Media, source: int, target: int, task: int, address: str, tag: str
) -> SetFile:
    content, name = media.fetch(address, task), file_name(address)
    try:
        thumbnail = shown_thumbnail(content) if tag == "Image" else None
    except (UnreadableImage, ValueError) as error:
        raise InputError(
            f"{name} of task {task} would not show: {error}. Fix or delete the task."
        ) from None
    with service.database.write() as connection:
        evalsets.put_file(connection, source, _sha256(content), content)
    # Django cuts a stored path at 100 characters.
    copy = (
        media.upload(target, name[-60:], content) if media.belongs_to_project(address) else address
    )
    return SetFile(name, address, copy, _sha256(content), thumbnail)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
