"""Takes an eval set's tasks out of the training project.

They stay protected, that is, withheld from the model, until a person runs this. Nothing that
Label Studio answers in the background ends that.
"""

from msgspec import Struct

from headstart.core.service import Service
from headstart.evalset import sets
from headstart.evalset.creating import verify_copy
from headstart.labelstudio import copying
from headstart.labelstudio.copying import WholeTask
from headstart.labelstudio.tasks import seconds
from headstart.metrics.artifact import SetFrame
from headstart.progress import Progress, silent
from headstart.store import evalsets
from headstart.store.eval_records import EvalSet


class HeldOut(Struct):
    removed: int
    left: list[int]  # someone has worked on these, or changed them


def hold_out(service: Service, project_id: int, progress: Progress = silent) -> HeldOut:
    """Deletes the set's tasks from the training project, but never anyone's work."""
    api = service.label_studio.patient
    with sets.changing(service, project_id):
        stored = sets.find_set(service, project_id)
        frames = sets.contents_of(service, stored).frames
        if not stored.info.frozen_at:  # a frozen set needs nothing but the store
            verify_copy(service, stored.info, frames, progress)
        with service.database.read() as connection:
            held = evalsets.held_out_tasks(connection, project_id)
        drawn = {frame.source_task: frame for frame in frames}
        untouched = {
            task.id
            for task in copying.whole_tasks(api, project_id, held).values()
            if shows(task, drawn.get(task.id)) and not task.finished
        }
        copying.delete_tasks(api, project_id, untouched)
        listed, gone = copying.whole_tasks(api, project_id, held), set()
        for done, id_ in enumerate(sorted(held), 1):
            task = listed.get(id_)
            is_another = task and _is_another(task, drawn.get(id_), stored.info)
            if is_another or (not task and copying.is_deleted(api, id_)):
                gone.add(id_)
            progress("Checking the training project", done, len(held))
        with service.database.write() as connection:
            evalsets.left_training(connection, stored, gone)
    return HeldOut(len(untouched & gone), sorted(held - gone))


def shows(task: WholeTask, frame: SetFrame | None) -> bool:
    """Tells whether a task of the training project has the frame's files or, with none, its
    data."""
    if frame is None or not frame.files:
        return frame is not None and task.data == frame.data
    return {file.address for file in frame.files} <= copying.all_addresses(task.data)


def _is_another(task: WholeTask, frame: SetFrame | None, info: EvalSet) -> bool:
    """Tells whether the id no longer stands for an eval frame. On SQLite, a new task may reuse
    one."""
    is_newer = seconds(task.created_at) > seconds(info.created_at)
    return frame is None or (is_newer and bool(task.data) and not shows(task, frame))
