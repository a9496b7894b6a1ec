"""Generates a labeling project: a model that learns, is restarted, and levels off."""

import math
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from headstart.demo.stand_in import stamp
from headstart.text import Json

TITLE = "Simulated demo: packages on a belt"
CONTROL = "label"
WIDTH, HEIGHT = 1280, 720
DIFFICULTY = {"bottle": 0.7, "can": 0.9, "carton": 1.0, "pouch": 1.6}  # factors on the error rate
LOOKALIKE = {"bottle": "can", "can": "bottle", "carton": "pouch", "pouch": "carton"}
LABELERS = {1: 0.9, 2: 1.0, 3: 1.15}  # factors on the time per image
USERS = [{"id": id_, "first_name": "Simulated", "last_name": f"labeler {id_}"} for id_ in LABELERS]

BY_HAND_IMAGES = 60
IMAGES_PER_VERSION = 50
SECONDS_PER_TASK = 90

Rectangle = tuple[float, float, float, float]


class Run(NamedTuple):
    """One training session, whose share of right boxes rises from `start` towards `end`."""

    images: int
    start: float
    end: float
    pace: float  # images in which it covers 63% of that way

    def skill(self, image: int) -> float:
        trained_on = image - image % IMAGES_PER_VERSION
        return self.end - (self.end - self.start) * math.exp(-trained_on / self.pace)


RUNS = (Run(500, 0.1, 0.6, 350), Run(2200, 0.25, 0.82, 220))


def simulate(runs: tuple[Run, ...] = RUNS, seed: int = 1) -> Iterator[Json]:
    """Yields annotated tasks in the order of labeling. The last one was labeled just now."""
    rng = random.Random(seed)
    plan: list[tuple[str | None, float]] = [(None, 0.0)] * BY_HAND_IMAGES
    for run in runs:
        plan += [(f"v{n // IMAGES_PER_VERSION + 1}", run.skill(n)) for n in range(run.images)]
    first = datetime.now(UTC) - timedelta(seconds=SECONDS_PER_TASK * (len(plan) + 1))
    for number, (version, skill) in enumerate(plan, 1):
        yield _task(
            rng, number, version, skill, first + timedelta(seconds=SECONDS_PER_TASK * number)
        )


def _task(
    rng: random.Random, number: int, version: str | None, skill: float, opened: datetime
) -> Json:
    predicted, final, seconds = correct(rng, number, skill if version else None)
    labeler = rng.choice(list(LABELERS))
    lead_time = round(seconds * LABELERS[labeler] * rng.lognormvariate(0, 0.2), 1)
    prediction = {
        "id": number,
        "model_version": version,
        "created_at": stamp(opened),
        "result": predicted,
    }
    annotation = {
        "id": number,
        "result": final,
        "completed_by": labeler,
        "lead_time": lead_time,
        "created_at": stamp(opened + timedelta(seconds=lead_time)),
        "parent_prediction": number if version else None,
        "was_cancelled": rng.random() < 0.005,
    }
    return {
        "id": number,
        "data": {"image": f"simulated/{number:05d}.jpg"},
        "annotations": [annotation],
        "predictions": [prediction] if version else [],
    }


def correct(
    rng: random.Random, task: int, skill: float | None
) -> tuple[list[Json], list[Json], float]:
    """Simulates one image: the model's boxes, the corrected ones, and the seconds taken."""
    predicted, final, seconds = [], [], 3.0
    for slot in rng.sample(range(12), rng.randint(3, 9)):
        id_, label, box = f"{task}-{slot}", rng.choice(list(DIFFICULTY)), _place(rng, slot)
        fate = "missed" if skill is None else _fate(rng, skill, label)
        seconds += {"kept": 0.5, "adjusted": 3, "class_changed": 2, "deleted": 1.5, "missed": 6}[
            fate
        ]
        if fate != "missed":
            predicted.append(_predicted(rng, id_, box, label, fate))
        if fate != "deleted":
            origin = {"kept": "prediction", "missed": "manual"}.get(fate, "prediction-changed")
            final.append(region(id_, box, label) | {"origin": origin})
    return predicted, final, seconds


def guess(rng: random.Random, truth: list[Json], skill: float) -> list[Json]:
    """Simulates the model's boxes on a frame labeled from scratch, so none is exactly alike."""
    predicted = []
    for true in truth:
        value, label = true["value"], true["value"]["rectanglelabels"][0]
        x, y = (value[axis] + rng.gauss(0, 0.3) for axis in "xy")
        # A frame that is hard for one version is hard for the next.
        fate = _fate(random.Random(true["id"]), skill + rng.gauss(0, 0.02), label)
        if fate != "missed":
            box = x, y + 40 * (fate == "deleted"), value["width"], value["height"]
            predicted.append(_predicted(rng, true["id"], box, label, fate))
    return predicted


def _fate(rng: random.Random, skill: float, label: str) -> str:
    if rng.random() >= (1 - skill) * DIFFICULTY[label]:
        return "kept"
    return rng.choices(("adjusted", "class_changed", "deleted", "missed"), (4, 1, 2, 3))[0]


def _predicted(rng: random.Random, id_: str, box: Rectangle, label: str, fate: str) -> Json:
    box = _shift(rng, box) if fate == "adjusted" else box
    confidence = rng.betavariate(*{"kept": (7, 2), "deleted": (3, 4)}.get(fate, (5, 3)))
    named = LOOKALIKE[label] if fate == "class_changed" else label
    return region(id_, box, named) | {"score": round(confidence, 3)}


def _place(rng: random.Random, slot: int) -> Rectangle:
    """Packages lie side by side, in three lanes."""
    x, y = slot % 4 * 24 + rng.uniform(3, 9), slot // 4 * 31 + rng.uniform(4, 9)
    return x, y, rng.uniform(9, 16), rng.uniform(14, 24)


def _shift(rng: random.Random, box: Rectangle) -> Rectangle:
    x, y, width, height = box
    dx, dy = (rng.choice((-1, 1)) * rng.uniform(0.06, 0.16) for _ in range(2))
    return x + dx * width, y + dy * height, width, height


def region(id_: str, box: Rectangle, label: str) -> Json:
    value = dict(zip(("x", "y", "width", "height"), (round(v, 2) for v in box), strict=True))
    return {
        "id": id_,
        "type": "rectanglelabels",
        "from_name": CONTROL,
        "to_name": "image",
        "original_width": WIDTH,
        "original_height": HEIGHT,
        "value": value | {"rotation": 0, "rectanglelabels": [label]},
    }
