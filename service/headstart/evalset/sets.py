"""Finds a project's eval sets in the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from headstart.core.projects import selection_of, settings_of
from headstart.core.service import Service
from headstart.errors import InputError, NotFoundError
from headstart.evalset.clean_score import CleanScore
from headstart.evalset.status import results
from headstart.metrics.artifact import Artifact, Contents
from headstart.store import evalsets
from headstart.store.evalsets import StoredSet


def find_set(service: Service, project_id: int, number: int | None = None) -> StoredSet:
    """Finds the project's current set, or the one with this number."""
    with service.database.read() as connection:
        every = evalsets.every(connection)
    own = [stored for stored in every if stored.project_id == project_id]
    if not own:
        owner = next((s.project_id for s in every if s.info.eval_project == project_id), None)
        raise NotFoundError(
            f"Project {project_id} holds the eval set of project {owner}. Name {owner} instead."
            if owner
            else f"Project {project_id} has no eval set. Run `headstart eval create {project_id}`."
        )
    if number is not None and not 1 <= number <= len(own):
        raise NotFoundError(
            f"Project {project_id} has no eval set {number}; its last is {len(own)}."
        )
    return own[-1 if number is None else number - 1]


def frozen_set(service: Service, project_id: int, number: int | None = None) -> StoredSet:
    stored = find_set(service, project_id, number)
    if not stored.info.frozen_at:
        raise InputError(
            f"Eval set {stored.info.number} of project {project_id} is not frozen. "
            f"`headstart eval agree {project_id}` lists what is left to do."
        )
    return stored


def contents_of(service: Service, stored: StoredSet) -> Contents:
    with service.database.read() as connection:
        return msgspec.json.decode(evalsets.contents(connection, stored), type=Contents)


def artifact_of(service: Service, stored: StoredSet) -> Artifact:
    """Gives the set with the hash that it was frozen under, so that damage in the store shows."""
    return Artifact(sha256=stored.info.sha256 or "", contents=contents_of(service, stored))


def file_of(service: Service, project_id: int, sha256: str) -> bytes:
    with service.database.read() as connection:
        content = evalsets.file(connection, project_id, sha256)
    if content is None:
        raise NotFoundError(f"No eval set of project {project_id} has the file {sha256}.")
    return content


def save(service: Service, stored: StoredSet, **values: Any) -> None:
    with service.database.write() as connection:
        evalsets.update(connection, stored, **values)


def status(service: Service, stored: StoredSet, most: int | None = None) -> CleanScore:
    project = service.project(stored.project_id)
    return results(service, stored, selection_of(service, project, settings_of(project)), most)


@contextmanager
def changing(service: Service, project_id: int) -> Iterator[None]:
    """Locks a project's sets against changes by other threads and processes."""
    with service.database.lock(f"eval-set-{project_id}", wait=True):
        yield
