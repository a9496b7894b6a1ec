"""Scores model versions on a project's frozen set, and stores the scores."""

import time
from pathlib import Path
from typing import Any

from headstart.core.backend import served_version, set_up
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.evalset import sets
from headstart.labelstudio import copying
from headstart.labelstudio.attaching import attached_backends, bare
from headstart.labelstudio.backend import Backend, BackendClient, BackendError
from headstart.metrics.artifact import SetFrame
from headstart.metrics.evaluation import Resampled
from headstart.metrics.measures import EvalOptions
from headstart.metrics.score_files import score_file
from headstart.metrics.scorer import score
from headstart.metrics.task_files import predictions_of, truth_of_set
from headstart.progress import Progress, silent
from headstart.store import evalsets
from headstart.store.eval_records import BackendOwner, Origin
from headstart.store.evalsets import StoredSet

LONGEST_VERSION = 500
UNNAMED = "unnamed"


class VersionChanged(BackendError):
    pass


def options_of(service: Service, project_id: int, max_detections: int | None = None) -> EvalOptions:
    """Gives the project's options. A raised cap stays, so that later versions are scored alike."""
    threshold = settings_of(service.project(project_id)).confidence_threshold
    with service.database.read() as connection:
        rows = evalsets.list_scores(connection, sets.find_set(service, project_id))
        last = evalsets.score_bodies(connection, [row.id for row in rows[-1:]]).values()
    cap = next((one.evaluation.max_detections for one in last), EvalOptions.max_detections)
    return EvalOptions(max_detections or cap, threshold, for_gate=True, at_best_cutoff=True)


def score_from_file(
    service: Service, stored: StoredSet, path: Path, version: str | None, options: EvalOptions
) -> int:
    """Scores a file of predictions, and returns the id of the score."""
    truth = truth_of_set(sets.contents_of(service, stored))
    scored, version, *_ = score_file(truth, path, version, options)
    if not version:
        raise InputError("The predictions name no model version. Give one with --model-version.")
    return record(service, stored, version, "file", scored)


def whose_backend(service: Service, project_id: int, backend: Backend) -> BackendOwner:
    """Says what a backend that the user named is to the project."""
    in_its_place = service.environment.backend_url(project_id) or ""
    if backend.live or backend.url == bare(in_its_place):
        return "own"
    has_own = in_its_place or attached_backends(service.label_studio, project_id)
    return "other" if has_own else None


def score_from_backend(
    service: Service,
    stored: StoredSet,
    backend: Backend,
    options: EvalOptions,
    *,
    whose: BackendOwner = "own",
    name: str | None = None,
    only_new: bool = False,
    progress: Progress = silent,
) -> int | None:
    """Scores what a backend predicts, and returns the id of the score. That is None if `only_new`,
    and the project's backend serves the version that it served last time."""
    project_id, api = stored.project_id, service.label_studio
    setup, contents = copying.project_setup(api, project_id), sets.contents_of(service, stored)
    client = BackendClient(backend, project_id, setup.created_at or "", setup.label_config)
    tasks = [_as_task(service, stored, frame) for frame in contents.frames]

    def known_as(version: str) -> str:
        """Names a version. The gateway tells its backend's versions apart by their answers, not
        their names."""
        return served_version(service, project_id, version) if backend.live else version

    # A prediction's own version is what Label Studio stores, and may differ from that of /setup.
    announced = set_up(service, project_id, client)
    try:
        predictions = [client.predict(tasks[0])]
    except BackendError as error:
        raise BackendError(f"{error} {_how_it_fetches(service)}") from None
    first = known_as(predictions[0].version or announced)
    version, announced_as = name or first or UNNAMED, known_as(announced)
    with service.database.read() as connection:
        served = [s.version for s in evalsets.list_scores(connection, stored) if s.backend == "own"]
    if only_new and served[-1:] == [_storable(version)]:
        return None
    changed = VersionChanged("The model changed while it was being scored. Try again.")
    for task in tasks[1:]:
        predictions.append(client.predict(task))
        progress("Asking the backend", len(predictions), len(tasks))
        if predictions[-1].version and known_as(predictions[-1].version) != first:
            raise changed
    renamed = known_as(set_up(service, project_id, client)) != announced_as
    if renamed or known_as(predictions[0].version or announced) != first:
        raise changed
    if not any(p.result for p in predictions) and _never_fetched(service, stored, contents.frames):
        raise BackendError(
            f"The ML backend predicted nothing and fetched no image. {_how_it_fetches(service)}"
        )
    scored = score(truth_of_set(contents), predictions_of(predictions), options)
    sets.save(service, stored, backend_error=None)
    return record(service, stored, version, "backend", scored, whose)


def record(
    service: Service,
    stored: StoredSet,
    version: str,
    source: Origin,
    scored: Resampled,
    whose: BackendOwner = None,
) -> int:
    """Stores a score, and returns its id. No score is ever overwritten: one that differs from
    the earlier ones of its name is of another model. A backend that goes back to an earlier
    version was rolled back, and that is a new point too."""
    version = _storable(version)
    with sets.changing(service, stored.project_id), service.database.write() as connection:
        rows = evalsets.list_scores(connection, stored)
        if whose == "own":
            alike = [row for row in rows if row.backend in ("own", "unknown")][-1:]
        else:
            alike = [row for row in rows if (row.source, row.backend) == (source, whose)]
        named = [row.id for row in alike if row.version == version]
        for id_, earlier in evalsets.score_bodies(connection, named).items():
            if earlier.same_scores(scored):
                evalsets.confirm_score(connection, id_, whose, scored)
                return id_
        return evalsets.add_score(connection, stored, version, source, whose, time.time(), scored)


def _storable(version: str) -> str:
    return version[:LONGEST_VERSION].replace("\0", "")  # PostgreSQL refuses that character


def _as_task(service: Service, stored: StoredSet, frame: SetFrame) -> dict[str, Any]:
    """Makes a frame into a task for the backend. A backend cannot fetch uploads with the token that
    it is given, so Headstart serves them."""
    base = f"{service.internal_url}/api/projects/{stored.project_id}/eval/files/{stored.key}"
    served = {file.address: f"{base}/{file.stored_name}" for file in frame.files}
    return {
        "id": frame.task,
        "project": stored.project_id,
        "data": copying.with_addresses(frame.data, served),
        "meta": {},
        "annotations": [],
        "predictions": [],
    }


def _never_fetched(service: Service, stored: StoredSet, frames: list[SetFrame]) -> bool:
    fetched = sets.find_set(service, stored.project_id, stored.info.number).fetched
    return not fetched and any(frame.files for frame in frames)


def _how_it_fetches(service: Service) -> str:
    return (
        f"It must fetch the images from {service.internal_url}: check that `headstart serve` "
        "runs, and HEADSTART_INTERNAL_URL."
    )
