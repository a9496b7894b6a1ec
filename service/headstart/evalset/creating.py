"""Draws an eval set, and copies it to a project of its own."""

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
from headstart.labelstudio import copying, importing, reads
from headstart.labelstudio.client import LabelStudio, LabelStudioError
from headstart.labelstudio.copying import ProjectSetup, TaskData, WholeTask
from headstart.labelstudio.media import Media
from headstart.metrics.artifact import Contents, SetFile, SetFrame, digest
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


def create(
    service: Service, project_id: int, options: SetOptions, progress: Progress = silent
) -> StoredSet:
    """Draws and copies a set. It leaves the training project alone, and no trace if it fails."""
    api = service.label_studio.patient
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
        used = _drawn_before(service, earlier, tasks, options.episode_field)
        sample = draw(tasks, options.size, options.seed, options.episode_field, used)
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
            # A backend has a version as soon as it is connected, and predictions get deleted.
            model_had_run=any(
                task.total_predictions or (setup.model_version and task.finished) for task in tasks
            ),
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


def eval_project_tasks(api: LabelStudio, info: EvalSet, ids: list[int]) -> dict[int, WholeTask]:
    project = info.eval_project or 0
    if not reads.has_project(api, project, info.eval_project_identity):
        raise UnavailableError(f"The eval project, {project}, was deleted from Label Studio.")
    return copying.whole_tasks(api, project, ids)


def verify_copy(
    service: Service, info: EvalSet, frames: list[SetFrame], progress: Progress
) -> None:
    """Checks that every task is in the eval project, and shows the files that were drawn."""
    api = service.label_studio.patient
    found = eval_project_tasks(api, info, [frame.task for frame in frames])
    with Media(api) as media:
        for done, frame in enumerate(frames, 1):
            task = found.get(frame.task)
            if not task or not all(
                file.copy in copying.all_addresses(task.data)
                and _sha256(media.fetch(file.copy, task.id)) == file.sha256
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


def _drawn_before(
    service: Service, earlier: list[StoredSet], tasks: list[TaskData], field: str | None
) -> set[int]:
    """Finds the tasks that an earlier set held: by their files, data or episodes, since a
    storage's sync imports them anew under other ids."""
    frames = [frame for stored in earlier for frame in sets.contents_of(service, stored).frames]
    files = {file.address for frame in frames for file in frame.files}
    inline = {digest(frame.data) for frame in frames if not frame.files}
    episodes = {TaskData(0, frame.data).episode(field) or frame.episode for frame in frames}
    return {
        task.id
        for task in (tasks if frames else ())
        if files & copying.all_addresses(task.data)
        or (inline and digest(task.data) in inline)
        or (field and task.episode(field) in episodes)
    }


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
        # Enterprise hides an unpublished project from labelers, and takes members from a workspace.
        is_published=True,
        **({"workspace": setup.workspace} if setup.workspace else {}),
    )


def _copy(
    service: Service,
    setup: ProjectSetup,
    target: int,
    sample: list[TaskData],
    episode_field: str | None,
    progress: Progress,
) -> list[SetFrame]:
    api, fields, frames = service.label_studio.patient, setup.media_fields, []
    with Media(api) as media:
        for task in sample:
            files = [
                _store_file(service, media, setup.id, task.id, address, fields[field])
                for field, address in copying.addresses(task.data, fields)
            ]
            episode = task.episode(episode_field)
            frames.append(
                SetFrame(task=0, source_task=task.id, episode=episode, data=task.data, files=files)
            )
            progress("Fetching", len(frames), len(sample))
        own = [f for frame in frames for f in frame.files if media.belongs_to_project(f.address)]
    # Django cuts a stored path at 100 characters.
    contents = ((file.name[-60:], sets.file_of(service, setup.id, file.sha256)) for file in own)
    for done, address in enumerate(importing.upload_files(api, target, contents), 1):
        own[done - 1].copy = address
        progress("Copying", done, len(own))
    data = [
        copying.with_addresses(frame.data, {file.address: file.copy for file in frame.files})
        for frame in frames
    ]
    ids = importing.import_tasks(api, target, data)
    return [replace(frame, task=id_) for frame, id_ in zip(frames, ids, strict=True)]


def _store_file(
    service: Service, media: Media, project_id: int, task: int, address: str, tag: str
) -> SetFile:
    content, name = media.fetch(address, task), file_name(address)
    try:
        thumbnail = shown_thumbnail(content) if tag == "Image" else None
    except (UnreadableImage, ValueError) as error:
        raise InputError(
            f"{name} of task {task} would not show: {error}. Fix or delete the task."
        ) from None
    with service.database.write() as connection:
        evalsets.put_file(connection, project_id, _sha256(content), content)
    return SetFile(name, address, address, _sha256(content), thumbnail)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
