"""The eval set in the API."""

import mimetypes
import tempfile
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, request, url_for
from msgspec import Struct

from headstart.core.media import LARGE, SMALL
from headstart.errors import InputError, NotFoundError
from headstart.evalset import candidates, disputes, sets
from headstart.evalset.clean_score import CleanScore
from headstart.metrics.artifact import FILE_NAME, Artifact
from headstart.store import evalsets
from headstart.store.eval_records import LabelingStatus, Resolved
from headstart.store.evalsets import StoredSet
from headstart.text import printable
from headstart.web import keys
from headstart.web.access import guarded_by
from headstart.web.context import as_json, service, typed_body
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


class AnnotationChoice(Struct, forbid_unknown_fields=True):
    keep: int  # the annotation
    reviewer: str | None = None  # an e-mail address or an id; by default the token's owner
    labels_digest: str | None = None  # of the task as it was shown


@routes.post("/refresh")
@described(LabelingStatus)
def refresh(project_id: int) -> Response:
    """Looks at the eval project now, and lists the tasks that are open."""
    from headstart.evalset import labeling

    return as_json(labeling.refresh(service(), project_id))


@routes.get("/tasks/<int:task>")
@described(disputes.Dispute)
def task(project_id: int, task: int) -> Response:
    """A task of the eval project, with each labeler's work ready to draw."""
    images = url_for(".image", project_id=project_id)
    return as_json(disputes.dispute(service(), project_id, task, images))


@routes.post("/tasks/<int:task>/decision")
@described(Resolved, body=AnnotationChoice)
def decide(project_id: int, task: int) -> Response:
    """Records which annotation is right. A task that this cannot settle is under `open`."""
    from headstart.evalset import labeling

    given = typed_body(AnnotationChoice, "a decision")
    keep, seen = {task: given.keep}, given.labels_digest
    return as_json(labeling.resolve(service(), project_id, keep, given.reviewer, seen))


@routes.post("/freeze")
@described(CleanScore)
def freeze(project_id: int) -> Response:
    """Freezes the set, if every task is settled."""
    from headstart.evalset import labeling

    stored = labeling.freeze(service(), project_id)
    if not stored.info.frozen_at:
        raise InputError("The set is not frozen: a task is open or unlabeled.")
    return as_json(sets.status(service(), stored))


@routes.get("/image")
@described("image/webp")
def image(project_id: int) -> Response:
    """A preview of the set's image that has the hash `sha256`."""
    from headstart.files.images import UnreadableImage, thumbnail

    service().project(project_id)
    content = sets.file_of(service(), project_id, printable(request.args.get("sha256", "")))
    try:
        preview = thumbnail(content, LARGE if request.args.get("size") == "large" else SMALL)
    except UnreadableImage as error:
        raise NotFoundError(f"The image cannot be shown: {error}.") from None
    return Response(
        preview, mimetype="image/webp", headers={"Cache-Control": "private, max-age=3600"}
    )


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
