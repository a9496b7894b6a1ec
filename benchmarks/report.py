"""Reports from a running service on a large project, while labeling goes on."""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.exports import ITERATIONS, make_task
from benchmarks.timing import seconds, show
from headstart.admin.connecting import connect
from headstart.core.service import Service
from headstart.demo.stand_in import StandIn
from headstart.environment import Environment
from headstart.labelstudio.memory import memorize
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import decode_task
from headstart.store import projects, scores, tasks
from tests.support.deployment import Deployment
from tests.support.real_parts import chromium, wait_for

BATCH = 10_000
IMAGES_PER_VERSION = 100


def fill(service: Service, images: int, rng: random.Random) -> None:
    """Stores ten scored batches over and over, with new ids, times and versions. Only the first
    hundred thousand get their regions, which only the drawings need."""
    batches = []
    for iteration in range(ITERATIONS):
        made = (make_task(rng, n, 8, iteration) for n in range(1, BATCH + 1))
        read = read_images([decode_task(msgspec.json.encode(task)) for task in made], Reading())
        batches.append((measure_images(read), [memorize(image) for image in read]))
    for first in range(1, images, BATCH):
        measured, regions = batches[first * ITERATIONS // images]
        ids = np.arange(first, first + BATCH)
        table, names = measured.images, type(measured.names)(measured.names)
        table["task"] = table["annotation"] = ids
        table["predicted_at"] = table["opened_at"] = table["annotated_at"] = 1e9 + 30 * ids
        table["version"] = [names.add(f"v{n}") for n in (ids // IMAGES_PER_VERSION).tolist()]
        with service.database.write() as connection:
            tasks.note(connection, 1, dict.fromkeys(ids.tolist(), (0.0, 1)))
            scores.replace(connection, 1, ids.tolist(), scores.pack(1, measured), names)
            if first < 100_000:
                rows = zip(ids.tolist(), ids.tolist(), regions, strict=True)
                tasks.replace_regions(connection, 1, ids.tolist(), rows)


@contextmanager
def large_project(images: int, rng: random.Random):
    """Yields a running service whose project 1 has that many images, and its stand-in."""
    with (
        tempfile.TemporaryDirectory() as folder,
        StandIn() as stand_in,
        Deployment(Path(folder), stand_in.variables) as site,
    ):
        project = stand_in.add_project("Generated")
        service = Service(Environment(site.variables))
        site.variables["HEADSTART_SWEEP_SECONDS"] = "86400"
        site.serve()
        connect(service, project.id)
        wait_for(lambda: service.project(1).synced_at)
        # The stand-in lacks the stored tasks, so say how many there are, and sweep no more.
        sweep = service.project(1).sweep | {"total": images}
        with service.database.write() as connection:
            projects.update(connection, 1, sweep_at=time.time() + 86_400, sweep=sweep)
        fill(service, images, rng)
        if images == 100_000 and service.database.file:
            show(
                "100,000 images: database",
                service.database.file.stat().st_size / 1e6,
                "MB",
                most=200,
            )
        yield site, stand_in


def measure(images: int, seed: int, runs: int, in_browser: bool) -> dict[str, float]:
    rng = random.Random(seed)
    with large_project(images, rng) as (site, stand_in):
        project = stand_in.projects[1]

        def get(path: str) -> float:
            return seconds(lambda: site.http.get(path, timeout=600).raise_for_status())

        def while_labeling(path: str) -> float:
            times = []
            for _ in range(runs):
                number = images + 1 + len(project.tasks)
                stand_in.submit(project, make_task(rng, number, 8, ITERATIONS - 1))
                time.sleep(rng.uniform(0.3, 2))
                times.append(get(path))
            return statistics.median(times)

        report = "/api/projects/1/report"
        found = {"first after a start": get(report)}
        found |= {"JSON": while_labeling(report), "page": while_labeling("/projects/1")}
        found["other thresholds"] = statistics.median(
            get(f"{report}?iou_perfect=0.{n}") for n in (6, 7, 8)
        )
        found["`headstart report`"] = seconds(lambda: site.run("report", 1, "--json"))
        if in_browser:
            found |= in_chromium(site)
        return found


def in_chromium(site: Deployment) -> dict[str, float]:
    with chromium() as browser:
        page = browser.new_page()
        page.goto(site.run("login").stdout.strip())
        opening = [seconds(lambda: page.goto(f"{site.url}/projects/1")) for _ in range(3)]
        page.get_by_role("navigation").get_by_role("link", name="Confidence").click()
        page.get_by_role("slider", name="T2").locator("span").hover()
        rail = page.locator(".rail").bounding_box()
        page.mouse.down()
        dragging = seconds(
            lambda: page.mouse.move(rail["x"] + rail["width"] * 0.4, rail["y"], steps=60)
        )
        return {"drawn in Chromium": statistics.median(opening), "a step of a drag": dragging / 60}


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--quick", action="store_true", help="no tenfold size")
    options = parser.parse_args(arguments)
    targets = {"JSON": 200, "page": 200, "other thresholds": 2000}
    usual = measure(100_000, options.seed, options.runs, in_browser=False)
    for name, taken in usual.items():
        show(f"100,000 images: {name}", taken * 1000, "ms", most=targets.get(name))
    if options.quick:
        return
    million_regions = measure(140_000, options.seed, 1, in_browser=True)
    for name, most in (("drawn in Chromium", 2000), ("a step of a drag", 33)):
        show(f"1,000,000 regions: {name}", million_regions[name] * 1000, "ms", most=most)
    for name, taken in measure(1_000_000, options.seed, options.runs, in_browser=False).items():
        what = f"1,000,000 images over 100,000: {name} ({taken:.2f} s)"
        show(what, taken / usual[name], "x", most=10 if name in targets else None)
        if most := {"JSON": 300, "other thresholds": 3000}.get(name):
            show(f"1,000,000 images: {name}", taken * 1000, "ms", most=most)


if __name__ == "__main__":
    main()
