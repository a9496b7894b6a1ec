"""`headstart accept` on generated projects: its speed, its promise, and an apply.

python -m benchmarks.accept [speed|service|promise|apply] [--runs N] [--tasks N]
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

import headstart
from benchmarks.timing import seconds, show, side_by_side
from headstart.demo.stand_in import StandIn
from headstart.errors import HeadstartError
from headstart.labelstudio.annotating import saved_tasks
from tests.support.deployment import Deployment
from tests.support.open_project import CONFIG, OpenProject, choice
from tests.support.real_parts import label_studio_server, wait_for


class TimedStandIn(StandIn):
    seconds = requests = 0

    def respond(self, call):
        began = time.perf_counter()
        reply = super().respond(call)
        self.seconds, self.requests = self.seconds + time.perf_counter() - began, self.requests + 1
        return reply


def audited(project, label, seed=0):
    while (plan := headstart.accept(project.tasks.values(), seed=seed)).audit:
        label(plan.audit)
    return plan


def write_audited(path, boxes):
    """Writes an export whose audit is done. Its tasks have a choice, or else that many boxes."""
    project = OpenProject(100_000, labeled=2000, boxes=boxes)
    audited(project, project.label)
    path.write_text(json.dumps(list(project.tasks.values())))


def speed(_):
    code = "import sys, headstart; assert len(headstart.accept(sys.argv[1]).accept) > 50_000"
    for boxes, each in ((0, "a choice"), (3, "3 boxes")):
        # Another process writes it, since a child's peak memory starts at its parent's.
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as other:
            other.submit(write_audited, path := Path(folder, "export.json"), boxes).result()
            timed = side_by_side({"plan": [sys.executable, "-c", code, path]}, runs=3)["plan"]
        show(f"a plan for 100,000 open tasks with {each}", timed.seconds, "s", most=2)
        show("  memory", timed.megabytes, "MB", most=500)


def service(options):
    """The stand-in's own time is left out, since Label Studio's is another."""
    generated = OpenProject(options.open, labeled=2000)
    with (
        tempfile.TemporaryDirectory() as folder,
        TimedStandIn() as stand_in,
        Deployment(Path(folder), stand_in.variables) as site,
    ):
        project = stand_in.add_project("Generated")
        project.put(generated.tasks.values())
        site.serve()
        site.run("connect", project.id)

        def timed(what, action):
            stand_in.seconds = stand_in.requests = 0
            taken = seconds(action) - stand_in.seconds
            show(f"{what}, in {stand_in.requests:,} requests", taken, "s")

        def by_api(path, is_running):
            url = f"/api/projects/{project.id}/{path}"
            site.http.post(url, json={}).raise_for_status()
            wait_for(lambda: not site.http.get(url).json()[is_running], 3600)

        command = partial(site.json, "accept", project.id)
        timed(f"`accept` on {options.open:,} open tasks: the first plan", command)
        while audit := command()["audit"]:
            generated.label(audit)
            for id_ in audit:
                stand_in.submit(project, generated.tasks[id_])
        timed("  the plan after the audit", command)
        timed("  the same through the API", partial(by_api, "accept", "running"))
        assert site.http.get(f"/api/projects/{project.id}/accept").json()["acceptable"]
        timed("`next`: the first fill", partial(site.run, "next", project.id))
        timed("  another, through the API", partial(by_api, "next", "requested"))


def promise(options):
    """The model is 2 points worse than its confidence says, so the edge is near."""

    def open_ids(project):
        return [id_ for id_, task in project.tasks.items() if not task["annotations"]]

    def retrains(project, ids):
        project.label(ids)
        if len(project.tasks[open_ids(project)[0]]["predictions"]) == 1:
            project.predict(open_ids(project), "v3")

    def skips(project, ids):
        for id_ in ids:
            project.label([id_], was_cancelled=bool(project.wrong_share([id_])) and id_ % 2 == 0)

    def adds(project, ids):
        project.label(ids)
        if len(project.tasks) < 3500:
            project.add(1000, "v2")

    def flagged(project, ids):
        project.label(ids[::2], labeler=2, careless=True)
        project.label(ids[1::2])

    def works_on(project, ids):
        project.label(ids)
        project.label(open_ids(project)[:200])

    uses = {
        "an undisturbed audit": OpenProject.label,
        "the model retrains": retrains,
        "half of the wrong audit tasks are skipped": skips,
        "tasks are added": adds,
        "a careless labeler does half": flagged,
        "people label other tasks meanwhile": works_on,
    }
    for name, use in uses.items():
        shares, broken = [], 0
        for seed in range(options.runs):
            project = OpenProject(3000, seed, lambda confidence: 1.02 - confidence, labeled=300)
            plan = audited(project, lambda ids: use(project, ids), seed)  # noqa: B023
            shares.append(len(plan.accept) / len(project.tasks))
            broken += project.wrong_share(plan.accept) > 0.05
        what = f"{name}: {np.mean(shares):.0%} accepted; broken"
        show(what, 100 * broken / options.runs, "%", most=5)


def keep_labeling(real, tasks, done):
    """Submits a task every few seconds. In spells it changes them, and so saves a draft first, as
    the editor does: those are the submits that can fail on SQLite."""
    outcomes = Counter()
    for number, task in enumerate(cycle(tasks)):
        body, step = {"result": choice("a"), "lead_time": 5}, "submit"
        try:
            if number % 160 in range(10, 30):
                time.sleep(3)
                step = "draft"
                body["draft_id"] = real.call("POST", f"tasks/{task}/drafts", body)["id"]
                outcomes[step] += 1
                step = "submit"
                time.sleep(1)
            real.call("POST", f"tasks/{task}/annotations/", body)
            outcomes[step] += 1
        except HeadstartError:
            outcomes[f"failed {step}"] += 1
        if done.wait(3):
            break
    return outcomes


def apply(options):
    """A labeler submits other tasks all the while."""
    generated = OpenProject(options.tasks, error=lambda confidence: 0)
    tasks = [{"data": t["data"], "predictions": t["predictions"]} for t in generated.tasks.values()]
    by_hand = [{"data": {"text": "by hand"}}] * 500
    with (
        tempfile.TemporaryDirectory() as folder,
        label_studio_server(Path(folder)) as real,
        Deployment(Path(folder), real.variables) as site,
        ThreadPoolExecutor() as threads,
    ):
        project, ids = real.create_project(CONFIG, tasks + by_hand)
        truth = dict(zip(ids, generated.truth.values(), strict=False))
        site.serve()
        site.run("connect", project)
        while audit := site.json("accept", project)["audit"]:
            for task in audit:
                body = {"result": choice(truth[task]), "lead_time": 5}
                real.call("POST", f"tasks/{task}/annotations/", body)
        done, began = threading.Event(), time.perf_counter()
        labeler = threads.submit(keep_labeling, real, ids[len(tasks) :], done)
        try:
            record = Path(folder, "record.json")
            failed = site.start("accept", str(project), "--apply", "--record", record).wait()
        finally:
            done.set()
        assert not failed, site.log()
        taken, outcomes = time.perf_counter() - began, labeler.result()
        accepted = json.loads(record.read_bytes())[-1]["tasks"]
        made = Counter(len(task.annotations) for task in saved_tasks(real.api, project, accepted))
    show(f"an apply of {len(accepted):,} tasks", taken, "s")
    show("  tasks with exactly one annotation", made[1], "", least=max(len(accepted), 10_000))
    show(
        f"  {outcomes['submit']:,} submits meanwhile; failed", outcomes["failed submit"], "", most=0
    )
    show(f"  {outcomes['draft']:,} drafts saved meanwhile; failed", outcomes["failed draft"], "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="all if none is named")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--tasks", type=int, default=10_500, help="for `apply`")
    parser.add_argument("--open", type=int, default=100_000, help="tasks, for `service`")
    options = parser.parse_args()
    for part in (speed, service, promise, apply):
        if part.__name__ in (options.parts or [part.__name__]):
            part(options)


if __name__ == "__main__":
    main()
