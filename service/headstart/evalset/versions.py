"""Scores model versions on a project's frozen set, and stores the scores."""

import time
from pathlib import Path
from typing import Any

from headstart.core.backend import set_up
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.evalset import sets
from headstart.labelstudio import copying
from headstart.labelstudio.backend import Backend, BackendClient, BackendError
from headstart.metrics.artifact import SetFrame
from headstart.metrics.evaluation import Resampled
from headstart.metrics.measures import Options
from headstart.metrics.score_files import score_file, truth_of_set
from headstart.metrics.scorer import score
from headstart.metrics.task_files import predictions_of
from headstart.progress import Progress, silent
from headstart.store import evalsets
from headstart.store.eval_records import Origin
from headstart.store.evalsets import StoredSet

LONGEST_VERSION = 500
UNNAMED = "unnamed"


class VersionChanged(BackendError):
    pass


def options_of(service: Service, project_id: int, max_detections: int | None = None) -> Options:
    """A raised cap stays, so that later versions are scored as the last one was."""
    threshold = settings_of(service.project(project_id)).confidence_threshold
    with service.database.read() as connection:
        last = evalsets.newest_scores(connection, sets.find_set(service, project_id), 1)
    cap = last[0].scored.evaluation.max_detections if last else Options.max_detections
    return Options(max_detections or cap, threshold)


def score_from_file(
    service: Service, stored: StoredSet, path: Path, version: str | None, options: Options
) -> int:
    """The id of the score, here and below."""
    truth = truth_of_set(sets.contents_of(service, stored))
    scored, version = score_file(truth, path, version, options)
    if not version:
        raise InputError("The predictions name no model version. Give one with --model-version.")
    return record(service, stored, version, "file", scored)


def score_from_backend(
    service: Service,
    stored: StoredSet,
    backend: Backend,
    options: Options,
    *,
    name: str | None = None,
    only_new: bool = False,
    progress: Progress = silent,
) -> int | None:
    """None if `only_new`, and the backend serves the version that it served last time."""
    project_id, api = stored.project_id, service.label_studio
    setup, contents = copying.project_setup(api, project_id), sets.contents_of(service, stored)
    client = BackendClient(backend, project_id, setup.created_at or "", setup.label_config)
    tasks = [_as_task(service, stored, frame) for frame in contents.frames]

    # A prediction's own version is what Label Studio stores, and may differ from that of /setup.
    announced = set_up(service, project_id, client)
    try:
        predictions = [client.predict(tasks[0])]
    except BackendError as error:
        raise BackendError(f"{error} {_how_it_fetches(service)}") from None
    version = name or predictions[0].version or announced or UNNAMED
    with service.database.read() as connection:
        served = [
            v for _, v, source in evalsets.versions(connection, stored) if source == "backend"
        ]
    if only_new and served[-1:] == [_storable(version)]:
        return None
    for task in tasks[1:]:
        predictions.append(client.predict(task))
        progress("Asking the backend", len(predictions), len(tasks))
        if predictions[-1].version not in ("", predictions[0].version or announced):
            break
    named = {prediction.version for prediction in predictions} - {""}
    if (
        len(named) > 1
        or len(predictions) < len(tasks)
        or set_up(service, project_id, client) != announced
    ):
        raise VersionChanged("The model changed while it was being scored. Try again.")
    if not any(p.result for p in predictions) and _never_fetched(service, stored, contents.frames):
        raise BackendError(
            f"The ML backend predicted nothing and fetched no image. {_how_it_fetches(service)}"
        )
    scored = score(truth_of_set(contents), predictions_of(predictions), options)
    sets.save(service, stored, backend_error=None)
    return record(service, stored, version, "backend", scored)


def record(
    service: Service, stored: StoredSet, version: str, source: Origin, scored: Resampled
) -> int:
    """Scoring a version again replaces its score. But a backend that goes back to an earlier name
    was restarted or rolled back, and that is a new point."""
    version = _storable(version)
    with sets.changing(service, stored.project_id), service.database.write() as connection:
        earlier = evalsets.versions(connection, stored)
        if source == "backend":
            earlier = [row for row in earlier if row[2] == "backend"][-1:]
        if same := [id_ for id_, name, _ in earlier if name == version]:
            evalsets.replace_score(connection, same[-1], scored)
            return same[-1]
        evalsets.add_score(connection, stored, version, source, time.time(), scored)
        return evalsets.versions(connection, stored)[-1][0]


def _storable(version: str) -> str:
    return version[:LONGEST_VERSION].replace("\0", "")  # PostgreSQL refuses that character


def _as_task(service: Service, stored: StoredSet, frame: SetFrame) -> dict[str, Any]:
    """A backend cannot fetch uploads with the token that it is given, so Headstart serves them."""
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
