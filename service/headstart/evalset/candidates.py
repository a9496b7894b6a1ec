"""Finds the baseline of a stored score, and removes candidates."""

from headstart.core.service import Service
from headstart.errors import InputError, NotFoundError
from headstart.evalset import sets
from headstart.evalset.clean_score import CleanScore, VersionScore
from headstart.metrics.evaluation import Resampled
from headstart.store import evalsets
from headstart.store.evalsets import StoredSet


def with_baseline(
    status: CleanScore, id_: int, named: str | None
) -> tuple[VersionScore, VersionScore | None]:
    """Finds a score and the one to compare it with: the newest of that name, live ones first, or
    else its own baseline."""
    every = status.candidates + status.versions
    listed = (one for one in every if one.id == id_)
    found = next(listed, None) or next(one for one in every if id_ in one.also_scored_as)
    if named is None:
        return found, next((one for one in every if one.id == found.baseline_id), None)
    fitting = [one for one in every if one.version == named and one is not found]
    if not fitting:
        raise InputError(f"No other score on this eval set has the version “{named}”.")
    return found, fitting[-1]


def replicates_of(service: Service, *scores: VersionScore) -> list[Resampled]:
    with service.database.read() as connection:
        bodies = evalsets.score_bodies(connection, [one.id for one in scores])
    return [bodies[one.id] for one in scores]


def remove(
    service: Service, stored: StoredSet, *, version: str | None = None, id_: int | None = None
) -> int:
    """Removes the candidates of this name, or the one with this id, and returns their number.

    By its id, a live version's score from a file can go too, since the file may have been the
    wrong one. What the project's backend served always stays.
    """
    with sets.changing(service, stored.project_id):
        status = sets.status(service, stored)
        fitting = [
            one
            for one in status.candidates + status.versions
            if one.id == id_ or one.version == version
        ]
        ids = [one.id for one in fitting if not one.live or (one.id, one.source) == (id_, "file")]
        if not fitting:
            raise NotFoundError(f"The eval set has no score “{version or id_}”.")
        if not ids:
            raise InputError(f"“{fitting[0].version}” is or was live, so its score stays.")
        with service.database.write() as connection:
            evalsets.delete_scores(connection, stored, ids)
    return len(ids)
