"""Eval scoring against pycocotools and supervision, and the coverage of its intervals."""

import argparse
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
from headstart.metrics.detections import Detections
from headstart.metrics.evaluation import differences
from headstart.metrics.labels import LabeledImage, LabelSet
from headstart.metrics.measures import EvalOptions
from headstart.metrics.scorer import score
from tests.support.coco import coco_files, write_yolo

PYCOCOTOOLS = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
run = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
run.evaluate(); run.accumulate(); run.summarize()
print(run.stats[0], run.stats[1])
"""


SUPERVISION = """
import sys
import numpy as np
import supervision as sv
from supervision.metrics import MeanAveragePrecision
truth, guesses = sys.argv[1:]
data = sv.DetectionDataset.from_yolo(f"{truth}/images", f"{truth}/labels", f"{truth}/data.yaml")
targets, predictions = [], []
for image in data.image_paths:
    targets.append(data.annotations[image])
    with open(f"{guesses}/{image.rpartition('/')[2][:-4]}.txt") as file:
        rows = np.array(file.read().split(), float).reshape(-1, 6)
    boxes = sv.xcycwh_to_xyxy(rows[:, 1:5] * 640)
    predictions.append(sv.Detections(boxes, confidence=rows[:, 5], class_id=rows[:, 0].astype(int)))
print(MeanAveragePrecision().update(predictions, targets).compute().map50_95)
"""


def timed(*command):
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    return time.perf_counter() - began, done.stdout


def speed():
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


def yolo(images=5000):
    truth, results = coco_files(images, 20, 2)
    truth["annotations"] = [label | {"iscrowd": 0} for label in truth["annotations"]]
    with tempfile.TemporaryDirectory() as scratch:
        folders = write_yolo(Path(scratch), truth, results)
        twins = Path(scratch, "truth.json"), Path(scratch, "results.json")
        for path, content in zip(twins, (truth, results), strict=True):
            path.write_text(json.dumps(content))
        files = "--truth", folders[0], "--predictions", folders[1]
        ours, printed = timed(*HEADSTART, "eval", "score", *files, "--json")
        theirs, _ = timed(sys.executable, "-c", SUPERVISION, *folders)
        map_ = float(timed(sys.executable, "-c", PYCOCOTOOLS, *twins)[1].split()[-2])
    show(f"{images:,} YOLO images, {len(results):,} detections", ours, "s")
    show("  as fast as supervision", theirs / ours, "x", least=2)
    apart = abs(json.loads(printed)["map"] - map_)
    show("  apart from pycocotools on the COCO twin, in millionths", apart * 1e6, "", most=1)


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
        return [score(true, true._replace(detections=model), EvalOptions()) for model in models]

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["speed", "intervals", "yolo"], help="else all")
    wanted = parser.parse_args().part
    print(f"Load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for part in (speed, intervals, yolo):
        if wanted in (None, part.__name__):
            part()


if __name__ == "__main__":
    main()
