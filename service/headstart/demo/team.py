"""Gives a simulated project what the class and labeler pages are there to find."""

import random
from collections.abc import Iterable, Iterator

from headstart.demo.simulation import LABELERS, LOOKALIKE, region
from headstart.text import Json

HOURLY_RATE = 25
CARELESS_LABELER = 4
USER = {"id": CARELESS_LABELER, "first_name": "Simulated", "last_name": "labeler 4"}
CARELESS_TASKS = range(1501, 2100, 6)
SHARED_EVERY = 25  # tasks
SECOND_IDS = 1_000_000  # where the ids of second annotations start


def with_findings(tasks: Iterable[Json], seed: int = 1) -> Iterator[Json]:
    """Adds glare that the model takes for a pouch, a careless labeler, and second opinions."""
    rng = random.Random(seed)
    for task in tasks:
        annotation = task["annotations"][0]
        for prediction in task["predictions"]:
            prediction["result"] += glare(rng, task["id"])
            if task["id"] in CARELESS_TASKS:
                annotation["result"] = [r | {"origin": "prediction"} for r in prediction["result"]]
                annotation["completed_by"] = CARELESS_LABELER
                annotation["lead_time"] = round(rng.uniform(0.8, 1.9), 1)
            if task["id"] % SHARED_EVERY == 0:
                task["annotations"].append(_second_opinion(rng, annotation))
        yield task


def glare(rng: random.Random, task: int) -> list[Json]:
    if rng.random() >= 0.25:
        return []
    place = rng.uniform(2, 92), rng.uniform(2, 88), 5.0, 8.0
    return [region(f"{task}-glare", place, "pouch") | {"score": round(rng.uniform(0.1, 0.35), 3)}]


def _second_opinion(rng: random.Random, first: Json) -> Json:
    result = list(first["result"])
    if result and rng.random() < 0.3:
        value = result[0]["value"]
        other_class = {"rectanglelabels": [LOOKALIKE[value["rectanglelabels"][0]]]}
        result[0] = result[0] | {"value": value | other_class, "origin": "prediction-changed"}
    labeler = rng.choice([id_ for id_ in LABELERS if id_ != first["completed_by"]])
    return first | {"id": SECOND_IDS + first["id"], "completed_by": labeler, "result": result}
