"""Eval scoring against pycocotools, the coverage of its intervals, and the leakage check.

All data is generated. Run `python -m benchmarks.eval [speed|intervals|leakage]`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.timing import HEADSTART, show
from headstart.evalset.lookalikes import Lookalikes, pictures_in, shown_thumbnail
from headstart.metrics.detections import Detections
from headstart.metrics.evaluation import differences
from headstart.metrics.labels import LabeledImage, LabelSet
from headstart.metrics.measures import Options
from headstart.metrics.scorer import score
from tests.support.coco import coco_files
from tests.support.footage import Belt, Look
from tests.support.pictures import copies, shot

PYCOCOTOOLS = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
run = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
run.evaluate(); run.accumulate(); run.summarize()
print(run.stats[0], run.stats[1])
"""


def speed():
    def timed(*command):
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True, text=True)
        return time.perf_counter() - began, done.stdout

    for classes, strays in ((3, 1), (80, 2), (80, 30)):
        with tempfile.TemporaryDirectory() as folder:
            truth, results = Path(folder, "truth.json"), Path(folder, "results.json")
            for path, content in zip(
                (truth, results), coco_files(5000, classes, strays), strict=True
            ):
                path.write_text(json.dumps(content))
            files = "--truth", truth, "--predictions", results
            ours, printed = timed(*HEADSTART, "eval", "score", *files, "--json")
            theirs, summary = timed(sys.executable, "-c", PYCOCOTOOLS, truth, results)
        found, (map_, map50) = json.loads(printed), map(float, summary.split()[-2:])
        apart = max(abs(found["map"] - map_), abs(found["map50"] - map50))
        show(f"5,000 images, {classes} classes, {len(content):,} detections", ours, "s")
        show("  as fast as pycocotools", theirs / ours, "x", least=2)
        show("  apart from its mAP, in millionths", apart * 1e6, "", most=1)


def intervals(trials=2000):
    """Sets of 100 frames in 20 episodes of unequal difficulty, and two equally good models."""

    def scored(rng, episodes):
        image = np.repeat(np.arange(episodes * 5), 4)
        count = len(image)
        box = np.c_[
            np.tile(np.arange(4) * 150, episodes * 5), np.zeros(count), np.full((count, 2), 100)
        ]
        truth = Detections(
            image, rng.integers(3, size=count), box, np.ones(count), image < 0, 0 * image
        )
        frames = [LabeledImage(episode=str(n // 5)) for n in range(episodes * 5)]
        true = LabelSet(frames, truth, "abc")
        blur = rng.uniform(3, 16, episodes).repeat(20)[:, None]
        models = (
            truth._replace(box=box + rng.normal(0, 1, box.shape) * blur, score=rng.random(count))
            for _ in range(2)
        )
        return [score(true, true._replace(detections=model), Options()) for model in models]

    rng, tally = np.random.default_rng(0), Counter()
    true = scored(rng, 5000)[0].evaluation
    for _ in range(trials):
        old, new = scored(rng, 20)
        for name in ("map", "map50", "f1"):
            around, change = new.evaluation.intervals[name], differences(old, new)[name]
            tally[f"{name}: interval covers the truth"] += (
                around.low <= getattr(true, name) <= around.high
            )
            tally[f"{name}: equal models called different"] += change.rose or change.fell
    for name, count in tally.items():
        show(name, 100 * count / trials, "%")


def leakage(frames=20):
    belt, tally, tried = Belt(Look(), seed=0), Counter(), Counter()
    positions = [n * 233 for n in range(frames)]
    held_out = [shot(belt, belt.scene(position)) for position in positions]
    known = Lookalikes([shown_thumbnail(content) for content in held_out])
    seconds = 0.0
    for position, content in zip(positions, held_out, strict=True):
        scene = belt.scene(position)
        files = {f"copy: {name}": copy for name, copy in copies(content).items()}
        files |= {
            f"other: belt moved {by} px": shot(belt, belt.scene(position + by)) for by in (4, 8, 32)
        }
        files["other: a 10 px defect"] = shot(belt, belt.with_defect(scene))
        files["other: nothing changed"] = shot(belt, scene)
        for name, file in files.items():
            began = time.process_time()
            tally[name] += known.find(next(pictures_in(file))) is not None
            tried[name] += 1
            seconds += time.process_time() - began
    for name in tried:
        show(f"{name}: flagged, of {tried[name]}", tally[name], "")
    show("files a second on one core", tried.total() / seconds, "")


def main():
    print(f"Load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for part in (speed, intervals, leakage):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()


if __name__ == "__main__":
    main()
