"""Keeps projects' scores in memory, and reads again only the pages that changed."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from headstart.analysis.scored import Scored, join
from headstart.scoring.thresholds import Thresholds
from headstart.store import scores
from headstart.store.database import Database

MOST_CACHED_IMAGES = 1_500_000  # about 600 MB at eight regions each
MOST_CACHED_VIEWS = 200


@dataclass
class _View:
    """One project under one set of thresholds."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    pages: dict[int, tuple[int, Scored]] = field(default_factory=dict)
    images: int = 0


class Loader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._views: OrderedDict[tuple[int, Thresholds], _View] = OrderedDict()
        self._lock = threading.Lock()

    def load(self, project: int, thresholds: Thresholds) -> Scored:
        return join(self.pages(project, thresholds))

    def pages(self, project: int, thresholds: Thresholds) -> list[Scored]:
        view = self._view(project, thresholds)
        with view.lock, self._database.read() as connection:
            known = view.pages
            view.pages = {
                page: known[page]
                if page in known and known[page][0] == revision
                else (revision, scores.load_page(connection, project, page, thresholds))
                for page, revision in scores.revisions(connection, project).items()
            }
            found = [scored for _, scored in view.pages.values()]
            view.images = sum(len(scored.images) for scored in found)
            return found

    def _view(self, project: int, thresholds: Thresholds) -> _View:
        with self._lock:
            views = self._views
            view = views.setdefault((project, thresholds), _View())
            views.move_to_end((project, thresholds))
            while len(views) > MOST_CACHED_VIEWS or (
                len(views) > 1 and sum(view.images for view in views.values()) > MOST_CACHED_IMAGES
            ):
                views.popitem(last=False)
            return view
