"""The outcome of every region, as columns: a report reads each of them whole, several times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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

    @classmethod
    def of(cls, table: Table) -> "Outcomes":
        columns = {name: table[name].copy() for name in cls._fields[1:]}
        classes, codes = np.unique([columns["label"], columns["final_label"]], return_inverse=True)
        columns["label"], columns["final_label"] = codes.astype(np.int32)
        return cls(classes, **columns)

    def only(self, wanted: Bools) -> "Outcomes":
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        return Outcomes._make((self.classes, *(column.take(rows) for column in self[1:])))

    def of_images(self, wanted: Bools) -> "Outcomes":
        if wanted.all():
            return self
        # Often only the last few are wanted, and then the other regions need no look.
        first = np.searchsorted(self.image, np.int32(wanted.argmax()))
        rest = Outcomes._make((self.classes, *(column[first:] for column in self[1:])))
        return rest.only(wanted.take(rest.image))

    def code_of(self, class_name: str) -> int:
        """The class's position in `classes`, or -1 if no region has it."""
        return int(np.flatnonzero(self.classes == key_of(class_name)).max(initial=-1))

    def tally(self, group: NDArray[np.integer], groups: int) -> Ints:
        return tally(group, self.outcome, groups)


def tally(group: NDArray[np.integer], outcome: NDArray[np.integer], groups: int) -> Ints:
    """Counts each outcome in each group: (groups, outcomes).

    A column lies together in memory, since reports sum columns. `take_rows` keeps it so.
    """
    cells = outcome.astype(np.int64)
    cells *= groups
    cells += group
    return np.bincount(cells, minlength=groups * len(Outcome)).reshape(len(Outcome), groups).T


def join_outcomes(parts: Sequence[Outcomes], first_images: Sequence[int]) -> Outcomes:
    parts = parts or [Outcomes.of(np.zeros(0, OUTCOME))]
    classes = np.array(sorted({key for part in parts for key in part.classes.tolist()}), np.int64)

    def renumbered(part: Outcomes, first_image: int) -> Outcomes:
        if len(part.classes) < len(classes):
            codes = np.searchsorted(classes, part.classes).astype(np.int32)
            part = part._replace(
                label=codes.take(part.label), final_label=codes.take(part.final_label)
            )
        return part._replace(image=part.image + first_image)

    columns = zip(*(part[1:] for part in map(renumbered, parts, first_images or [0])), strict=True)
    return Outcomes._make((classes, *map(np.concatenate, columns)))
