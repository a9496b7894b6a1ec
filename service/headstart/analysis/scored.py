"""Annotations after scoring, as tables. Files and the store both end up in this form."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from headstart.analysis.outcomes import Outcomes, join_outcomes
from headstart.scoring.arrays import Bools, Ints, Table
from headstart.scoring.edits import NO_EDITS
from headstart.scoring.matching import OUTCOME, Outcome, grade, grade_edits
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Overlaps
from headstart.scoring.thresholds import Thresholds


class Status(IntEnum):
    """Whether an annotation is compared, or else the one reason why it is left out."""

    COMPARED = 0
    SKIPPED = 1
    COPIED = 2
    AUTO_ACCEPTED = 3
    NO_PREDICTION = 4
    PREDICTION_UNKNOWN = 5
    UNREADABLE = 6


class Topic(IntEnum):
    """What a note on an image is about, and so what its text is."""

    UNSCORED = 0  # the type of a result that is not scored
    UNREADABLE = 1  # the cause
    UNOPENED = 2  # the version of a prediction on a task that was not compared
    RESIZED = 3  # the two sizes, where the prediction and the editor disagree on the image's
    # Only with a fixed model, and so never stored. The version that the labels began as:
    OWN_PRELABELS = 4
    OTHER_PRELABELS = 5  # empty if it is not known


NO_LABELER = -1

# These layouts are stored: a change needs a migration. Times are seconds since 1970, 0 if missing.
IMAGE = np.dtype(
    [
        ("task", "<i8"),
        ("annotation", "<i8"),
        ("labeler", "<i8"),
        ("annotated_at", "<f8"),
        ("lead_time", "<f8"),  # NaN if missing
        ("status", "u1"),
        # The prediction that the labeler opened:
        ("opened_at", "<f8"),  # NaN if none
        ("opened_empty", "?"),
        ("blank_start", "?"),  # nothing was on the canvas, and no prediction had regions to offer
        # The prediction compared, which is the same one unless a model version is fixed:
        ("predicted_at", "<f8"),
        ("version", "<i8"),
        ("as_opened", "?"),
        ("untrained", "?"),  # made before the task's first annotation
    ]
)
NOTE = np.dtype([("image", "<i4"), ("topic", "u1"), ("text", "<i8")])


@dataclass(frozen=True)
class Images:
    """An `IMAGE` table that is stored by column, since a report reads many columns whole."""

    columns: dict[str, Table]

    @classmethod
    def of(cls, records: Table) -> "Images":
        return cls({name: records[name].copy() for name in IMAGE.names or ()})

    def __len__(self) -> int:
        return len(self.columns["task"])

    @overload
    def __getitem__(self, key: int) -> Any: ...
    @overload
    def __getitem__(self, key: str | slice | list[int] | Ints | Bools) -> Table: ...
    def __getitem__(self, key: Any) -> Any:
        """Gives a column by its name, and else the records of some rows, as NumPy would."""
        if isinstance(key, str):
            return self.columns[key]
        found = {name: column[key] for name, column in self.columns.items()}
        records = np.empty(np.shape(found["task"]), IMAGE)
        for name, column in found.items():
            records[name] = column
        return records[()]  # one row is a record, not an array


class Scored(NamedTuple):
    images: Images
    counts: NDArray[Any]  # (images, outcomes), in 32 bits and stored by column
    outcomes: Outcomes
    notes: Table  # NOTE
    names: Names  # also the labelers' names, by their ids
    edits: Table = NO_EDITS  # the EDITS that count

    @classmethod
    def of(
        cls, images: Table, outcomes: Table, notes: Table, names: Names, edits: Table = NO_EDITS
    ) -> "Scored":
        columns = Outcomes.of(outcomes)
        counts = columns.tally(columns.image, len(images)).astype(np.int32)
        return cls(Images.of(images), counts, columns, notes, names, edits[edits["counted"]])

    def between(self, start: int, stop: int) -> "Scored":
        """Gives the images from row `start` up to `stop`. They keep all names and classes."""

        def within(records: Table) -> Table:
            found = records.take(np.arange(*np.searchsorted(records["image"], [start, stop])))
            found["image"] -= start
            return found

        images = Images({name: column[start:stop] for name, column in self.images.columns.items()})
        outcomes = self.outcomes.between(start, stop).shifted(-start)
        notes, edits = within(self.notes), within(self.edits)
        return Scored(images, self.counts[start:stop], outcomes, notes, self.names, edits)

    def name_of(self, labeler: int) -> str:
        return "Unknown" if labeler == NO_LABELER else self.names.get(labeler, f"Labeler {labeler}")

    def noted(self, topic: Topic) -> Bools:
        """Marks the images that have a note on the topic."""
        marked = np.zeros(len(self.images), bool)
        marked[self.notes["image"][self.notes["topic"] == topic]] = True
        return marked

    def texts(self, topic: Topic, shown: Bools) -> list[tuple[int, str]]:
        """The image and the text of each note on the topic."""
        notes = self._notes_on(topic, shown)
        return [(image, self.names[key]) for image, key in notes[["image", "text"]].tolist()]

    def count_texts(self, topic: Topic, shown: Bools) -> Counter[str]:
        keys, counts = np.unique(self._notes_on(topic, shown)["text"], return_counts=True)
        return Counter(
            {self.names[k]: n for k, n in zip(keys.tolist(), counts.tolist(), strict=True)}
        )

    def _notes_on(self, topic: Topic, shown: Bools) -> Table:
        return self.notes.compress((self.notes["topic"] == topic) & shown.take(self.notes["image"]))


class Measured(NamedTuple):
    """Annotations and their regions' overlaps, before any threshold is applied."""

    images: Table
    overlaps: Overlaps
    notes: Table
    names: Names
    edits: Table

    def graded(self, thresholds: Thresholds) -> Scored:
        outcomes = grade(self.overlaps, thresholds)
        edits = grade_edits(self.overlaps, self.edits, thresholds)
        return Scored.of(self.images, outcomes, self.notes, self.names, edits)


