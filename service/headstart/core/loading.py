"""Keeps projects' scores in memory, and reads again only the pages that changed."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from headstart.analysis.outcomes import join_classes
from headstart.analysis.scored import Scored, join
from headstart.analysis.selection import Ordered, put_in_order
from headstart.analysis.sorting import distinct
from headstart.scoring.arrays import Ints, Table
from headstart.scoring.names import Names
from headstart.scoring.thresholds import Thresholds
from headstart.store import scores
from headstart.store.database import Database
from headstart.store.scores import TASKS_PER_PAGE

VIEW_OVERHEAD_BYTES = 8192  # of the objects around its arrays
PAGE_OVERHEAD_BYTES = 512
NAME_OVERHEAD_BYTES = 150
ORDER_BYTES = 25  # for each image


class _Page(NamedTuple):
    """A page's part in a view, besides its images."""

    revision: int
    classes: Ints
    labelers: dict[int, str]  # a name can change, unlike the text behind a hash
    size: int  # in bytes

    @classmethod
    def of(cls, revision: int, scored: Scored) -> "_Page":
        ids = scored.names.keys() & distinct(scored.images["labeler"]).tolist()
        size = (
            PAGE_OVERHEAD_BYTES + NAME_OVERHEAD_BYTES * len(ids) + ORDER_BYTES * len(scored.images)
        )
        size += sum(array.nbytes for array in _arrays(scored))
        return cls(revision, scored.outcomes.classes, {id_: scored.names[id_] for id_ in ids}, size)


@dataclass
class _Joined:
    """Some pages of a project, as one."""

    pages: dict[int, _Page]
    scored: Scored
    ordered: tuple[object, Ordered] | None = None  # the last order, after what it was made for

    @classmethod
    def of(cls, pages: dict[int, _Page], parts: list[Scored]) -> "_Joined":
        scored, classes = join(parts), join_classes([page.classes for page in pages.values()])
        scored = scored._replace(outcomes=scored.outcomes.coded_by(classes))
        for page in pages.values():
            scored.names.update(page.labelers)
        _freeze(_arrays(scored))
        return cls(pages, scored)

    def part(self, numbers: list[int]) -> Scored:
        """Gives the images from the first of these pages to the last."""
        edges = numbers[0] * TASKS_PER_PAGE - 1, (numbers[-1] + 1) * TASKS_PER_PAGE - 1
        start, stop = np.searchsorted(self.scored.images["task"], edges, "right").tolist()
        return self.scored.between(start, stop)

    def within(self, most_bytes: int) -> tuple["_Joined", int]:
        """Gives as many of the first pages as fit, and their size."""
        names = self.scored.names
        fixed = (
            VIEW_OVERHEAD_BYTES + NAME_OVERHEAD_BYTES * len(names) + sum(map(len, names.values()))
        )
        sizes = np.cumsum([fixed, *(page.size for page in self.pages.values())])
        fitting = int((sizes[1:] <= most_bytes).sum())
        if fitting == len(self.pages):
            return self, int(sizes[-1])
        if not fitting:
            return _Joined.of({}, []), VIEW_OVERHEAD_BYTES
        pages = dict(list(self.pages.items())[:fitting])
        return _Joined.of(pages, [self.part(list(pages))]), int(sizes[fitting])


@dataclass
class _View:
    """One project under one set of thresholds."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    kept: _Joined = field(default_factory=lambda: _Joined.of({}, []))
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
        """Returns the project's scores as of now. They are shared, and not to be changed."""
        with self._current(project, thresholds) as joined:
            return joined.scored

    def load_in_order(
        self, project: int, thresholds: Thresholds, people: Mapping[int, str], pattern: str | None
    ) -> tuple[Scored, Ordered]:
        """Also names the labelers and orders the images, once for all who ask until a change."""
        with self._current(project, thresholds) as joined:
            scored = joined.scored._replace(names=Names({**joined.scored.names, **people}))
            if not joined.ordered or joined.ordered[0] != (people, pattern):
                ordered = put_in_order(scored, pattern)
                _freeze([ordered.status, *ordered.whole[:3]])
                joined.ordered = (dict(people), pattern), ordered
            return scored, joined.ordered[1]

    @contextmanager
    def _current(self, project: int, thresholds: Thresholds) -> Iterator[_Joined]:
        with self._lock:
            view = self._views.setdefault((project, thresholds), _View())
            self._views.move_to_end((project, thresholds))
        with view.lock:
            joined = self._updated(view.kept, project, thresholds)
            if joined is not view.kept:
                view.kept, view.size = joined.within(self._most_bytes)
            with self._lock:
                excess = self.size - self._most_bytes
                while excess > 0 and self._views:
                    excess -= self._views.popitem(last=False)[1].size
            yield joined

    def _updated(self, old: _Joined, project: int, thresholds: Thresholds) -> _Joined:
        """Joins the pages that changed, read anew, with the stretches of `old` between them."""
        with self._database.read() as connection:
            revisions = scores.revisions(connection, project)
            same = {n for n, page in old.pages.items() if revisions.get(n) == page.revision}
            if len(same) == len(revisions) == len(old.pages):
                return old
            pages, parts = dict(old.pages), []
            for unchanged, numbers in groupby(sorted({*revisions, *pages}), same.__contains__):
                if unchanged:
                    parts.append(old.part(list(numbers)))
                    continue
                for number in filter(revisions.__contains__, numbers):
                    parts.append(scores.load_page(connection, project, number, thresholds))
                    pages[number] = _Page.of(revisions[number], parts[-1])
        return _Joined.of({number: pages[number] for number in revisions}, parts)


def _freeze(arrays: list[Table]) -> None:
    for array in arrays:
        array.flags.writeable = False


def _arrays(scored: Scored) -> list[Table]:
    columns = scored.images.columns.values()
    return [*columns, scored.counts, scored.notes, scored.edits, *scored.outcomes]
