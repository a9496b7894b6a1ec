"""Keeps projects' scores in memory, and reads again only the pages that changed."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

from headstart.analysis.scored import Scored, join
from headstart.scoring.thresholds import Thresholds
from headstart.store import scores
from headstart.store.database import Database

PAGE_OVERHEAD_BYTES = 4096  # of the objects around its arrays
NAME_OVERHEAD_BYTES = 150


class _Page(NamedTuple):
    revision: int
    scored: Scored
    size: int  # in bytes


@dataclass
class _View:
    """One project under one set of thresholds."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    pages: dict[int, _Page] = field(default_factory=dict)
    size: int = PAGE_OVERHEAD_BYTES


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
        with self._lock:
            view = self._views.setdefault((project, thresholds), _View())
            self._views.move_to_end((project, thresholds))
        with view.lock, self._database.read() as connection:
            pages = {}
            for number, revision in scores.revisions(connection, project).items():
                if (page := view.pages.get(number)) is None or page.revision != revision:
                    scored = scores.load_page(connection, project, number, thresholds)
                    page = _Page(revision, scored, _size(scored))
                pages[number] = page
            self._keep(view, pages)
        return join([page.scored for page in pages.values()])

    def _keep(self, view: _View, pages: dict[int, _Page]) -> None:
        """Keeps as many of a view's pages as fit, and makes room for them."""
        kept, size = {}, PAGE_OVERHEAD_BYTES
        for number, page in pages.items():
            if size + page.size <= self._most_bytes:
                kept[number] = page
                size += page.size
        with self._lock:
            view.pages, view.size = kept, size
            excess = self.size - self._most_bytes
            while excess > 0 and self._views:
                excess -= self._views.popitem(last=False)[1].size


def _size(scored: Scored) -> int:
    arrays = scored.images, scored.counts, scored.notes, scored.edits, *scored.outcomes
    names = sum(NAME_OVERHEAD_BYTES + len(name) for name in scored.names.values())
    return PAGE_OVERHEAD_BYTES + names + sum(array.nbytes for array in arrays)