def join(parts: Sequence[Scored]) -> Scored:
    parts = parts or [
        Scored.of(np.zeros(0, IMAGE), np.zeros(0, OUTCOME), np.zeros(0, NOTE), Names())
    ]
    first_images = np.cumsum([0, *(len(part.images) for part in parts)])[:-1]

    def renumbered(tables: list[Table]) -> Table:
        # As bytes, since numpy copies records field by field.
        joined = np.concatenate([t.view(np.uint8) for t in tables]).view(tables[0].dtype)
        joined["image"] += np.repeat(first_images, list(map(len, tables)))
        return joined

    names = Names()
    for own in {id(part.names): part.names for part in parts}.values():  # stretches share theirs
        names.update(own)
    columns = parts[0].images.columns
    counts = np.empty((sum(len(part.images) for part in parts), len(Outcome)), np.int32, order="F")
    return Scored(
        Images({name: np.concatenate([part.images[name] for part in parts]) for name in columns}),
        np.concatenate([part.counts for part in parts], out=counts),
        join_outcomes([part.outcomes for part in parts], first_images.tolist()),
        renumbered([part.notes for part in parts]),
        names,
        renumbered([part.edits for part in parts]),
    )


def find_rows(images: Images, keyed: Table) -> tuple[Ints, Bools]:
    """Finds each task and annotation among the images. Returns the rows, and which were found."""
    if not len(images):
        return np.zeros(len(keyed), np.int64), np.zeros(len(keyed), bool)
    ids = images["annotation"]
    by_id = np.argsort(ids, kind="stable")
    rows = by_id.take(np.searchsorted(ids[by_id], keyed["annotation"]), mode="clip")
    return rows, (ids[rows] == keyed["annotation"]) & (images["task"][rows] == keyed["task"])
