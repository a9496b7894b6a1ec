"""The outcome of every region, as columns: a report reads each of them whole, several times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.analysis.sorting import distinct
from headstart.scoring.arrays import Bools, Floats, Ints, Table
from headstart.scoring.matching import OUTCOME, Outcome
from headstart.scoring.names import key_of


class Outcomes(NamedTuple):
    """The fields of `OUTCOME`, ordered by image. Here a label is a position in `classes`."""

    classes: Ints  # the keys of their names, sorted
    image: NDArray[np.int32]
    outcome: NDArray[np.uint8]
    kind: NDArray[np.uint8]
    label: NDArray[np.int32]
    final_label: NDArray[np.int32]
    confidence: Floats
    area: NDArray[np.float32]
    effect: NDArray[np.uint8]

    @classmethod
    def of(cls, table: Table) -> "Outcomes":
        columns = {name: table[name].copy() for name in cls._fields[1:]}
        changed = np.flatnonzero(columns["label"] != columns["final_label"])
        changed_to = columns["final_label"][changed]
        classes = join_classes([columns["label"], changed_to])
        columns["label"] = np.searchsorted(classes, columns["label"]).astype(np.int32)
        columns["final_label"] = columns["label"].copy()
        columns["final_label"][changed] = np.searchsorted(classes, changed_to)
        return cls(classes, **columns)

    def only(self, wanted: Bools) -> "Outcomes":
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        return Outcomes._make((self.classes, *(column.take(rows) for column in self[1:])))

    def between(self, start: int, stop: int) -> "Outcomes":
        """Gives the regions of the images from row `start` up to `stop`, with no copy."""
        rows = slice(*np.searchsorted(self.image, np.array([start, stop], np.int32)))
        return Outcomes._make((self.classes, *(column[rows] for column in self[1:])))

    def of_images(self, wanted: Bools) -> "Outcomes":
        # Often only the last few are wanted, and then the other regions need no look.
        start = int(wanted.argmax()) if len(wanted) else 0
        rest = self.between(start, len(wanted))
        return rest if wanted[start:].all() else rest.only(wanted.take(rest.image))

    def shifted(self, images: int) -> "Outcomes":
        return self._replace(image=self.image + images) if images else self

    def coded_by(self, classes: Ints) -> "Outcomes":
        """Numbers the labels by other sorted keys: more, or only those that occur."""
        if len(classes) == len(self.classes):
            return self
        codes = np.searchsorted(classes, self.classes).astype(np.int32)
        label, final_label = codes.take(self.label), codes.take(self.final_label)
        return self._replace(classes=classes, label=label, final_label=final_label)

    def code_of(self, class_name: str) -> int:
        """The class's position in `classes`, or -1 if no region has it."""
        return int(np.flatnonzero(self.classes == key_of(class_name)).max(initial=-1))

    def tally(self, group: NDArray[np.integer], groups: int) -> Ints:
        return tally(group, self.outcome, groups)


def tally(group: NDArray[np.integer], outcome: NDArray[np.integer], groups: int) -> Ints:
    """Counts each outcome in each group: (groups, outcomes).

    A column lies together in memory, since reports sum columns. `take_rows` keeps it so.
    """
    cells = np.multiply(outcome, groups, dtype=np.int64)
    cells += group
    return np.bincount(cells, minlength=groups * len(Outcome)).reshape(len(Outcome), groups).T


def join_outcomes(parts: Sequence[Outcomes], first_images: Sequence[int]) -> Outcomes:
    parts = parts or [Outcomes.of(np.zeros(0, OUTCOME))]
    classes = join_classes([part.classes for part in parts])
    renumbered = (
        part.coded_by(classes).shifted(first)[1:]
        for part, first in zip(parts, first_images or [0], strict=True)
    )
    return Outcomes._make((classes, *map(np.concatenate, zip(*renumbered, strict=True))))


def join_classes(parts: Sequence[Ints]) -> Ints:
    return distinct(np.zeros(0, np.int64), *parts)
