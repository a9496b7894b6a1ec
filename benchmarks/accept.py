"""`headstart accept` on generated projects: its speed, its promise under real use, and an apply.

python -m benchmarks.accept [speed|promise|apply] [--runs N] [--tasks N]
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np

import headstart
from benchmarks.timing import show, time_process
from headstart.admin import connecting
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import HeadstartError
from headstart.routing import accepting
from tests.support.deployment import Deployment
from tests.support.open_project import CONFIG, OpenProject, choice
from tests.support.real_parts import label_studio_server


def audited(project, label, seed=0):
    while (plan := headstart.accept(project.tasks.values(), seed=seed)).audit:
        label(plan.audit)
    return plan


def speed(_):
    project = OpenProject(100_000, labeled=2000)
    accepted = len(audited(project, project.label).accept)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "export.json")).write_text(json.dumps(list(project.tasks.values())))
        del project
        code = "import sys, headstart; assert headstart.accept(sys.argv[1]).accept"
        timed = time_process([sys.executable, "-c", code, path])
    show(f"a plan for 100,000 open tasks that accepts {accepted:,}", timed.seconds, "s", most=2)
    show("  memory", timed.megabytes, "MB", most=500)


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


def apply(options):
    """A labeler submits other tasks all the while."""
    generated = OpenProject(options.tasks, error=lambda confidence: 0)
    tasks = [{"data": t["data"], "predictions": t["predictions"]} for t in generated.tasks.values()]
    with (
        tempfile.TemporaryDirectory() as folder,
        label_studio_server(Path(folder)) as real,
        Deployment(Path(folder), real.variables) as site,
    ):
        project, ids = real.create_project(CONFIG, [*tasks, {"data": {"text": "by hand"}}])
        truth = dict(zip(ids, generated.truth.values(), strict=False))

        def submit(task):
            body = {"result": choice(truth.get(task, "a")), "lead_time": 5}
            real.call("POST", f"tasks/{task}/annotations/", body)

        def run(job):
            accepting.ask(service, project, job)
            accepting.run_job(service, project, lambda *_: None)
            return accepting.plan_of(service, project)

        def keep_submitting():
            while not done.wait(0.5):
                try:
                    outcomes.append(submit(ids[-1]))
                except HeadstartError as error:
                    outcomes.append(error)

        site.serve()
        with closing(Service(Environment(site.variables))) as service:
            connecting.connect(service, project)
            while audit := run("plan").audit:
                for task in audit:
                    submit(task)
            done, outcomes, began = threading.Event(), [], time.perf_counter()
            threading.Thread(target=keep_submitting, daemon=True).start()
            accepted = len(run("apply").accept)
            done.set()
    show(f"an apply of {accepted:,} tasks", time.perf_counter() - began, "s")
    show(f"  of {len(outcomes):,} submits meanwhile, failed", sum(map(bool, outcomes)), "", most=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="all if none is named")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--tasks", type=int, default=10_500)
    options = parser.parse_args()
    for part in (speed, promise, apply):
        if part.__name__ in (options.parts or [part.__name__]):
            part(options)


if __name__ == "__main__":
    main()
