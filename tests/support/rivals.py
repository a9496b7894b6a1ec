"""Two generated detectors, and labelers who keep whatever is nearly right."""

import random
from datetime import UTC, datetime
from typing import NamedTuple

from headstart.evalset import creating, labeling, sets
from headstart.metrics.artifact import SetFrame
from headstart.store.eval_records import EvalSet
from tests.support import build
from tests.support.build import annotation, box, prediction

SIZE = {"original_width": 640, "original_height": 480}
NEARLY_RIGHT = 2.5  # percent of the image, for boxes of 20


class Model(NamedTuple):
    version: str
    recall: float
    error: float  # of a box's place, in percent
    junk: int = 0  # wrong boxes in each image, with a low confidence

    def predict(self, task, seed=0):
        rng = random.Random(f"{self.version} {task} {seed}")
        found = [
            _moved(true, rng, self.error) | {"id": f"{self.version}-{task}-{n}"}
            for n, true in enumerate(truth(task))
            if rng.random() < self.recall
        ]
        found = [one | {"score": round(rng.uniform(0.5, 1), 3)} for one in found]
        for n in range(self.junk):
            more = {"id": f"{self.version}-{task}-junk{n}", "score": round(rng.uniform(0, 0.3), 3)}
            found.append(box(rng.uniform(0, 90), 88, 8, 8, **more, **SIZE))
        return found


OLD = Model("old", recall=0.8, error=1.0)
NEW = Model("new", recall=0.95, error=0.5, junk=8)  # better, but only with a cut-off


def truth(task):
    rng = random.Random(task)
    return [box(4 + 24 * (n % 4), 8 + 36 * (n // 4), **SIZE) for n in rng.sample(range(8), 5)]


def labeled(id_, opened, models=(OLD, NEW), seed=0):
    """A task that has a prediction of each model, and was labeled from `opened`'s or by hand."""
    rng = random.Random(f"labeler {id_} {seed}")
    made = {
        model: prediction(id_ * 10 + n, model.predict(id_, seed), model.version, id_ * 60)
        for n, model in enumerate(models)
    }
    final = correct(id_, made[opened]["result"] if opened else [], rng)
    parent = made[opened]["id"] if opened else None
    return {
        "id": id_,
        "data": {"image": f"{id_}.jpg"},
        "annotations": [annotation(id_, final, id_ * 60 + 30, parent_prediction=parent)],
        "predictions": list(made.values()),
    }


def correct(task, shown, rng):
    final = []
    for true in truth(task):
        near = [one for one in shown if _apart(one, true) < NEARLY_RIGHT]
        drawn = _moved(true, rng, 0.3) | {"origin": "manual"}
        final.append(near[0] | {"origin": "prediction"} if near else drawn)
    return final


def _moved(region, rng, error):
    value = region["value"]
    return region | {"value": value | {axis: value[axis] + rng.gauss(0, error) for axis in "xy"}}


def _apart(a, b):
    return max(abs(a["value"][axis] - b["value"][axis]) for axis in "xy")


def with_eval_set(service, client, project_id):
    """Freezes a set of 60 frames, and returns a function that scores a model on it under a name."""
    numbers = range(500, 560)
    frames = [SetFrame(task=n, source_task=n, data={}, result=truth(n)) for n in numbers]
    info = EvalSet(number=1, frames=len(frames), seed=0, created_at=datetime.now(UTC))
    creating.store_set(service, project_id, info, "", frames)
    stored = sets.find_set(service, project_id)
    labeling.store_frozen(service, stored, sets.contents_of(service, stored))

    def score(model, name):
        found = [build.prediction(n, model.predict(n), name, task=n) for n in numbers]
        url = f"/api/projects/{project_id}/eval/scores/{name}"
        assert client.put(url, json=found).status_code == 200

    return score
