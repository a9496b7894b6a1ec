"""Generates Label Studio exports of boxes, with every field that a real one has."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Box = tuple[float, float, float, float]  # x, y, width, height in percent

WIDTH, HEIGHT = 1920, 1080
LABELS = ("person", "car", "truck", "bus", "bicycle", "motorcycle", "dog", "cat", "sign", "light")
ITERATIONS = 10
START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def _stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _random_box(rng: random.Random, largest: float) -> Box:
    width, height = (rng.uniform(largest / 5, largest) for _ in range(2))
    return rng.uniform(0, 100 - width), rng.uniform(0, 100 - height), width, height


def _nudge(rng: random.Random, box: Box) -> Box:
    x, y, width, height = box
    x = max(0.0, x + rng.uniform(-0.12, 0.12) * width)
    y = max(0.0, y + rng.uniform(-0.12, 0.12) * height)
    width = min(100 - x, width * rng.uniform(0.85, 1.15))
    height = min(100 - y, height * rng.uniform(0.85, 1.15))
    return x, y, width, height


def _region(region_id: str, box: Box, label: str, **extra: object) -> Json:
    x, y, width, height = box
    value = {"x": x, "y": y, "width": width, "height": height, "rotation": 0}
    return {
        "id": region_id,
        "type": "rectanglelabels",
        "from_name": "label",
        "to_name": "image",
        "original_width": WIDTH,
        "original_height": HEIGHT,
        "image_rotation": 0,
        "value": value | {"rectanglelabels": [label]},
        **extra,
    }


def _results(rng: random.Random, boxes: int, error: float) -> tuple[list[Json], list[Json]]:
    """Return the model's regions, and the regions after a person has corrected them."""
    predicted: list[Json] = []
    final: list[Json] = []
    largest = min(30.0, 85 / boxes**0.5)  # crowded images have smaller objects
    for _ in range(boxes + rng.randint(-min(boxes // 2, 4), min(boxes // 2, 4))):
        name, box = f"{rng.getrandbits(40):010x}", _random_box(rng, largest)
        label, score = rng.choice(LABELS), rng.uniform(0.3, 1)
        fate = "kept"
        if rng.random() < error:
            fate = rng.choices(("adjusted", "relabelled", "deleted", "missed"), (4, 1, 2, 3))[0]
        if fate == "missed":
            final.append(_region(name, box, label, origin="manual"))
            continue
        predicted.append(_region(name, box, label, score=score))
        if fate == "adjusted":
            box = _nudge(rng, box)
        elif fate == "relabelled":
            label = rng.choice([other for other in LABELS if other != label])
        if fate != "deleted":
            origin = "prediction" if fate == "kept" else "prediction-changed"
            final.append(_region(name, box, label, score=score, origin=origin))
    return predicted, final


def make_task(rng: random.Random, number: int, boxes: int, iteration: int) -> Json:
    predicted, final = _results(rng, boxes, error=0.55 - 0.04 * iteration)
    done = START + timedelta(seconds=30 * number)
    created, predicted_at, done_at = (
        _stamp(t) for t in (START, done - timedelta(seconds=29), done)
    )
    common = {"task": number, "project": 1}
    prediction = {
        "id": number,
        "model_version": f"v{iteration + 1}",
        "result": predicted,
        "score": sum(region["score"] for region in predicted) / max(len(predicted), 1),
        "cluster": None,
        "neighbors": None,
        "mislabeling": 0.0,
        "created_at": predicted_at,
        "updated_at": predicted_at,
    }
    annotation = {
        "id": number,
        "completed_by": rng.randint(1, 5),
        "result": final,
        "was_cancelled": False,
        "ground_truth": False,
        "created_at": done_at,
        "updated_at": done_at,
        "draft_created_at": None,
        "lead_time": round(rng.uniform(4, 28), 3),
        "prediction": {},
        "result_count": len(final),
        "unique_id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "parent_prediction": number,
        "parent_annotation": None,
    }
    return {
        "id": number,
        "annotations": [annotation | common],
        "drafts": [],
        "predictions": [prediction | common],
        "data": {"image": f"/data/upload/1/{number:07d}.jpg"},
        "meta": {},
        "created_at": created,
        "updated_at": done_at,
        "inner_id": number,
        "total_annotations": 1,
        "cancelled_annotations": 0,
        "total_predictions": 1,
        "project": 1,
    }


def make(path: Path, images: int, boxes: int, seed: int) -> None:
    """Write an export in which the model improves over ten iterations."""
    rng = random.Random(seed)
    with path.open("w", encoding="utf-8") as out:
        out.write("[")
        for index in range(images):
            task = make_task(rng, index + 1, boxes, iteration=index * ITERATIONS // images)
            out.write(("," if index else "") + json.dumps(task, separators=(",", ":")))
        out.write("]")
