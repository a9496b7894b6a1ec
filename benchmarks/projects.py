"""A service with many projects: their list, and scoring beside projects whose reads hang."""

import argparse
import random
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import msgspec

from benchmarks.exports import make_task
from benchmarks.timing import seconds, show
from headstart.core.service import Service
from headstart.demo.stand_in import created_webhook
from headstart.environment import Environment
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import decode_task
from headstart.store import projects, scores
from tests.support.deployment import Deployment
from tests.support.faulty import Faulty
from tests.support.projects import AS_LABEL_STUDIO, connected, kept
from tests.support.real_parts import redis_server

HANGING = 4


def project_list(count: int, images: int) -> None:
    """Every project has the same scores. Before each listing, one project's scores change."""
    rng, ids = random.Random(1), list(range(1, images + 1))
    made = (
        decode_task(msgspec.json.encode(make_task(rng, n, 8, 10 * n // (images + 1)))) for n in ids
    )
    measured = measure_images(read_images(made, Reading()))
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(Path(folder), {"HEADSTART_SWEEP_SECONDS": "86400"}) as site,
        closing(Service(Environment(site.variables))) as service,
    ):
        site.serve()

        def store(project: int) -> None:
            now = time.time()
            with service.database.write() as connection:
                projects.add(connection, project)
                projects.update(connection, project, synced_at=now, sweep_at=now + 86_400)
                rows = scores.pack(project, measured)
                scores.replace(connection, project, ids, rows, measured.names)

        def listing(path: str) -> float:
            store(rng.randint(1, count))
            return seconds(lambda: site.http.get(path, timeout=900).raise_for_status()) * 1000

        for project in range(1, count + 1):
            store(project)
        what = f"{count} projects of {images:,} images"
        show(f"{what}: the first list after a start", listing("/"), "ms")
        for name, path in (("page", "/"), ("JSON", "/api/projects")):
            taken = statistics.median(listing(path) for _ in range(9))
            show(f"{what}: the list as {name}", taken, "ms", most=200)


def beside_hanging_reads(with_redis: bool) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Faulty() as stand_in,
        Deployment(Path(folder), stand_in.variables) as site,
    ):
        with closing(Service(Environment(site.variables))) as service:
            *hanging, sound = (connected(service, stand_in) for _ in range(HANGING + 1))
        if with_redis:
            site.variables["REDIS_URL"] = site.enter_context(redis_server(site.folder))
            site.start("worker")
        site.serve()

        def submit(project, task: int) -> None:
            project.put([kept(task)])
            body = created_webhook(project, project.tasks[task])
            site.http.post("/webhook", json=body, headers=AS_LABEL_STUDIO).raise_for_status()

        def score(task: int) -> None:
            submit(sound, task)
            site.report_when(sound.id, lambda report: report["summary"]["kept"] == task)

        score(1)
        released, stuck = threading.Event(), {str(project.id) for project in hanging}
        site.callback(released.set)
        stand_in.fault = lambda call: call.query.get("project") in stuck and not released.wait()
        for project in hanging:
            submit(project, 1)
        what = (
            f"webhook to score while {HANGING} projects hang, {'RQ' if with_redis else 'threads'}"
        )
        show(what, seconds(lambda: score(2)), "s", most=5)


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=500)
    parser.add_argument("--images", type=int, default=1000, help="in each project")
    options = parser.parse_args(arguments)
    project_list(options.projects, options.images)
    for with_redis in (False, True):
        beside_hanging_reads(with_redis)


if __name__ == "__main__":
    main()
