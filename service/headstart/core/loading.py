"""Keeps projects' scores in memory, and reads again only the pages that changed."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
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
from headstart.store.database import Connection, Database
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

    def updated(self, connection: Connection, project: int, thresholds: Thresholds) -> "_Joined":
        """Joins the pages that changed, read anew, with the stretches between them."""
        revisions = scores.revisions(connection, project)
        same = {n for n, page in self.pages.items() if revisions.get(n) == page.revision}
        if len(same) == len(revisions) == len(self.pages):
            return self
        pages, parts = dict(self.pages), []
        for unchanged, numbers in groupby(sorted({*revisions, *pages}), same.__contains__):
            if unchanged:
                parts.append(self.part(list(numbers)))
                continue
            for number in filter(revisions.__contains__, numbers):
                parts.append(scores.load_page(connection, project, number, thresholds))
                pages[number] = _Page.of(revisions[number], parts[-1])
        return _Joined.of({number: pages[number] for number in revisions}, parts)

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
        with self._current(project, [thresholds]) as (joined,):
            return joined.scored

    def load_in_order(
        self,
        project: int,
        under: Sequence[Thresholds],
        people: Mapping[int, str],
        pattern: str | None,
    ) -> tuple[list[Scored], Ordered]:
        """Returns the same images under each of several thresholds, with the labelers' names.

        The first also gives their order, which is found once for all who ask until a change.
        """
        with self._current(project, under) as views:
            named = [
                one.scored._replace(names=Names({**one.scored.names, **people})) for one in views
            ]
            first = views[0]
            if not first.ordered or first.ordered[0] != (people, pattern):
                ordered = put_in_order(named[0], pattern)
                _freeze([ordered.status, *ordered.whole[:3]])
                first.ordered = (dict(people), pattern), ordered
            return named, first.ordered[1]

    @contextmanager
    def _current(self, project: int, under: Sequence[Thresholds]) -> Iterator[list[_Joined]]:
        """Brings views up to one moment. If they do not all fit, the first are kept whole."""
        with self._lock:
            views = [self._views.setdefault((project, one), _View()) for one in under]
            for thresholds in reversed(under):
                self._views.move_to_end((project, thresholds))
        with ExitStack() as locks:
            for view in sorted(views, key=id):  # one order for all threads, so that none deadlocks
                locks.enter_context(view.lock)
            with self._database.snapshot() as connection:
                current = [
                    view.kept.updated(connection, project, thresholds)
                    for view, thresholds in zip(views, under, strict=True)
                ]
            room = self._most_bytes
            for view, joined in zip(views, current, strict=True):
                if joined is not view.kept or view.size > room:
                    view.kept, view.size = joined.within(room)
                room -= view.size
            with self._lock:
                excess = self.size - self._most_bytes
                while excess > 0 and self._views:
                    excess -= self._views.popitem(last=False)[1].size
            yield current


def _freeze(arrays: list[Table]) -> None:
    for array in arrays:
        array.flags.writeable = False


def _arrays(scored: Scored) -> list[Table]:
    columns = scored.images.columns.values()
    return [*columns, scored.counts, scored.notes, scored.edits, *scored.outcomes]
