"""Labels a project on a real Label Studio with `next`, an audit and `accept --apply`.

The tasks are scikit-learn's 1,797 handwritten digits (Alpaydin and Kaynak, UCI). The backend is a
logistic regression that retrains on every 25 annotations. A scripted labeler works through the
Next tab as "Label Tasks As Displayed" serves it, and gives the data set's own label.

TEST_LABEL_STUDIO_URL and _API_KEY name a running Label Studio; else one is started.
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import show
from headstart.admin import connecting
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.labelstudio.reads import selection, tasks_by_id
from headstart.routing import accepting
from headstart.routing.next_tab import fill_now
from headstart.store.next_tabs import NextOptions
from tests.support.deployment import Deployment
from tests.support.ml_backend import Scripted
from tests.support.real_parts import RealLabelStudio, label_studio_server

ROUND, RETRAIN, RETRIEVED_AT_ONCE = 50, 25, 100
CHOICES = "".join(f'<Choice value="{digit}"/>' for digit in range(10))
CONFIG = f"""<View><Text name="text" value="$pixels"/>
<Choices name="digit" toName="text">{CHOICES}</Choices></View>"""


def answer(digit) -> list[dict]:
    value = {"choices": [str(digit)]}
    return [{"id": "d", "from_name": "digit", "to_name": "text", "type": "choices", "value": value}]


def digit_in(item: dict) -> int:
    return int(item["result"][0]["value"]["choices"][0])


class Learner(Scripted):
    """An ML backend that learns from the annotations in Label Studio's webhooks."""

    def __init__(self):
        super().__init__()
        self.version, self.model, self.examples = "v0", None, []
        self.predict, self.fault = self._predict, self._learn

    @staticmethod
    def _pixels(task: dict):
        return np.array(task["data"]["pixels"].split(), float) / 16

    def _predict(self, task: dict) -> dict:
        if not self.model:
            return {"result": [], "model_version": self.version}
        (chances,) = self.model.predict_proba([self._pixels(task)])
        best = answer(self.model.classes_[chances.argmax()])
        return {"result": best, "score": chances.max(), "model_version": self.version}

    def _learn(self, call) -> None:
        if call.path != "/webhook" or call.json["action"] != "ANNOTATION_CREATED":
            return
        event = call.json
        if event["annotation"]["lead_time"]:  # an accepted prediction has none
            self.examples.append((self._pixels(event["task"]), digit_in(event["annotation"])))
            if len(self.examples) % RETRAIN == 0:
                model = LogisticRegression(C=10, max_iter=300)
                self.model = model.fit(*zip(*self.examples, strict=True))
                self.version = f"v{len(self.examples) // RETRAIN}"


def label_next(real, service, project: int, truth: dict, options: NextOptions) -> int:
    """Fills the tab, labels all of it, and returns how many tasks that was."""
    (tab,) = fill_now(service, project, options).tabs
    view = real.call("GET", f"dm/views/{tab.url.rpartition('=')[2]}/")["data"]
    for _ in tab.tasks:
        task = real.call("POST", "dm/actions", view, id="next_task", project=project)
        opened = next((made["id"] for made in task["predictions"]), None)
        body = {"result": answer(truth[task["id"]]), "lead_time": 5, "parent_prediction": opened}
        real.call("POST", f"tasks/{task['id']}/annotations/", body)
    return len(tab.tasks)


def run(real, site, backend, options) -> None:
    pixels, digits = (column[: options.tasks] for column in load_digits(return_X_y=True))
    tasks = [{"data": {"pixels": " ".join(f"{p:.0f}" for p in row)}} for row in pixels]
    project, ids = real.create_project(CONFIG, tasks)
    truth = dict(zip(ids, digits.tolist(), strict=True))
    real.call("POST", "ml/", {"project": project, "url": backend.url, "title": "Digits"})
    site.serve()
    service = site.enter_context(closing(Service(Environment(site.variables))))
    connecting.connect(service, project)

    def accept(job):
        accepting.run_now(service, project, accepting.JobRequest(job, options.max_error))
        return accepting.plan_of(service, project)

    taught = audited = 0
    while taught < options.labels:
        taught += label_next(real, service, project, truth, NextOptions(ROUND))
    show("labeled with `next`", taught, "")
    for start in range(0, len(ids), RETRIEVED_AT_ONCE):  # the data manager's Retrieve Predictions
        some = selection(ids[start : start + RETRIEVED_AT_ONCE])
        real.call("POST", "dm/actions", some, id="retrieve_tasks_predictions", project=project)
    while audit := accept("plan").audit:
        audited += label_next(real, service, project, truth, NextOptions(len(audit), ask=0))
        show("labeled for the audit", audited, "")
    print(accepting.plan_of(service, project).words.title, flush=True)
    accept("apply")

    (record,) = accepting.records_of(service, project)
    wrong = []
    for task in tasks_by_id(real.api, project, dict, record.tasks):
        (annotation,) = task["annotations"]
        wrong.append(digit_in(annotation) != truth[task["id"]])
    show(f"accepted, of {len(ids):,}", len(wrong), "")
    show("  wrong among them", 100 * np.mean(wrong), "%", most=100 * options.max_error)
    show("left open, and counted as people's", len(ids) - taught - audited - len(wrong), "")
    show("the share that people label", 100 - 100 * len(wrong) / len(ids), "%", most=50)
    show("versions that the backend went through", len(backend.examples) // RETRAIN, "")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--labels", type=int, default=200, help="before the audit")
    parser.add_argument("--tasks", type=int, default=1797)
    parser.add_argument("--max-error", type=float, default=0.05)
    options, began = parser.parse_args(), time.perf_counter()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if url := os.environ.get("TEST_LABEL_STUDIO_URL"):
            real = RealLabelStudio(url, os.environ["TEST_LABEL_STUDIO_API_KEY"])
        else:
            real = stack.enter_context(label_studio_server(folder))
        site = stack.enter_context(Deployment(folder, real.variables))
        run(real, site, stack.enter_context(Learner()), options)
    show("in all", time.perf_counter() - began, "s")


if __name__ == "__main__":
    main()
