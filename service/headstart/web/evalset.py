"""The eval set in the API."""

import mimetypes
import tempfile
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, request

from headstart.errors import InputError
from headstart.evalset import candidates, sets
from headstart.evalset.clean_score import CleanScore
from headstart.metrics.artifact import FILE_NAME, Artifact
from headstart.store import evalsets
from headstart.store.evalsets import StoredSet
from headstart.web import keys
from headstart.web.access import guarded_by
from headstart.web.context import as_json, service
from headstart.web.openapi import described

routes = Blueprint("evalset", __name__, url_prefix="/api/projects/<int:project_id>/eval")


@routes.get("")
@routes.get("/sets/<int:number>")
@described(CleanScore)
def status(project_id: int, number: int | None = None) -> Response:
    """An eval set, by default the current one: its disagreements and every version's scores."""
    return as_json(sets.status(service(), sets.find_set(service(), project_id, number)))


@routes.get(f"/sets/<int:number>/{FILE_NAME}")
@described(Artifact)
def artifact(project_id: int, number: int) -> Response:
    """A frozen set's labels and hashes, as `headstart eval export` writes them."""
    return as_json(sets.artifact_of(service(), sets.frozen_set(service(), project_id, number)))


@routes.put("/scores/<path:version>")
@described(CleanScore, body=list[dict[str, Any]])
def score(project_id: int, version: str) -> Response:
    """Scores a model version from its predictions, in COCO's form or Label Studio's."""
    from headstart.evalset import versions

    stored = sets.frozen_set(service(), project_id)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "predictions.json"
        path.write_bytes(request.get_data())
        try:
            options = versions.options_of(service(), project_id)
            versions.score_from_file(service(), stored, path, version, options)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the request")) from None
    return as_json(sets.status(service(), stored))


@routes.delete("/candidates/<int:score_id>")
@described(CleanScore)
def remove_candidate(project_id: int, score_id: int) -> Response:
    """Removes a candidate's score."""
    stored = sets.find_set(service(), project_id)
    candidates.remove(service(), stored, id_=score_id)
    return as_json(sets.status(service(), stored))


def _set_of_key() -> StoredSet | None:
    given = request.view_args or {}
    if not 0 < given["project_id"] < 2**31:
        return None
    with service().database.read() as connection:
        found = evalsets.every(connection, given["project_id"])
    return next((stored for stored in found[-1:] if keys.same(given["key"], stored.key)), None)


@routes.get("/files/<key>/<name>")
@guarded_by(lambda: _set_of_key() is not None)
@described("*/*")
def file(project_id: int, key: str, name: str) -> Response:
    """For the ML backend, which is given these addresses and has no token."""
    content = sets.file_of(service(), project_id, name.partition(".")[0])
    if (stored := _set_of_key()) and not stored.fetched:
        sets.save(service(), stored, fetched=True)
    headers = {"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox"}
    mimetype = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return Response(content, mimetype=mimetype, headers=headers)
