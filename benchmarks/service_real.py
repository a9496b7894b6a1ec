"""The parts of `benchmarks.service` that need a real Label Studio."""

import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import seconds
from headstart.admin import connecting
from headstart.core.service import Service
from headstart.demo import simulation
from headstart.environment import Environment
from headstart.labelstudio.client import LabelStudioError
from tests.support.deployment import Deployment
from tests.support.real_parts import label_studio_server, redis_server

CONFIG = f"""<View><Image name="image" value="$image"/><RectangleLabels name="label" toName="image">
{"".join(f'<Label value="{name}"/>' for name in simulation.DIFFICULTY)}</RectangleLabels></View>"""
IMPORTED_AT_ONCE = 500
SUBMIT_EVERY_SECONDS = 2  # during the backfill


def generated(count):
    tasks = simulation.simulate((simulation.Run(count, 0.5, 0.8, 500),))
    return [task for task in tasks if task["predictions"]]


def show(what, measured, target):
    print(f"{what:<24}{measured:<58}target: {target}", flush=True)


def run(parts, options):
    if not parts:
        return
    with tempfile.TemporaryDirectory() as name, label_studio_server(Path(name)) as label_studio:
        for part in parts:
            folder = Path(tempfile.mkdtemp(dir=name))
            with Deployment(folder, label_studio.variables) as ours:
                part(label_studio, ours, options)


def create(label_studio, tasks, *, annotated):
    """The project's id, and those of its tasks."""
    project, ids = label_studio.create_project(CONFIG)
    for first in range(0, len(tasks), IMPORTED_AT_ONCE):
        body = [
            {
                "data": task["data"],
                "predictions": [
                    {"result": task["predictions"][0]["result"], "model_version": "v1"}
                ],
                "annotations": [work_on(task)] if annotated else [],
            }
            for task in tasks[first : first + IMPORTED_AT_ONCE]
        ]
        done = label_studio.call("POST", f"projects/{project}/import", body, return_task_ids="true")
        assert done["prediction_count"] == len(body)
        ids += done["task_ids"]
    return project, ids


def work_on(task):
    return {key: task["annotations"][0][key] for key in ("result", "lead_time")}


def counted(report):
    return report["summary"]["images"] + sum(report["left_out"].values())


def live(label_studio, ours, options):
    """From sending the submit to Label Studio until the report counts it, through Redis."""
    tasks = generated(options.submits + 1)
    project, ids = create(label_studio, tasks, annotated=False)
    ours.variables["REDIS_URL"] = ours.enter_context(redis_server(ours.folder))
    ours.serve()
    ours.start("worker")
    ours.run("connect", project)
    times, submits = [], []
    for number, (id_, task) in enumerate(zip(ids, tasks, strict=True), 1):
        began = time.perf_counter()
        label_studio.call("POST", f"tasks/{id_}/annotations/", work_on(task))
        submits.append(time.perf_counter() - began)
        ours.report_when(project, lambda report, number=number: counted(report) == number)
        times.append(time.perf_counter() - began)
    median, p95 = np.percentile(times[1:], [50, 95])  # the first waits for the worker to start
    show("submit to report", f"p95 {p95:.2f} s, median {median:.2f} s", "p95 under 1 s")
    show("  the submit alone", f"median {np.median(submits):.2f} s", "none")


def backfill(label_studio, ours, options):
    """The peer repeats the backfill's own task-list requests. A labeler submits during both."""
    tasks = generated(options.tasks)
    project, _ = create(label_studio, tasks, annotated=True)
    _, others = create(label_studio, tasks[:50], annotated=False)
    service = ours.enter_context(closing(Service(Environment(ours.variables))))
    api, pages, waits = service.label_studio, [], []
    request = api.request

    def recording(method, path, **arguments):
        began = time.perf_counter()
        response = request(method, path, **arguments)
        if path == "api/tasks/":
            pages.append(arguments)
            waits.append(time.perf_counter() - began)
        return response

    api.request = recording
    done = threading.Event()

    def keep_submitting():
        went_well = []
        while not done.wait(SUBMIT_EVERY_SECONDS):
            task = others[len(went_well) % len(others)]
            try:
                label_studio.call("POST", f"tasks/{task}/annotations/", work_on(tasks[0]))
                went_well.append(True)
            except LabelStudioError:
                went_well.append(False)
        return went_well

    connecting.connect(service, project)
    with ThreadPoolExecutor() as pool:
        submits = pool.submit(keep_submitting)
        try:
            began = time.time()
            connecting.backfill(service, project, began)
            took = time.time() - began
            times = [seconds(partial(request, "GET", "api/tasks/", **page)) for page in pages]
        finally:
            done.set()
    assert service.project(project).scored == len(tasks)
    content = sum(t for t, page in zip(times, pages, strict=True) if "fields" in page["params"])
    show("backfill", f"{took:.1f} s, fetching {sum(times):.1f} s: {took / sum(times):.2f}x", "1.1x")
    show("  in the same pass", f"fetching {sum(waits):.1f} s: {took / sum(waits):.2f}x", "none")
    show("  without id listings", f"fetching {content:.1f} s: {took / content:.2f}x", "none")
    show("  failed submits", f"{submits.result().count(False)} of {len(submits.result())}", "0")
