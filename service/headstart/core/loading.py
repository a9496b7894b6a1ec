"""Keeps projects' scores in memory, and reads again only the pages that changed."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from headstart.analysis.outcomes import join_classes
from headstart.analysis.scored import Scored, join, join_names
from headstart.scoring.arrays import Ints, Table
from headstart.scoring.names import Names
from headstart.scoring.thresholds import Thresholds
from headstart.store import scores
from headstart.store.database import Connection, Database
from headstart.store.scores import TASKS_PER_PAGE

VIEW_OVERHEAD_BYTES = 8192  # of the objects around its arrays
PAGE_OVERHEAD_BYTES = 512
NAME_OVERHEAD_BYTES = 150


class _Page(NamedTuple):
    """A page's part in a view. Its names and classes go when it does."""

    revision: int
    names: Names
    classes: Ints
    size: int  # in bytes


@dataclass
class _View:
    """One project under one set of thresholds. `scored` is all of `pages`, joined."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    pages: dict[int, _Page] = field(default_factory=dict)
    scored: Scored = field(default_factory=lambda: join([]))
    size: int = VIEW_OVERHEAD_BYTES


class Loader:
    """Keeps at most `most_bytes`, and drops the views that were used longest ago."""

    def __init__(self, database: Database, most_bytes: int) -> None:
        self._database, self._most_bytes = database, most_bytes
        self._views: OrderedDict[tuple[int, Thresholds], _View] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        """How many bytes are kept."""
        return sum(view.size for view in self._views.values())

    def load(self, project: int, thresholds: Thresholds) -> Scored:
        """Returns the project's scores as of now. The arrays are shared, and so read-only."""
        with self._lock:
            view = self._views.setdefault((project, thresholds), _View())
            self._views.move_to_end((project, thresholds))
        with view.lock, self._database.read() as connection:
            revisions, scored = scores.revisions(connection, project), view.scored
            if revisions != {number: page.revision for number, page in view.pages.items()}:
                pages, scored = _updated(view, revisions, connection, project, thresholds)
                self._keep(view, pages, scored)
        with self._lock:
            excess = self.size - self._most_bytes
            while excess > 0 and self._views:
                excess -= self._views.popitem(last=False)[1].size
        for array in _arrays(scored):
            array.flags.writeable = False
        return scored._replace(names=Names(scored.names))

    def _keep(self, view: _View, pages: dict[int, _Page], scored: Scored) -> None:
        """Keeps as many of a view's first pages as fit."""
        kept: dict[int, _Page] = {}
        size = VIEW_OVERHEAD_BYTES
        for number, page in pages.items():
            if size + page.size > self._most_bytes:
                scored = _joined([_on_pages(scored, list(kept))] if kept else [], kept)
                break
            kept[number] = page
            size += page.size
        view.pages, view.scored, view.size = kept, scored, size


def _updated(
    view: _View,
    revisions: dict[int, int],
    connection: Connection,
    project: int,
    thresholds: Thresholds,
) -> tuple[dict[int, _Page], Scored]:
    """Joins the pages that changed, read anew, with the stretches of the view between them."""
    pages = {n: page for n, page in view.pages.items() if revisions.get(n) == page.revision}
    parts = []
    for unchanged, numbers in groupby(sorted({*revisions, *view.pages}), set(pages).__contains__):
        if unchanged:
            parts.append(_on_pages(view.scored, list(numbers)))
            continue
        for number in filter(revisions.__contains__, numbers):
            part = scores.load_page(connection, project, number, thresholds)
            pages[number] = _Page(revisions[number], part.names, part.outcomes.classes, _size(part))
            parts.append(part)
    pages = dict(sorted(pages.items()))
    return pages, _joined(parts, pages)


def _on_pages(scored: Scored, numbers: list[int]) -> Scored:
    """Gives the images from the first of these pages to the last."""
    before, last = numbers[0] * TASKS_PER_PAGE - 1, (numbers[-1] + 1) * TASKS_PER_PAGE - 1
    return scored.between(*np.searchsorted(scored.images["task"], [before, last], "right").tolist())


def _joined(parts: list[Scored], pages: dict[int, _Page]) -> Scored:
    """Joins the parts, with only the names and the classes that their pages have."""
    scored = join([part._replace(names=Names()) for part in parts])
    return scored._replace(
        names=join_names(page.names for page in pages.values()),
        outcomes=scored.outcomes.coded_by(join_classes([page.classes for page in pages.values()])),
    )


def _arrays(scored: Scored) -> list[Table]:
    columns = scored.images.columns.values()
    return [*columns, scored.counts, scored.notes, scored.edits, *scored.outcomes]


def _size(scored: Scored) -> int:
    names = NAME_OVERHEAD_BYTES * len(scored.names) + sum(map(len, scored.names.values()))
    return PAGE_OVERHEAD_BYTES + names + sum(array.nbytes for array in _arrays(scored))
