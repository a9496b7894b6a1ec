"""Reads what the gateway did to the prelabels of a project's images, a cached page at a time."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from headstart.analysis.outcomes import Outcomes, join_outcomes
from headstart.analysis.scored import find_rows
from headstart.analysis.selection import Selection, counts_by_image
from headstart.scoring.arrays import Table
from headstart.scoring.matching import OUTCOME, grade
from headstart.scoring.thresholds import Thresholds
from headstart.store import gateway_images, scores
from headstart.store.database import Database
from headstart.store.scores import TASKS_PER_PAGE

MOST_CACHED_PAGES = 2048  # about 80 MB when all are full
MOST_CACHED_UNCUT = 256  # as much, at eight regions an image

KEY = [("task", "<i8"), ("annotation", "<i8")]
HANDLED = np.dtype(
    [*KEY, ("cutoffs", "<i8"), ("challenger", "<i8"), ("side", "u1"), ("share", "<f8")]
)


def read_handled(database: Database, project: int) -> Table:
    """Returns a `HANDLED` row for each annotation that has one, in the order of their tasks."""
    with database.read() as connection:
        revisions = scores.revisions(connection, project)
    pages = (_handled(database, project, *page) for page in revisions.items())
    return np.frombuffer(b"".join(pages), HANDLED)


def with_hidden(
    database: Database, project: int, selection: Selection, thresholds: Thresholds
) -> Selection:
    """Scores the selected images as if no cut-off had hidden anything from their labelers."""
    scored, wanted = selection.scored, selection.of_any_class
    with database.read() as connection:
        if not gateway_images.has_cutoffs(connection, project):
            return selection
        revisions = scores.revisions(connection, project)
    touched = set((scored.images["task"][wanted] // TASKS_PER_PAGE).tolist())
    pages = [_uncut(database, project, p, revisions[p], thresholds) for p in touched & {*revisions}]
    if not any(len(keys) for keys, _ in pages):
        return selection

    rows, found = find_rows(scored.images, np.concatenate([keys for keys, _ in pages]))
    found &= wanted[rows]
    first_keys = np.cumsum([0, *(len(keys) for keys, _ in pages)])[:-1].tolist()
    uncut = join_outcomes([outcomes for _, outcomes in pages], first_keys).of_images(found)
    uncut = uncut._replace(image=rows[uncut.image].astype(np.int32))
    as_served = wanted.copy()
    as_served[rows[found]] = False

    both = join_outcomes([scored.outcomes.of_images(as_served), uncut], [0, 0])
    by_image = np.argsort(both.image, kind="stable")
    outcomes = Outcomes._make((both.classes, *(column[by_image] for column in both[1:])))
    whole = scored._replace(outcomes=outcomes, counts=outcomes.tally(outcomes.image, len(wanted)))
    counts = counts_by_image(whole, selection.filters)[selection.timeline.rows]
    return replace(selection, scored=whole, counts=counts)


@lru_cache(MOST_CACHED_PAGES)
def _handled(database: Database, project: int, page: int, _revision: int) -> bytes:
    with database.read() as connection:
        return np.array(gateway_images.on_page(connection, project, page), HANDLED).tobytes()


@lru_cache(MOST_CACHED_UNCUT)
def _uncut(
    database: Database, project: int, page: int, _revision: int, thresholds: Thresholds
) -> tuple[Table, Outcomes]:
    with database.read() as connection:
        keys, overlaps = gateway_images.uncut_on_page(connection, project, page)
    outcomes = grade(overlaps, thresholds) if keys else np.zeros(0, OUTCOME)
    return np.array(keys, KEY), Outcomes.of(outcomes)
