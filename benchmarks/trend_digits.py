"""Grades the trend and `current` on a real image learner, against its held-out score.

A small neural network retrains every 50 tasks on scikit-learn's handwritten digits (Alpaydin and
Kaynak, UCI), each also moved by a pixel in eight directions. Held-out digits are never trained on
in any position. Every 200 tasks the export so far goes through `headstart.score`.

false alarm  a session with `plateau` while the next 500 tasks add over 0.03, `stalled` above a
             score of 0.2, or `regressed` within 0.03 of the best so far
plateau      found, of the sessions whose gain stays under 0.02 from task 2,500 on
forecast     given, of the looks from task 1,000 on; and how often it holds the true gain
current      its error at those looks, and how often its interval comes within 0.01 of the truth
rollout      from task 1,500 on, one version gives a wrong answer to three more tasks in ten
"""

import argparse
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import headstart
from benchmarks.timing import show

ORDERS = ("shuffled", "least confident first", "sorted by class")
TASKS, STEP, HORIZON, LOOK = 4000, 50, 500, 200
HELD_OUT_DIGITS = 500
BROKEN_AT = 1500


def moved(images, labels):
    """Each image in nine positions, as rows of pixels."""
    padded = np.pad(images / 16, ((0, 0), (1, 1), (1, 1)))
    views = [padded[:, y : y + 8, x : x + 8] for y, x in product(range(3), repeat=2)]
    return np.concatenate(views).reshape(-1, 64), np.tile(labels, 9)


class Digits:
    """The network, with the digits that are left to label. A task is a row of those."""

    def __init__(self, rng, seed: int):
        digits = load_digits()
        held = rng.permutation(len(digits.target)) < HELD_OUT_DIGITS
        self.test = moved(digits.images[held], digits.target[held])
        self.pixels, self.answers = moved(digits.images[~held], digits.target[~held])
        self.model = MLPClassifier((128,), learning_rate_init=0.005, random_state=seed)
        self.model.partial_fit(np.zeros((10, 64)), np.arange(10), classes=np.arange(10))
        self.rng, self.seen = rng, np.zeros(0, int)

    def score(self) -> float:
        return self.model.score(*self.test)

    def chances(self, tasks):
        return self.model.predict_proba(self.pixels[tasks])

    def retrain(self, tasks) -> None:
        self.seen = np.append(self.seen, tasks)
        for _ in range(4):
            replayed = self.rng.choice(self.seen, 1000)
            self.model.partial_fit(self.pixels[replayed], self.answers[replayed])


def label_session(order: str, seed: int):
    """Returns (predicted, confidence, right answer) for each task, and each version's score."""
    rng = np.random.default_rng(seed)
    digits = Digits(rng, seed)
    waiting = rng.permutation(len(digits.answers))
    if order == "sorted by class":
        waiting = waiting[:TASKS][np.argsort(digits.answers[waiting[:TASKS]], kind="stable")]

    tasks, truth = [], []
    for version in range(TASKS // STEP):
        truth.append(digits.score())
        if order == "least confident first" and version > 1:
            waiting = waiting[np.argsort(digits.chances(waiting).max(axis=1))]
        batch, waiting = waiting[:STEP], waiting[STEP:]
        chances, answers = digits.chances(batch), digits.answers[batch]
        tasks += zip(chances.argmax(axis=1), chances.max(axis=1), answers, strict=True)
        digits.retrain(batch)
    return tasks, smoothed(np.array(truth))


def smoothed(truth):
    """Takes each version's luck out, by a line through the nine around it."""
    x = np.log(np.arange(len(truth)) + 1)
    near = [slice(max(1, version - 4), version + 5) for version in range(len(truth))]
    return np.array([np.polyval(np.polyfit(x[n], truth[n], 1), x[v]) for v, n in enumerate(near)])


def exported(number: int, version: int, predicted, confidence, answer) -> dict:
    def item(digit):
        result = {"type": "choices", "from_name": "digit", "to_name": "image"}
        return {
            "id": number,
            "created_at": (
                datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
            ).isoformat(),
            "result": [result | {"value": {"choices": [str(digit)]}}],
        }

    return {
        "id": number,
        "predictions": [
            item(predicted) | {"model_version": f"v{version}", "score": float(confidence)}
        ],
        "annotations": [item(answer) | {"parent_prediction": number, "lead_time": 3.0}],
    }


def grade(export, truth, found) -> None:
    gains = truth[HORIZON // STEP :] - truth[: -HORIZON // STEP]
    states, false = set(), False
    for count in range(2 * LOOK, TASKS + 1, LOOK):
        report, version = headstart.score(export[:count]), count // STEP - 1
        trend, current, true = report.trend, report.current, truth[version]
        states.add(trend.state)
        false |= trend.state == "stalled" and true > 0.2
        false |= trend.state == "regressed" and true > truth[: version + 1].max() - 0.03
        if version >= len(gains):
            continue
        false |= trend.state == "plateau" and gains[version] > 0.03
        if count < 1000:
            continue
        found["looks that say `cannot_tell`"].append(trend.state == "cannot_tell")
        found["forecasts given"].append(bool(trend.forecast))
        if ahead := trend.forecast:
            found["forecasts that hold"].append(ahead.low <= gains[version] <= ahead.high)
            found["forecast width"].append(ahead.high - ahead.low)
        if current.representative:
            found["`current`: error"].append(abs(current.score - true))
            found["`current`: holds"].append(current.low - 0.01 <= true <= current.high + 0.01)
            found["`summary`: error"].append(abs(report.summary.score - true))
    found["sessions with a false alarm"].append(false)
    if (gains[2500 // STEP - 1 :] < 0.02).all() and "cannot_tell" not in states:
        found["plateaus found"].append("plateau" in states)


def rollout_delay(export, tasks, seed: int) -> float:
    """The tasks until `regressed`, looking every 100; infinite if 500 do not show it."""
    rng, export = np.random.default_rng(seed), export[:BROKEN_AT]
    for predicted, confidence, answer in tasks[BROKEN_AT : BROKEN_AT + 500]:
        given = (answer + 1) % 10 if rng.random() < 0.3 else predicted
        export.append(exported(len(export) + 1, BROKEN_AT // STEP, given, confidence, answer))
        if len(export) % 100 == 0 and headstart.score(export).trend.state == "regressed":
            return len(export) - BROKEN_AT
    return np.inf


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=range(9))
    seeds, delays = parser.parse_args().seeds, []
    for order in ORDERS:
        found = defaultdict(list)
        for seed in seeds:
            tasks, truth = label_session(order, seed)
            export = [exported(n + 1, n // STEP, *task) for n, task in enumerate(tasks)]
            grade(export, truth, found)
            if order == "shuffled":
                delays.append(rollout_delay(export, tasks, seed))
        for name, values in found.items():
            middle = np.median(values) if name == "forecast width" else np.mean(values)
            unit = "pt" if name.endswith(("width", "error")) else "%"
            show(f"{order}: {name} (of {len(values)})", 100 * middle, unit)
    show("broken rollouts found", 100 * np.isfinite(delays).mean(), "%", least=100)
    show("tasks until then, median", np.median(delays), "", most=100)


if __name__ == "__main__":
    main()
