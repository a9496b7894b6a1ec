"""Labels in a closed loop with `headstart next`'s choices, beside labeling in shuffled order.

The learner retrains every 50 tasks. Each fill of the tab rates as many open tasks as `--ask`
allows, lists `--count`, and these are labeled in order of id, as Label Studio serves them.

labels     those needed to reach the held-out score of 4,000 shuffled tasks, as a share of 4,000
current    every 200 tasks from 1,000 on: its error, and how often its interval holds the held-out
           score, exactly and within 0.01, which is about that score's own standard error
service    with the stream's period known, as the service knows it
file       with the period detected, as `headstart score` must
all tasks  with no use of the stream

With no folder the learner is the digits network of `trend_digits`. A folder holds a `learner.py`
with `load`, `Model` and `grade`, and its data sets in `data/`.
"""

import argparse
import runpy
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import show
from benchmarks.trend_digits import Digits, smoothed
from headstart.analysis.outlook import outlook_of
from headstart.analysis.selection import Filters, select
from headstart.analysis.stream import Period, in_stream, stream_alone
from headstart.report.from_file import read_export
from headstart.routing.choosing import choose, rating_order
from headstart.settings import Settings

TASKS, STEP, LOOK, HELD_OUT = 4000, 50, 200, 2500
START = datetime(2026, 1, 1, tzinfo=UTC)


class DigitLearner:
    def __init__(self, seed):
        self.digits = Digits(np.random.default_rng(seed), seed)
        self.size, self.retrain = len(self.digits.answers), self.digits.retrain
        self.score = self.digits.score

    def predict(self, tasks):
        chances = self.digits.chances(tasks)
        return chances.argmax(axis=1), chances.max(axis=1)

    def results(self, task, answer=None):
        value = {"choices": [str(self.digits.answers[task] if answer is None else answer)]}
        return [{"type": "choices", "from_name": "digit", "to_name": "image", "value": value}]


class FolderLearner:
    def __init__(self, module, data, seed):
        rows = np.random.default_rng(seed).permutation(len(data.texts))
        self.test, self.pool = rows[:HELD_OUT], rows[HELD_OUT:]
        self.data, self.grade, self.model = data, module["grade"], module["Model"](data, seed)
        self.size = len(self.pool)

    def retrain(self, tasks):
        self.model.retrain(self.pool[tasks])

    def predict(self, tasks):
        return self.data.predict(self.model, self.pool[tasks])

    def results(self, task, answer=None):
        row = self.pool[task]
        return self.data.results(self.data.gold[row] if answer is None else answer, row)

    def score(self):
        answers = zip(self.data.predict(self.model, self.test)[0], self.test, strict=True)
        credit, total = np.sum([self.grade(a, self.data.gold[row]) for a, row in answers], axis=0)
        return credit / total


def shuffled_score(learner, seed) -> float:
    """The mean of the five versions around 4,000 tasks."""
    order, scores = np.random.default_rng(seed).permutation(learner.size), []
    for done in range(STEP, TASKS + 3 * STEP, STEP):
        learner.retrain(order[done - STEP : done])
        if done >= TASKS - 2 * STEP:
            scores.append(learner.score())
    return float(np.mean(scores))


def label_with_next(learner, first_id, count, ask):
    """Returns the export, and each version's held-out score."""
    ids, is_open = first_id + np.arange(learner.size), np.ones(learner.size, bool)
    confidence, rated_at = np.full(learner.size, np.nan), np.zeros(learner.size)
    export, truth, tab = [], [], np.zeros(0, int)
    for version in range(TASKS // STEP):
        truth.append(learner.score())
        if not len(tab):
            free = np.flatnonzero(is_open & ~in_stream(ids))
            asked = free[rating_order(ids[free], confidence[free], rated_at[free])[:ask]]
            confidence[asked], rated_at[asked] = learner.predict(asked)[1], version + 1
            fresh = np.where(rated_at == version + 1, confidence, np.nan)
            tab = np.sort(np.concatenate(choose(ids[is_open], fresh[is_open], count))) - first_id
        batch, tab = tab[:STEP], tab[STEP:]
        for task, answer, score in zip(batch, *learner.predict(batch), strict=True):
            id_, at = int(ids[task]), START + timedelta(minutes=len(export))
            own = {"id": id_, "created_at": at.isoformat()}
            made = {"model_version": f"v{version}", "score": float(score)}
            prediction = own | made | {"result": learner.results(task, answer)}
            labeled = {"parent_prediction": id_, "lead_time": 3.0}
            annotation = own | labeled | {"result": learner.results(task)}
            export.append({"id": id_, "predictions": [prediction], "annotations": [annotation]})
        is_open[batch] = False
        learner.retrain(batch)
    return export, smoothed(np.array(truth))


def grade_current(export, truth, found) -> None:
    for count in range(1000, TASKS + 1, LOOK):
        detected, true = read_export(export[:count], Settings()).selection, truth[count // STEP - 1]
        whole = select(detected.scored, Filters(), None)
        ways = {"service": stream_alone(whole, [Period(0)]), "file": detected, "all tasks": whole}
        for way, selection in ways.items():
            _, trend, now, _ = outlook_of(selection, Settings())
            found[f"{way}: `cannot_tell`"].append(trend.state == "cannot_tell")
            found[f"{way}: `current`'s error"].append(abs(now.score - true))
            found[f"{way}: holds exactly"].append(now.low <= true <= now.high)
            found[f"{way}: holds within 0.01"].append(now.low - 0.01 <= true <= now.high + 0.01)
            fell = true < truth[: count // STEP].max() - 0.03
            found[f"{way}: a false `regressed`"].append(trend.state == "regressed" and not fell)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    parser.add_argument("--count", type=int, default=100, choices=range(STEP, 801, STEP))
    parser.add_argument("--ask", type=int, default=1000)
    options, found = parser.parse_args(), defaultdict(list)
    learners = {"digits": DigitLearner}
    if options.folder:
        module = runpy.run_path(str(options.folder / "learner.py"))
        learners = {
            path.name.partition(".")[0]: partial(FolderLearner, module, module["load"](str(path)))
            for path in sorted(options.folder.glob("data/*.json.gz"))
        }
    shares = []
    for name, learner in learners.items():
        for seed in options.seeds:
            goal = shuffled_score(learner(seed), seed)
            first_id = 1 + 100_000 * seed
            export, truth = label_with_next(learner(seed), first_id, options.count, options.ask)
            shares.append(100 * STEP * np.append(truth >= goal, True).argmax() / TASKS)
            show(f"{name}, seed {seed}: labels to reach {goal:.3f}", shares[-1], "%")
            grade_current(export, truth, found)
    show("labels, on average", np.mean(shares), "%", most=70)
    for name, values in found.items():
        target = {"least": 90} if name.startswith("service: holds") else {}
        unit = "pt" if name.endswith("error") else "%"
        show(f"{name} (of {len(values)})", 100 * np.mean(values), unit, **target)


if __name__ == "__main__":
    main()
