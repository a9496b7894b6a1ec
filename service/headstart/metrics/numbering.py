"""Decides what the ids in a file of predictions mean.

Tools number images and classes in different ways, and a wrong reading gives a low score in silence.
Ids are taken as written, unless the files rule that out. The boxes only ever refuse a reading: to
choose the one that scores best would flatter a poor model.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np

from headstart.errors import InputError
from headstart.files.coco import CocoId
from headstart.files.paths import without_suffix
from headstart.metrics.areas import touching_boxes
from headstart.metrics.detections import Detections
from headstart.metrics.labels import LabelSet
from headstart.metrics.scorer import true_detections
from headstart.scoring.arrays import Floats, Ints

MOST_FITTED = 5000  # predictions, the most confident; enough to tell one reading from another
CLOSER = 0.1  # in IoU
MOST_NAMED = 10  # unknown categories
_WORDS = {
    "as-written": "as the truth's own ids",
    "names": "as the images' file names",
    "from-0": "as places in the truth's list of classes, counted from 0",
    "from-1": "as places in the truth's list of classes, counted from 1",
}


class _Question(NamedTuple):
    """The ids of one kind in a file, and the row of the truth that each reading gives each."""

    flag: str
    what: str
    readings: dict[str, Ints]  # -1 for an id that cannot be; the usual reading comes first


def positions(ids: Sequence[CocoId]) -> dict[CocoId, int]:
    """Maps ids to their positions. Tools write the same id as 7 and as "7"."""
    found: dict[CocoId, int] = {str(id_): n for n, id_ in enumerate(ids)}
    whole = {id_: n for id_, n in found.items() if str(id_).removeprefix("-").isdecimal()}
    return found | {int(id_): n for id_, n in whole.items()}


def with_images(
    found: LabelSet, ids: list[CocoId], truth: LabelSet, asked: str | None, path: Path
) -> LabelSet:
    """Puts each detection on its image of the truth, by its id."""
    detections = found.detections
    assert detections
    maps = {"as-written": positions(truth.image_ids)} if truth.image_ids else {}
    maps["names"] = _by_stem(truth)
    question = _Question("--image-ids", "image ids", _readings(ids, maps))

    def fit(rows: Ints) -> Floats:
        return _best_overlaps(
            detections._replace(image=rows, label=0 * rows), truth, by_class=False
        )

    reading, notices = _choose(question, asked, fit, path)
    rows = question.readings[reading]
    if (rows < 0).any():
        raise InputError(
            f"{path} refers to the image {ids[rows.argmin()]!r}, which the truth does not list."
        )
    notices = [*found.notices, *notices]
    return found._replace(detections=detections._replace(image=rows), notices=notices)


def with_classes(
    found: LabelSet,
    ids: Sequence[CocoId],
    truth: LabelSet,
    asked: str | None,
    path: Path,
    usual: str = "as-written",
) -> LabelSet:
    """Gives each detection its class of the truth, by its id. Any other id is a new class."""
    detections = found.detections
    assert detections
    own = truth.class_ids
    in_order = sorted(range(len(own)), key=lambda row: (isinstance(own[row], str), own[row]))
    maps = {usual: {}, "as-written": positions(own)} | {
        f"from-{first}": {
            id_: in_order[place] for id_, place in positions(range(first, first + len(own))).items()
        }
        for first in (0, 1)
    }
    question = _Question("--class-ids", "class ids", _readings(ids, maps))

    def fit(labels: Ints) -> Floats:
        return _best_overlaps(detections._replace(label=labels), truth, by_class=True)

    reading, notices = _choose(question, asked, fit, path)
    labels, classes = question.readings[reading], list(truth.classes)
    if (unknown := np.flatnonzero(labels < 0)).size:
        strays = [str(ids[row]) for row in unknown.tolist()]
        names, numbers = np.unique(strays, return_inverse=True)
        labels[unknown] = len(classes) + numbers
        classes += [f"category {name}" for name in names]
        notices.append(_unknown_categories(strays))
    return found._replace(
        detections=detections._replace(label=labels),
        classes=classes,
        notices=[*found.notices, *notices],
    )


def _unknown_categories(strays: list[str]) -> str:
    """Names the categories of some detections, the most frequent first."""
    names = [name for name, _ in Counter(strays).most_common()]
    if len(names) == 1:
        fact = f"The truth has no category {names[0]}, so its detections count as wrong."
    else:
        more = f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else ""
        fact = (
            f"The truth lacks {len(names):,} of the predicted categories "
            f"({', '.join(names[:MOST_NAMED])}{more}), so their detections count as wrong."
        )
    return f"{fact} Check that both files number their categories alike."


def _readings(ids: Sequence[CocoId], maps: dict[str, dict[CocoId, int]]) -> dict[str, Ints]:
    places = {id_: place for place, id_ in enumerate(dict.fromkeys(ids))}
    each = np.fromiter(map(places.__getitem__, ids), np.int64, len(ids))
    return {
        name: np.array([rows.get(id_, -1) for id_ in places], np.int64)[each]
        for name, rows in maps.items()
    }


def _choose(
    question: _Question, asked: str | None, fit: Callable[[Ints], Floats], path: Path
) -> tuple[str, list[str]]:
    """Returns the reading to use, and a notice if that is not the usual one."""
    flag, what, readings = question
    if asked and asked not in readings:
        raise InputError(f"{flag} {asked} cannot be: this truth has no ids of its own.")
    if asked:
        return asked, []
    distinct = list({rows.tobytes(): name for name, rows in reversed(readings.items())}.values())
    usual = next(iter(readings))
    possible = [name for name in distinct if (readings[name] >= 0).all()]
    chosen = usual if usual in possible or not possible else possible[0]
    if chosen != usual and len(possible) > 1:
        choices = " or ".join(f"{flag} {name}" for name in sorted(possible))
        raise InputError(f"The {what} of {path} can be read in more than one way. Give {choices}.")

    for other in distinct:
        if other != chosen:
            gain = fit(readings[other]) - fit(readings[chosen])
            better, worse = int((gain > CLOSER).sum()), int((gain < -CLOSER).sum())
            if better > 2 * worse + 2 * sqrt(worse) + 3:  # far more than by chance
                raise InputError(
                    f"The {what} of {path} may be misread: {better:,} true boxes fit better if "
                    f"they are read {_WORDS[other]}, and {worse:,} {_WORDS[chosen]}. Say which is "
                    f"right: {flag} {other} or {flag} {chosen}."
                )
    if chosen == usual:
        return chosen, []
    return chosen, [
        f"The {what} cannot be read {_WORDS[usual]}, so they were read {_WORDS[chosen]}."
    ]


def _by_stem(truth: LabelSet) -> dict[CocoId, int]:
    """Maps file names to images, as Ultralytics makes ids: 0007.jpg is 7, and a.jpg is "a"."""
    rows: dict[CocoId, set[int]] = defaultdict(set)
    for row, image in enumerate(truth.images):
        for address in image.addresses:
            name = address.replace("\\", "/").rpartition("/")[2]
            stem = without_suffix(name)
            for id_ in (name, stem, int(stem) if stem.isdecimal() else stem):
                rows[id_].add(row)
    return {id_: own.pop() for id_, own in rows.items() if len(own) == 1}


def _best_overlaps(found: Detections, truth: LabelSet, *, by_class: bool) -> Floats:
    """Gives each true box's highest IoU with a confident prediction, or 0 if none matches it."""
    rows = np.argsort(-found.score, kind="stable")[:MOST_FITTED]
    rows = rows[(found.image[rows] >= 0) & (found.label[rows] >= 0)]
    sample = found._replace(image=found.image[rows], label=found.label[rows], box=found.box[rows])
    true = true_detections(truth)
    pairs = touching_boxes(sample, true if by_class else true._replace(label=0 * true.label))
    best = np.zeros(len(true.image))
    np.maximum.at(best, pairs.final, pairs.overlap)
    return best
