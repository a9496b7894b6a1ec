"""Turns a plan's predictions into annotations, and takes them out again.

Label Studio itself says which are done, so either can be killed and begun again.
"""

from datetime import UTC, datetime

from headstart.core.service import Service
from headstart.labelstudio import annotating
from headstart.progress import Progress
from headstart.routing.holding import Held, HeldTask, ProjectTasks
from headstart.routing.open_tasks import tasks_with_drafts
from headstart.store.accept_records import AcceptPlan, AcceptRecord
from headstart.text import Advice, counted

AT_ONCE = 20  # tasks are looked at again this many at a time, a few seconds before their turn


def new_record(project_id: int, plan: AcceptPlan) -> AcceptRecord:
    return AcceptRecord(project=project_id, applied_at=datetime.now(UTC), plan=plan)


def apply(
    service: Service, record: AcceptRecord, held: Held, tasks: ProjectTasks, progress: Progress
) -> None:
    api, planned = service.label_studio.patient, len(record.plan.accept)
    record.tasks = done = list[int]()  # so that one which is cut short says how far it came
    for number, batch in enumerate(_batches(record, held)):
        saved = list(annotating.saved_tasks(api, record.project, batch))
        free = {task.task for task in tasks.free(batch.values())}
        for task in saved:
            wanted = batch[task.id].prediction
            if task.id in free:
                (prediction,) = (one for one in task.predictions if one.id == wanted)
                annotating.accept_prediction(api, task.id, prediction)
            if task.id in free or task.made_from(wanted):
                done.append(task.id)
        progress("Accepting", number * AT_ONCE + len(batch), planned)
    record.tasks, record.finished = sorted(done), True
    # The tasks that were left alone may all have been right.
    record.bound = min((record.plan.bound or 0) * planned / len(done), 1) if done else None


def undo(service: Service, record: AcceptRecord, held: Held, progress: Progress) -> None:
    api, kept = service.label_studio.patient, []
    for number, batch in enumerate(_batches(record, held)):
        saved = list(annotating.saved_tasks(api, record.project, batch))
        begun = tasks_with_drafts(api, record.project, min(batch), max(batch))
        for task in saved:
            for annotation in task.made_from(batch[task.id].prediction):
                if annotation.is_edited or task.id in begun:
                    kept.append(task.id)
                else:
                    annotating.delete_annotation(api, annotation.id)
        progress("Undoing", number * AT_ONCE + len(batch), len(record.plan.accept))
    record.undone_at, record.kept_at_undo = datetime.now(UTC), sorted(kept)


def describe_record(record: AcceptRecord) -> Advice:
    planned = len(record.plan.accept)
    if record.undone_at:
        kept = counted(len(record.kept_at_undo), "annotation")
        evidence = f"It left {kept} that someone has edited or begun to."
        return Advice("The accept was undone", evidence, "Ask again to see what can be accepted.")
    if not record.finished:
        evidence = f"It is for {counted(planned, 'task')}, and makes none twice."
        return Advice("The accept is not finished", evidence, "Apply it again to finish it.")
    evidence = ""
    if record.bound is not None:
        most = f"{-(-record.bound * 1000 // 1) / 10:g}%"  # rounded up
        evidence = f"With 95% confidence, a labeler would have changed at most {most} of them. "
    if left := planned - len(record.tasks):
        evidence += f"Left alone, since they changed meanwhile: {left:,}."
    return Advice(
        f"Accepted {counted(len(record.tasks), 'task')}",
        evidence.strip(),
        f"In Label Studio their regions have the note “{annotating.NOTE}”.",
    )


def _batches(record: AcceptRecord, held: Held) -> list[dict[int, HeldTask]]:
    by_id, ids = {task.task: task for task in held.tasks}, record.plan.accept
    starts = range(0, len(ids), AT_ONCE)
    return [{id_: by_id[id_] for id_ in ids[start : start + AT_ONCE]} for start in starts]
