"""The report's part on the eval set. It reads only the store."""

from datetime import UTC, datetime

import numpy as np

from headstart.analysis.scored import Status
from headstart.analysis.selection import Selection
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.evalset.clean_score import CleanScore, curve, is_saturated
from headstart.evalset.history import History, history_of
from headstart.evalset.words import SATURATED_NOTICE, describe_clean, labeled_words, set_notices
from headstart.labelstudio.reads import ProjectInfo, is_same_project
from headstart.store import evalsets
from headstart.store.evalsets import StoredSet
from headstart.text import counted, listed_ids

VERSIONS_ON_REPORT = 50


def clean_score(
    service: Service, project_id: int, selection: Selection, most: int | None = VERSIONS_ON_REPORT
) -> CleanScore | None:
    with service.database.read() as connection:
        found = evalsets.every(connection, project_id)
    return results(service, found[-1], selection, most) if found else None


def results(
    service: Service, stored: StoredSet, selection: Selection, most: int | None = None
) -> CleanScore:
    """Builds the status of a current or archived set, with its `most` newest versions."""
    project_id, info = stored.project_id, stored.info
    with service.database.read() as connection:
        earlier = [s.info for s in evalsets.every(connection, project_id)][: info.number - 1]
        whole = history_of(evalsets.list_scores(connection, stored), selection)
        history = History(*(part[-(most or 0) :] for part in whole))
        bodies = evalsets.score_bodies(connection, [v.score.id for part in history for v in part])
        held = set() if info.archived_at else evalsets.held_out_tasks(connection, project_id)
    images = selection.scored.images
    finished = images["task"][images["status"] != Status.SKIPPED] if held else images["task"][:0]
    labeled = np.unique(finished[np.isin(finished, list(held))]).tolist()
    found, age_days = curve(history, bodies, selection), (datetime.now(UTC) - info.created_at).days

    notices = []
    if labeled:
        words = labeled_words(project_id, listed_ids(labeled))
        notices.append(f"{words.title}. {words.evidence} {words.action}")
    elif held:
        notices.append(
            f"Still in the training project, unless deleted by hand: {counted(len(held), 'task')} "
            f"of the eval set. `headstart eval hold-out {project_id}` takes them out."
        )
    if saturated := is_saturated(found.versions):
        notices.append(SATURATED_NOTICE)
    if stored.backend_error and not info.archived_at:
        notices.append(f"New versions are not being scored. {stored.backend_error}")
    return CleanScore(
        set=info,
        url=project_link(service, info.eval_project),
        age_days=age_days,
        progress=stored.progress,
        in_training=len(held),
        labeled_in_training=labeled,
        metric=next((one.scores.headline for one in found.versions[-1:] + found.candidates), None),
        words=describe_clean(project_id, info, stored.progress, found),
        divergence=found.divergence,
        saturated=saturated,
        notices=notices + set_notices(info, stored.progress, age_days),
        versions=found.versions,
        earlier_sets=earlier,
        candidates=found.candidates,
        live_id=found.current.id if found.current else None,
        drop=found.drop,
    )


def clean_revision(service: Service, project_id: int) -> object:
    with service.database.read() as connection:
        if not (found := evalsets.every(connection, project_id)):
            return None
        held = len(evalsets.held_out_tasks(connection, project_id))
        stamp = evalsets.score_stamp(connection, project_id)
    return found[-1].info, found[-1].progress, found[-1].backend_error, held, stamp


def project_link(service: Service, project_id: int | None) -> str | None:
    base = service.environment.label_studio_link
    return f"{base}/projects/{project_id}" if base and project_id else None


def refuse_eval_project(service: Service, project: ProjectInfo) -> None:
    """Refuses an eval project, which has no prelabels and is not for training."""
    with service.database.read() as connection:
        found = evalsets.every(connection)
    for stored in found:
        info = stored.info
        same = is_same_project(info.eval_project_identity, project.created_at)
        if info.eval_project == project.id and same:
            raise InputError(
                f"Project {project.id} holds the eval set of project {stored.project_id}, and is "
                f"not a training project. Name {stored.project_id} instead."
            )
