"""Generates a classification project whose model is wrong as often as a given curve says."""

from datetime import UTC, datetime, timedelta

import numpy as np

from headstart.demo.simulation import region

CONFIG = """<View><Text name="t" value="$text"/><Choices name="c" toName="t">
<Choice value="a"/><Choice value="b"/><Choice value="rare"/></Choices></View>"""


def choice(label):
    return [
        {
            "id": "r",
            "from_name": "c",
            "to_name": "t",
            "type": "choices",
            "value": {"choices": [label]},
        }
    ]


def at(seconds):
    return (datetime(2026, 3, 2, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def calibrated(confidence):
    return 1 - confidence


class OpenProject:
    """`tasks` is its export, and `truth` the label that a careful labeler would give each."""

    def __init__(self, count, seed=0, error=calibrated, labeled=0, boxes=0):
        self.tasks, self.truth, self._error = {}, {}, error
        self._boxes = boxes
        self._random = np.random.default_rng(seed)
        self.label(self.add(labeled, "v1"))
        self.add(count, "v2")

    def result(self, task, label):
        """A choice, or else boxes of that class."""
        places = ((20 * n + task % 89 / 10, task % 71, 10, 20) for n in range(self._boxes))
        return [region(f"{task}-{n}", box, label) for n, box in enumerate(places)] or choice(label)

    def add(self, count, version):
        ids = range(max(self.tasks, default=0) + 1, max(self.tasks, default=0) + count + 1)
        for id_ in ids:
            self.truth[id_] = "rare" if id_ % 97 == 0 else "ab"[id_ % 2]
            self.tasks[id_] = {
                "id": id_,
                "data": {"text": str(id_)},
                "annotations": [],
                "predictions": [],
            }
        self.predict(ids, version)
        return ids

    def predict(self, ids, version):
        for id_ in ids:
            confidence = round(1 - 0.6 * self._random.random() ** 4, 4)
            wrong = self._random.random() < self._error(confidence)
            label = ("b" if self.truth[id_] == "a" else "a") if wrong else self.truth[id_]
            number = int(version[1:])
            self.tasks[id_]["predictions"].append(
                {"id": 10 * id_ + number, "model_version": version, "score": confidence}
                | {"result": self.result(id_, label), "created_at": at(number)}
            )

    def label(self, ids, labeler=1, careless=False, **fields):
        for id_ in ids:
            task, opened = self.tasks[id_], self.tasks[id_]["predictions"][-1]
            task["annotations"].append(
                {"id": 10 * id_ + len(task["annotations"]), "completed_by": labeler}
                | {"parent_prediction": opened["id"], "created_at": at(100 + id_)}
                | {"result": opened["result"] if careless else self.result(id_, self.truth[id_])}
                | {"lead_time": 0.7 if careless else 9.0, **fields}
            )

    def wrong_share(self, ids, version="v2"):
        held = [
            next(p for p in self.tasks[n]["predictions"] if p["model_version"] == version)
            for n in ids
        ]
        wrong = [
            p["result"] != self.result(n, self.truth[n]) for n, p in zip(ids, held, strict=True)
        ]
        return float(np.mean(wrong)) if wrong else 0.0
