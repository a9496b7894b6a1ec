"""What the gateway adds to a prediction and to a report, and how well its intervals cover."""

import argparse
import json
import random
import statistics
import tempfile
import time
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.exports import make_task
from benchmarks.report import fill
from benchmarks.timing import seconds, show
from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.core.backend import route_of
from headstart.core.projects import selection_of, settings_of
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.gateway.blind_sample_status import experiment_of
from headstart.gateway.relay import REFRESH_SECONDS
from headstart.gateway.route import store_route
from headstart.labelstudio.backend import basic
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import decode_task
from headstart.report.from_store import project_report
from headstart.scoring.overlaps import Overlaps
from headstart.store import gateway, gateway_images, projects, scores
from headstart.store.gateway import Challenger
from tests.support.build import box
from tests.support.deployment import Deployment, base_variables
from tests.support.ml_backend import LOGIN, Scripted, put_route, request_for
from tests.support.ml_backend_study import analysed, study
from tests.support.real_parts import wait_for

SHARE = 0.05


def call(port: int, path: str, body: bytes | None) -> float:
    """On a new connection, as Label Studio makes each call."""
    began = time.perf_counter()
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("POST" if body else "GET", path, body, {"Authorization": basic(LOGIN)})
    response = connection.getresponse()
    response.read()
    connection.close()
    assert response.status == 200
    return time.perf_counter() - began


def overhead(calls: int) -> None:
    """Calls take turns between the backend and the gateway in front of it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Scripted() as backend,
        Scripted() as rival,
        Deployment(Path(folder)) as site,
    ):
        service = Service(Environment(site.variables))
        put_route(service, 1, backend.url, SHARE)
        site.serve()
        plain_route = route_of(service, 1)
        rules = {
            "": {},
            ", cut-offs": {"cutoffs": Cutoffs(0.3, {"bus": "off"}, 1)},
            ", a challenger": {"challenger": Challenger(rival.url, None, 0.5, 1, 1)},
        }
        cases = [("health", 0, ""), *(("predict", n, rule) for rule in rules for n in (8, 100))]
        for first, (path, boxes, rule) in enumerate(cases):
            store_route(service, 1, replace(plain_route, **rules[rule]))
            time.sleep(3 * REFRESH_SECONDS)
            result = [box(n, score=n / boxes) for n in range(boxes)]
            backend.predict = rival.predict = lambda _, result=result: {"result": result}
            direct, through = [], []
            for task in range(first * calls, (first + 1) * calls):
                body = json.dumps(request_for(task)).encode() if boxes else None
                direct.append(call(backend.server_port, f"/{path}", body))
                through.append(call(site.port, f"/ml/1/{path}", body))
            what = f"/{path}, {boxes} boxes{rule}" if boxes else f"/{path}"
            plain = statistics.median(direct)
            show(f"{what}: directly", plain * 1000, "ms")
            show(f"{what}: added at the median", (np.median(through) - plain) * 1000, "ms", most=5)
            added = np.percentile(through, 99) - np.percentile(direct, 99)
            show(f"{what}: added at the 99th percentile", added * 1000, "ms")

        def recorded() -> int:
            with service.database.read() as connection:
                return len(gateway.recorded(connection, 1, range(len(cases) * calls)))

        wait_for(lambda: recorded() >= (len(cases) - 1) * calls, what=recorded)


def report_cost(images: int, seed: int) -> None:
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Environment(base_variables(Path(folder))))
        fill(service, images, rng)
        same = {"project_id": 1, "share": SHARE, "predicted": b"", "final": b"", "pairs": b""}
        rows = [
            same | {"task_id": id_, "annotation_id": id_, "blind": rng.random() < SHARE}
            for id_ in range(1, images + 1)
        ]
        with service.database.write() as connection:
            projects.add(connection, 1)
            gateway_images.replace(connection, 1, [], enrolled=rows)
        settings = settings_of(project := service.project(1))
        selection = selection_of(service, project, settings)
        work = partial(experiment_of, service, 1, selection, settings.thresholds)
        what = f"the experiment in a report on {images:,} images"
        show(f"{what}: first", seconds(work) * 1000, "ms")
        show(f"{what}: later", statistics.median(seconds(work) for _ in range(9)) * 1000, "ms")


def rules_cost(images: int, seed: int) -> None:
    """A report's CPU time with no gateway, and with cut-offs and a challenger on every image."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Environment(base_variables(Path(folder))))
        with service.database.write() as connection:
            projects.add(connection, 1)
        fill(service, images, rng)

        def cpu_time() -> float:
            began = time.process_time()
            project_report(service, 1)
            return time.process_time() - began

        plain = statistics.median(cpu_time() for _ in range(9))
        put_route(service, 1, "http://127.0.0.1:1")
        rival = Challenger("http://127.0.0.1:2", None, 0.5, 1, 1)
        store_route(
            service, 1, replace(route_of(service, 1), cutoffs=Cutoffs(0.3, {}, 1), challenger=rival)
        )
        same = {"cutoffs": 1, "on_hold": False, "challenger": 1, "share": 0.5, "annotated_at": 0}
        task = decode_task(json.dumps(make_task(rng, 1, 8, 0)).encode())
        (packed,) = scores.pack(1, measure_images(read_images([task], Reading())))
        same |= {name: packed[name] for name in ("project_id", *Overlaps._fields)}
        ids = range(1, images + 1)
        rows = [same | {"task_id": n, "annotation_id": n, "side": rng.randrange(2)} for n in ids]
        with service.database.write() as connection:
            gateway_images.replace(connection, 1, [], rows)
        added = statistics.median(cpu_time() for _ in range(9)) - plain
        show(f"a report on {images:,} images: CPU time", plain * 1000, "ms")
        show("  added by cut-offs and a challenger", added * 1000, "ms")


def coverage(runs: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    for tasks in (300, 700, 3000):
        found = [analysed(*study(rng, tasks, SHARE, 8, 0.3)) for _ in range(runs)]
        times = [one.time for one in found]
        waved = [one.anchoring and one.anchoring.waved_through for one in found]
        for name, intervals, truth in (("saving", times, 8), ("waved through", waved, 0.3)):
            covered = np.mean([one.low <= truth <= one.high for one in intervals if one])
            show(f"{tasks * SHARE:.0f} blind images, {name}: covered", covered * 100, "%")


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--quick", action="store_true", help="only the added time of a call")
    options = parser.parse_args(arguments)
    overhead(options.calls)
    if not options.quick:
        report_cost(100_000, options.seed)
        rules_cost(100_000, options.seed)
        coverage(2000, options.seed)


if __name__ == "__main__":
    main()
